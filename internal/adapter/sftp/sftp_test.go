package sftp

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

const brief = quantity.Duration(20 * time.Millisecond)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func reach(s *testkit.SSH) Server {
	return Server{Host: s.Host, Port: s.Port, Username: s.User, Key: s.Key, HostKey: s.HostKey()}
}

func newSender(t testing.TB, server Server, settings folder.SendSettings) adapter.Sender {
	t.Helper()
	return senderFor(t, &SendConfig{Server: server, SendSettings: settings})
}

func senderFor(t testing.TB, config *SendConfig) adapter.Sender {
	t.Helper()
	at.Prepare(t, config)
	sender, err := config.NewSender(at.Env(t))
	check(t, err)
	t.Cleanup(func() { sender.Close() })
	return sender
}

func newReceiver(t testing.TB, server Server, dir string) *receiver {
	t.Helper()
	config := &ReceiveConfig{server, folder.ReceiveSettings{Folder: dir, Poll: brief}}
	at.Prepare(t, config)
	r, err := config.NewReceiver(at.Env(t))
	check(t, err)
	return r.(*receiver)
}

// deliver retries until the message is done, as the engine would.
func deliver(t testing.TB, sender adapter.Sender, m adapter.Outbound) {
	t.Helper()
	testkit.Eventually(t, "a delivery", func() bool {
		results := sender.Send(t.Context(), []adapter.Outbound{m}, false)
		sender.Settled(t.Context(), []adapter.Outbound{m}, results)
		return results[0].Status == adapter.Done
	})
}

// large has no two blocks alike, so that a misplaced one shows.
func large() string {
	var text strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&text, "<b>%d</b>", i)
	}
	return "<a>" + text.String() + "</a>"
}

func TestRoundTripInEachMode(t *testing.T) {
	t.Parallel()
	server := testkit.StartSSH(t)
	for mode, c := range map[folder.Mode]struct {
		second adapter.Status
		want   string
	}{folder.CreateNew: {adapter.Retry, "<a/>"}, folder.Overwrite: {adapter.Done, "<!--b-->"}, folder.Append: {adapter.Done, "<a/><!--b-->"}} {
		dir := filepath.Join(server.Folder, "new", string(mode))
		sender := newSender(t, reach(server), folder.SendSettings{Folder: dir, Name: "%Region%.xml", Mode: mode})
		batch := []adapter.Outbound{at.Message("<a/>", at.Region.With("EU")), at.Message("<!--b-->", at.Region.With("EU"))}
		at.Expect(t, sender.Send(t.Context(), batch, true), adapter.Done, c.second)
		results := sender.Send(t.Context(), batch, true) // a repeat
		sender.Settled(t.Context(), batch, results)
		at.Expect(t, results, adapter.Done, c.second)
		at.FolderHolds(t, dir, map[string]string{"EU.xml": c.want})
		if mode != folder.Overwrite {
			store := &at.Store{}
			check(t, newReceiver(t, reach(server), dir).Drain(t.Context(), store.Sink))
			store.Holds(t, c.want)
			at.FolderHolds(t, dir, nil)
		}
	}
}

func TestAnUploadThatIsCutIsRepeatedWhole(t *testing.T) {
	t.Parallel()
	body := large()
	for _, mode := range []folder.Mode{folder.CreateNew, folder.Append} {
		server := testkit.StartSSH(t)
		sender := newSender(t, reach(server), folder.SendSettings{Folder: server.Folder, Name: "a.xml", Mode: mode})
		m := at.Message(body)
		server.CutAfter(int64(len(body) / 2))
		at.Expect(t, sender.Send(t.Context(), []adapter.Outbound{m}, false), adapter.Retry)
		if _, visible := at.Files(t, server.Folder)["a.xml"]; visible && mode != folder.Append {
			t.Fatal("a part of the message is visible")
		}
		deliver(t, sender, m)
		at.FolderHolds(t, server.Folder, map[string]string{"a.xml": body})
	}
}

