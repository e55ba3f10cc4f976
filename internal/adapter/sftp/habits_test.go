package sftp

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestAlgorithms(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ setting, allowed, want string }{
		{"KexAlgorithms " + ssh.KeyExchangeDH16SHA512, "", "<nil>"},
		{"KexAlgorithms " + ssh.KeyExchangeDHGEXSHA256, "", "<nil>"},
		{"KexAlgorithms curve25519-sha256@libssh.org", "", "<nil>"},
		{"KexAlgorithms " + ssh.InsecureKeyExchangeDH14SHA1, "", "<nil>"},
		{"Ciphers aes128-cbc", "", "set allow_algorithms: [aes128-cbc]"},
		{"Ciphers aes128-cbc", "aes128-cbc", "<nil>"},
	} {
		server := testkit.StartSSH(t, c.setting)
		settings := reach(server)
		settings.AllowAlgorithms = strings.Fields(c.allowed)
		if err := newReceiver(t, settings, server.Folder).Drain(t.Context(), nil); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v gives %v", c, err)
		}
	}
	var problems adapter.Problems
	if (&Server{AllowAlgorithms: []string{"aes128-cbc", "rot13"}}).checkAlgorithms(&problems); len(problems) != 1 {
		t.Errorf("with an unknown algorithm the problems are %v", problems)
	}
}

func TestHalfAnUploadThatEndsAtALineBreakWaitsForItsMarker(t *testing.T) {
	t.Parallel()
	server, store, lastYear := testkit.StartSSH(t), &at.Store{PassThrough: true}, time.Now().AddDate(-1, 0, 0)
	at.Write(t, server.Folder, "a.csv", "1,2\n")
	check(t, os.Chtimes(filepath.Join(server.Folder, "a.csv"), lastYear, lastYear))
	r := newReceiver(t, reach(server), server.Folder)
	r.config.Mask = "*"
	stop := at.Run(t, r, store.Sink)
	testkit.Eventually(t, "a look at the file", func() bool { return store.Offers() == 1 })
	at.Write(t, server.Folder, "b.xml", "<b/>")
	testkit.Eventually(t, "a later file", func() bool { return len(store.Received()) > 0 })
	stop()
	store.Holds(t, "<b/>")

	r.config.Marker = ".done"
	at.Write(t, server.Folder, "a.csv", "1,2\n3,4\n")
	at.Write(t, server.Folder, "a.csv.done", "")
	check(t, r.Drain(t.Context(), store.Sink))
	store.Holds(t, "<b/>", "1,2\n3,4\n")
	at.FolderHolds(t, server.Folder, nil)
}

func TestServersThatDeleteWhatIsReadOrRenameByCopying(t *testing.T) {
	t.Parallel()
	var renames atomic.Int64
	for name, plain := range map[string]*plainServer{
		"read once": {downloaded: func(path string) { os.Remove(path) }},
		"object store": {renamed: func(path string) {
			_ = os.Chtimes(path, time.Time{}, time.Now().Add(time.Duration(renames.Add(1))*time.Minute))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			server, big := plain.start(t), large()
			at.Write(t, plain.dir, "small.xml", "<a/>")
			at.Write(t, plain.dir, "large.xml", big)
			var commits atomic.Int64
			store := &at.Store{BeforeCommit: func(*adapter.Item) error {
				if commits.Add(1) == 1 {
					return errors.New("the store is down")
				}
				return nil
			}}
			check(t, newReceiver(t, server, ".").Drain(t.Context(), store.Sink))
			store.Holds(t, "<a/>", big)
			at.FolderHolds(t, plain.dir, nil)
		})
	}
}

func TestALastCopyThatCannotBeStoredIsSaved(t *testing.T) {
	t.Parallel()
	plain := &plainServer{downloaded: func(path string) { os.Remove(path) }}
	r := newReceiver(t, plain.start(t), ".")
	r.env.StateDir = t.TempDir()
	at.Write(t, plain.dir, "a.xml", "<a/>")
	store := &at.Store{BeforeCommit: func(*adapter.Item) error { return errors.New("the store is down") }}
	if err := r.Drain(t.Context(), store.Sink); !strings.Contains(fmt.Sprint(err), "rescued-") {
		t.Errorf("Drain returned %v", err)
	}
	if saved := slices.Collect(maps.Values(at.Files(t, r.env.StateDir))); !slices.Equal(saved, []string{"<a/>"}) {
		t.Errorf("saved %q", saved)
	}
}