func TestADownloadThatIsCutIsRepeatedWhole(t *testing.T) {
	t.Parallel()
	server, body := testkit.StartSSH(t), large()
	at.Write(t, server.Folder, "a.xml", body)
	server.CutAfter(int64(len(body) / 2))
	store := &at.Store{}
	at.Run(t, newReceiver(t, reach(server), server.Folder), store.Sink)
	testkit.Eventually(t, "the file", func() bool { return len(store.Received()) > 0 && len(at.Files(t, server.Folder)) == 0 })
	store.Holds(t, body)
	if server.Cuts.Load() != 1 || store.Offers() != 1 {
		t.Errorf("there were %d cuts and %d offers", server.Cuts.Load(), store.Offers())
	}
}

func TestACutAtAnyPointMovesEachMessageOnce(t *testing.T) {
	t.Parallel()
	server, store := testkit.StartSSH(t), &at.Store{}
	in, out := filepath.Join(server.Folder, "in"), filepath.Join(server.Folder, "out")
	sender := newSender(t, reach(server), folder.SendSettings{Folder: out, Name: "%Region%.xml"})
	deliver(t, sender, at.Message("<a/>", at.Region.With("first")))
	check(t, os.Rename(out, in))
	want := []string{"<a/>"}
	for budget := int64(100); budget < 4000; budget += 450 {
		want = append(want, fmt.Sprintf("<a n='%d'/>", budget))
		server.CutAfter(budget)
		deliver(t, sender, at.Message(want[len(want)-1], at.Region.With(fmt.Sprint(budget))))
	}
	server.CutAfter(0)
	sender.Send(t.Context(), nil, false) // clears what a cut kept it from removing
	if got := slices.Sorted(maps.Values(at.Files(t, out))); !slices.Equal(got, slices.Sorted(slices.Values(want[1:]))) {
		t.Fatalf("the folder holds %q", at.Files(t, out))
	}

	at.Run(t, newReceiver(t, reach(server), in), store.Sink)
	for i, body := range want[1:] {
		testkit.Eventually(t, "the last file", func() bool { return len(store.Received()) > i && len(at.Files(t, in)) == 0 })
		server.CutAfter(int64(1000 + 350*i))
		at.Write(t, in, "same.xml", body)
	}
	testkit.Eventually(t, "every file", func() bool { return len(store.Received()) >= len(want) && len(at.Files(t, in)) == 0 })
	store.Holds(t, want...)
}

func TestAReplacementWithinTheSameSecondIsNoticed(t *testing.T) {
	t.Parallel()
	server, stamp := testkit.StartSSH(t), time.Now()
	write := func(body string) {
		at.Write(t, server.Folder, "a.xml", body)
		check(t, os.Chtimes(filepath.Join(server.Folder, "a.xml"), stamp, stamp))
	}
	write("<old/>")
	var once sync.Once
	store := &at.Store{BeforeConfirm: func(*adapter.Item) error { once.Do(func() { write("<new/>") }); return nil }}
	check(t, newReceiver(t, reach(server), server.Folder).Drain(t.Context(), store.Sink))
	store.Holds(t, "<new/>")
}

func TestASilentServerTimesOutAndIsReachedAgain(t *testing.T) {
	t.Parallel()
	server := testkit.StartSSH(t)
	settings := reach(server)
	settings.Timeout = quantity.Duration(time.Second)
	sender := newSender(t, settings, folder.SendSettings{Folder: server.Folder})
	deliver(t, sender, at.Message("<a/>"))
	server.Freeze(true)
	m := at.Message("<b/>")
	at.Expect(t, sender.Send(t.Context(), []adapter.Outbound{m}, false), adapter.Retry)
	server.Freeze(false)
	deliver(t, sender, m)
}

func TestAStopDoesNotWaitForASilentServer(t *testing.T) {
	t.Parallel()
	server := testkit.StartSSH(t)
	settings := reach(server)
	settings.Timeout = quantity.Duration(time.Hour)
	sender := newSender(t, settings, folder.SendSettings{Folder: server.Folder})
	deliver(t, sender, at.Message("<a/>"))
	server.Freeze(true)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	at.Expect(t, sender.Send(ctx, []adapter.Outbound{at.Message("<b/>")}, false), adapter.Untried)
	if err := newReceiver(t, settings, server.Folder).Receive(ctx, nil); err != nil {
		t.Error(err)
	}
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	server, dir := testkit.StartSSH(t), t.TempDir()
	stranger, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, 32)).Public())
	check(t, err)
	address := knownhosts.Normalize(fmt.Sprint(server.Host, ":", server.Port))
	at.Write(t, dir, "right", knownhosts.Line([]string{knownhosts.HashHostname(address)}, server.HostKeys[0])+"\r\n")
	at.Write(t, dir, "wrong", knownhosts.Line([]string{address}, stranger))
	for _, c := range []struct {
		hostKey, knownHosts string
		trusted             bool
	}{
		{"256 " + ssh.FingerprintSHA256(server.HostKeys[1]) + " host (ECDSA)", "", true},
		{"ssh-ed25519 255 " + strings.ToUpper(ssh.FingerprintLegacyMD5(server.HostKeys[0])), "", true},
		{knownhosts.Line([]string{address}, server.HostKeys[0]), "", true},
		{"", filepath.Join(dir, "right"), true},
		{ssh.FingerprintSHA256(stranger), "", false},
		{"", filepath.Join(dir, "wrong"), false},
	} {
		settings := reach(server)
		settings.HostKey, settings.KnownHosts = c.hostKey, c.knownHosts
		err := newReceiver(t, settings, server.Folder).Drain(t.Context(), nil)
		if (err == nil) != c.trusted || err != nil && !strings.Contains(err.Error(), "is not trusted") {
			t.Errorf("%+v gives %v", c, err)
		}
	}
	unchecked := &ReceiveConfig{Server{Host: "h", Username: "u", Key: "k"}, folder.ReceiveSettings{Folder: "in"}}
	if problems := unchecked.Prepare(at.Setup(dir)); len(problems) != 1 || problems[0].Key != "host_key" || problems[0].Warning {
		t.Errorf("with no host key the problems are %v", problems)
	}
}

func TestKeyFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	block, err := ssh.MarshalPrivateKeyWithPassphrase(ed25519.NewKeyFromSeed(make([]byte, 32)), "", []byte("open"))
	check(t, err)
	at.Write(t, dir, "locked", "\ufeff"+strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n"))
	at.Write(t, dir, "putty", "PuTTY-User-Key-File-3: ssh-ed25519\n")
	for _, c := range []struct{ key, passphrase, want string }{
		{"locked", "open", "<nil>"}, {"locked", "", "give its passphrase"}, {"locked", "shut", "incorrect"}, {"putty", "", "puttygen"},
	} {
		_, err := (&Server{Key: filepath.Join(dir, c.key), Passphrase: adapter.NewSecret(c.passphrase)}).authMethods()
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}

// OpenSSH checks passwords against the system's accounts, so this test needs another server.
func TestPasswordsOnAPlainServer(t *testing.T) {
	t.Parallel()
	plain := &plainServer{}
	server := plain.start(t)
	at.Write(t, plain.dir, "right-password", "<old/>")
	for password, want := range map[string]adapter.Status{"right-password": adapter.Done, "wrong-password": adapter.Retry} {
		server.Password = adapter.NewSecret(password)
		sender, batch := newSender(t, server, folder.SendSettings{Folder: ".", Name: password, Mode: folder.Overwrite}), []adapter.Outbound{at.Message("<a/>")}
		results := sender.Send(t.Context(), batch, false)
		sender.Settled(t.Context(), batch, results)
		at.Expect(t, results, want)
	}
	at.FolderHolds(t, plain.dir, map[string]string{"right-password": "<a/>"})
}