func TestAFileThatAnotherEngineClaimsDuringTheDownloadIsLeft(t *testing.T) {
	t.Parallel()
	plain := &plainServer{downloaded: func(path string) {
		_ = os.Rename(path, path+".abcdefghijklmnopqrst-abcde-00000000.postroom-wip")
	}}
	r, store := newReceiver(t, plain.start(t), "."), &at.Store{}
	r.config.Patience = brief
	at.Write(t, plain.dir, "a.xml", "<a/>")
	if err := r.Drain(t.Context(), store.Sink); !strings.Contains(fmt.Sprint(err), "another store") {
		t.Errorf("Drain returned %v", err)
	}
	store.Holds(t)
}

func TestAnAccountThatMayOnlyUpload(t *testing.T) {
	t.Parallel()
	server := testkit.StartSSH(t, "ForceCommand internal-sftp -P stat,lstat,opendir,readdir,read,remove")
	for _, direct := range []bool{false, true} {
		for _, mode := range []folder.Mode{folder.CreateNew, folder.Overwrite} {
			dir := t.TempDir()
			sender := senderFor(t, &SendConfig{Server: reach(server), Direct: direct, SendSettings: folder.SendSettings{Folder: dir, Name: "a.xml", Mode: mode}})
			deliver(t, sender, at.Message("first"))
			at.FolderHolds(t, dir, map[string]string{"a.xml": "first"})
			second := sender.Send(t.Context(), []adapter.Outbound{at.Message("second")}, false)[0]
			if replaced := at.Files(t, dir)["a.xml"] == "second"; replaced != (mode == folder.Overwrite) || replaced != (second.Status == adapter.Done) {
				t.Errorf("with direct %v and mode %s, a second message gives %+v", direct, mode, second)
			}
		}
	}
	sender, m := newSender(t, reach(server), folder.SendSettings{Folder: server.Folder}), at.Message("<a/>")
	deliver(t, sender, m)
	deliver(t, sender, m) // a repeat
	at.FolderHolds(t, server.Folder, map[string]string{m.ID.Braced() + ".xml": "<a/>"})
}

func TestAServerThatCollectsEachUploadAsItIsClosed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		config SendConfig
		want   adapter.Status
	}{{SendConfig{}, adapter.Permanent}, {SendConfig{Direct: true}, adapter.Done}, {SendConfig{TempFolder: "work"}, adapter.Done}} {
		taken := t.TempDir()
		collect := func(path string) {
			if filepath.Base(filepath.Dir(path)) == "inbox" {
				_ = os.Rename(path, filepath.Join(taken, filepath.Base(path)))
			}
		}
		plain := &plainServer{uploaded: collect, renamed: collect}
		c.config.Server, c.config.Folder, c.config.Name = plain.start(t), "inbox", "a.xml"
		sender, batch := senderFor(t, &c.config), []adapter.Outbound{at.Message("<a/>")}
		results := sender.Send(t.Context(), batch, false)
		sender.Settled(t.Context(), batch, results)
		if at.Expect(t, results, c.want); c.want == adapter.Done {
			at.FolderHolds(t, taken, map[string]string{"a.xml": "<a/>"})
		} else if !strings.Contains(results[0].Err.Error(), "direct: true") {
			t.Error(results[0].Err)
		}
	}
}

func TestADirectUploadThatIsCutIsWrittenAgain(t *testing.T) {
	t.Parallel()
	server, body := testkit.StartSSH(t), large()
	sender := senderFor(t, &SendConfig{Server: reach(server), Direct: true, SendSettings: folder.SendSettings{Folder: server.Folder, Name: "a.xml"}})
	m := at.Message(body)
	server.CutAfter(int64(len(body) / 2))
	at.Expect(t, sender.Send(t.Context(), []adapter.Outbound{m}, false), adapter.Retry)
	deliver(t, sender, m)
	at.Expect(t, sender.Send(t.Context(), []adapter.Outbound{at.Message("<other/>")}, false), adapter.Retry)
	at.FolderHolds(t, server.Folder, map[string]string{"a.xml": body})
}

func TestADirectPortSendsSiblingsUnderOneNameOnlyIfEachIsCollected(t *testing.T) {
	t.Parallel()
	for want, plain := range map[adapter.Status]*plainServer{adapter.Done: {uploaded: func(path string) { os.Remove(path) }}, adapter.Retry: {}} {
		config := &SendConfig{Server: plain.start(t), Direct: true, SendSettings: folder.SendSettings{Folder: ".", Name: "a.xml", Mode: folder.Overwrite}}
		interchange := message.InterchangeID.With(message.NewID().Braced())
		results := senderFor(t, config).Send(t.Context(), []adapter.Outbound{at.Message("1", interchange), at.Message("2", interchange)}, false)
		at.Expect(t, results, adapter.Done, want)
		for _, config.Direct = range []bool{true, false} {
			if problems := config.SplitProblems(nil); len(problems) != 1 || problems[0].Warning != config.Direct {
				t.Errorf("with direct %v the problems are %v", config.Direct, problems)
			}
		}
	}
}
