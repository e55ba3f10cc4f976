package file

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/message"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func sendConfig(t testing.TB, name string, mode folder.Mode) *SendConfig {
	t.Helper()
	config := &SendConfig{SendSettings: folder.SendSettings{Folder: t.TempDir(), Name: name, Mode: mode}}
	at.Prepare(t, config)
	return config
}

func onDisk(path string) disk { return newDisk(path, path, adapter.Env{}) }

func senderOn(t testing.TB, config *SendConfig, files folder.FS) adapter.Sender {
	return folder.NewSender(files, config.SendSettings, at.Env(t), adapter.Capacity{})
}

func newSender(t testing.TB, name string, mode folder.Mode) (adapter.Sender, string) {
	t.Helper()
	config := sendConfig(t, name, mode)
	sender, err := config.NewSender(at.Env(t))
	check(t, err)
	return sender, config.Folder
}

// deliver sends and settles messages that must all succeed.
func deliver(t testing.TB, sender adapter.Sender, ordered bool, batch ...adapter.Outbound) {
	t.Helper()
	results := sender.Send(t.Context(), batch, ordered)
	at.Expect(t, results, slices.Repeat([]adapter.Status{adapter.Done}, len(batch))...)
	sender.Settled(t.Context(), batch, results)
}

func messages(count int) (batch []adapter.Outbound) {
	for i := range count {
		batch = append(batch, at.Message(fmt.Sprintf("<a>%1016d</a>\n", i), at.Region.With(fmt.Sprint(i))))
	}
	return batch
}

func TestNames(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ template, region, want string }{
		{"%Region%.xml", "EU", "EU.xml"},
		{"%Region%.xml", "东区 1", "东区 1.xml"},
		{"%Region%.xml", "../../up", "%2E.%2F..%2Fup.xml"},
		{"%Region%.xml", `C:\a`, "C%3A%5Ca.xml"},
		{"%Region%", "..", "%2E%2E"},
		{"%Region%.xml", "A%2FB 100%", "A%252FB 100%.xml"},
		{"%Region%.xml", "", "%2Exml"},
		{".%Region%", "EU", ".EU"},
		{"%Region%.xml", "con", "%63on.xml"},
		{"%Region%.tar.gz", "LPT1 ", "%4CPT1 .tar.gz"},
		{"%Region%.xml", "CONTROL", "CONTROL.xml"},
		{"%Region%", "a ", "a%20"},
		{"%Region%.xml", "a\u202eb", "a%E2%80%AEb.xml"},
		{"%Region%.xml", "caf\xe9", "caf%E9.xml"},
		{"%Region%.xml", "a\nb\x00", "a%0Ab%00.xml"},
		{"%Region%.xml", "%MessageID%", "%MessageID%.xml"},
		{"copy of %SOURCEFILENAME%", "", "copy of in.xml"},
		{"%SourceParty%.xml", "", "%SourceParty%.xml"},
		{"%Region%", "", ""},
		{".%Region%.", "", ""},
		{"%Region%.xml", strings.Repeat("x", 300), ""},
	} {
		sender, dir := newSender(t, c.template, "")
		m := at.Message("<a/>", at.Region.With(c.region), message.FileReceivedFileName.With(`D:\drop\in.xml`))
		if c.want == "" {
			at.Expect(t, sender.Send(t.Context(), []adapter.Outbound{m}, false), adapter.Permanent)
			at.FolderHolds(t, dir, nil)
			continue
		}
		deliver(t, sender, false, m)
		at.FolderHolds(t, dir, map[string]string{c.want: "<a/>"})
	}
}

func TestAnExistingFileIsNeverOverwrittenByDefault(t *testing.T) {
	t.Parallel()
	sender, dir := newSender(t, "", "")
	m := at.Message("<ours/>")
	at.Write(t, dir, m.ID.Braced()+".xml", "<them/>")
	results := sender.Send(t.Context(), []adapter.Outbound{m}, false)
	at.Expect(t, results, adapter.Retry)
	if !strings.Contains(results[0].Err.Error(), "already exists") {
		t.Error(results[0].Err)
	}
	at.FolderHolds(t, dir, map[string]string{m.ID.Braced() + ".xml": "<them/>"})
}

func TestALargeBatchRepeatedInAnotherOrderLeavesOneCopy(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]folder.Mode{"%Region%.xml": folder.CreateNew, "all.txt": folder.Append} {
		sender, dir := newSender(t, name, mode)
		batch := messages(many(150))
		sender.Send(t.Context(), batch, false)
		want := at.Files(t, dir)
		maps.DeleteFunc(want, func(name, _ string) bool { return name[0] == '.' })
		if size := len(strings.Join(slices.Collect(maps.Values(want)), "")); size != len(batch)*1024 {
			t.Fatalf("%d bytes were written", size)
		}
		slices.Reverse(batch)
		deliver(t, sender, false, batch[:many(70)]...)
		deliver(t, sender, false, batch[many(70):]...)
		at.FolderHolds(t, dir, want)
	}
}

func TestATwinWaitsUntilTheFirstFileIsCollected(t *testing.T) {
	t.Parallel()
	sender, dir := newSender(t, "a.xml", "")
	deliver(t, sender, false, at.Message("<a/>"))
	twin := at.Message("<a/>")
	at.Expect(t, sender.Send(t.Context(), []adapter.Outbound{twin}, false), adapter.Retry)
	check(t, os.RemoveAll(dir))
	deliver(t, sender, false, twin)
	at.FolderHolds(t, dir, map[string]string{"a.xml": "<a/>"})
}

func TestABrokenBodyFailsAloneUnlessThePortIsOrdered(t *testing.T) {
	t.Parallel()
	damaged := errors.New("damaged")
	for _, mode := range []folder.Mode{folder.CreateNew, folder.Append} {
		for _, ordered := range []bool{false, true} {
			sender, dir := newSender(t, "%Region%", mode)
			batch := []adapter.Outbound{at.Message("1", at.Region.With("a")), at.Message("22", at.Region.With("b")), at.Message("3", at.Region.With("c"))}
			batch[1].Open = func() (io.ReadCloser, error) {
				return io.NopCloser(io.MultiReader(strings.NewReader("2"), iotest.ErrReader(damaged))), nil
			}
			results := sender.Send(t.Context(), batch, ordered)
			sender.Settled(t.Context(), batch, results)
			want, last := map[string]string{"a": "1", "c": "3"}, adapter.Done
			if ordered {
				want, last = map[string]string{"a": "1"}, adapter.Untried
			}
			at.Expect(t, results, adapter.Done, adapter.Retry, last)
			at.FolderHolds(t, dir, want)
			if !errors.Is(results[1].Err, damaged) {
				t.Errorf("the cause is lost: %v", results[1].Err)
			}
		}
	}
}

func TestPortsAppendingToOneFileKeepMessagesWhole(t *testing.T) {
	t.Parallel()
	config := sendConfig(t, "all.txt", folder.Append)
	line := strings.Repeat("x", 100_000) + "\n"
	var ports sync.WaitGroup
	for range 3 {
		sender := senderOn(t, config, onDisk(config.Folder))
		ports.Go(func() {
			for range 5 {
				deliver(t, sender, false, at.Message(line), at.Message(line))
			}
		})
	}
	ports.Wait()
	at.FolderHolds(t, config.Folder, map[string]string{"all.txt": strings.Repeat(line, 30)})
}

func TestATornAppendIsCutOffOnlyWhereItIsOurs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ replacement, want string }{{"", "old;next;"}, {"old;other", "old;othernext;"}} {
		config := sendConfig(t, "all.txt", folder.Append)
		at.Write(t, config.Folder, "all.txt", "old;")
		writes := 0
		senderOn(t, config, faulty{onDisk(config.Folder), func(operation string) error {
			if operation == "write" {
				writes++
			}
			if writes >= 3 { // the undo record, the note, and then the message
				return errors.New("crash")
			}
			return nil
		}}).Send(t.Context(), []adapter.Outbound{at.Message("0123456789")}, false)
		if got := at.Files(t, config.Folder)["all.txt"]; got != "old;01234" {
			t.Fatalf("the append was not torn: %q", got)
		}
		if c.replacement != "" {
			at.Write(t, config.Folder, "all.txt", c.replacement)
		}
		deliver(t, senderOn(t, config, onDisk(config.Folder)), false, at.Message("next;"))
		at.FolderHolds(t, config.Folder, map[string]string{"all.txt": c.want})
	}
}

func TestAnAppendAsksAgainForItsMessageOnceItHasTheLock(t *testing.T) {
	t.Parallel()
	config, m := sendConfig(t, "all.txt", folder.Append), at.Message("x")
	at.Write(t, config.Folder, "all.txt", "x") // by the node that took the lease over
	open, leaseLost := m.Open, false
	m.Open = func() (io.ReadCloser, error) {
		if leaseLost {
			return nil, errors.New("the lease is lost")
		}
		return open()
	}
	paused := faulty{onDisk(config.Folder), func(operation string) error {
		leaseLost = leaseLost || operation == "append"
		return nil
	}}
	at.Expect(t, senderOn(t, config, paused).Send(t.Context(), []adapter.Outbound{m}, false), adapter.Retry)
	at.FolderHolds(t, config.Folder, map[string]string{"all.txt": "x"})
}

func TestTidySparesOthersFiles(t *testing.T) {
	t.Parallel()
	config := sendConfig(t, "", "")
	crash := faulty{onDisk(config.Folder), func(operation string) error {
		if operation == "rename" || operation == "remove" {
			return errors.New("crash")
		}
		return nil
	}}
	senderOn(t, config, crash).Send(t.Context(), messages(1), false)
	at.Write(t, config.Folder, ".theirs.tmp", "")
	otherPort, otherNode := at.Env(t), at.Env(t)
	otherPort.Name, otherNode.Alone = "other", false
	for i, env := range []adapter.Env{otherPort, otherNode, at.Env(t)} {
		folder.NewSender(onDisk(config.Folder), config.SendSettings, env, adapter.Capacity{}).Tidy(t.Context())
		if files := at.Files(t, config.Folder); len(files) != []int{2, 2, 1}[i] {
			t.Fatalf("after sender %d the folder holds %q", i, files)
		}
	}
}

func TestTidyRemovesTheNotesOfAnEngineThatDiedAfterSettling(t *testing.T) {
	t.Parallel()
	config := sendConfig(t, "a.xml", "")
	senderOn(t, config, onDisk(config.Folder)).Send(t.Context(), []adapter.Outbound{at.Message("<a/>")}, false)
	if files := at.Files(t, config.Folder); len(files) != 2 {
		t.Fatalf("no note was left: %q", files)
	}
	senderOn(t, config, onDisk(config.Folder)).(adapter.Tidier).Tidy(t.Context())
	at.FolderHolds(t, config.Folder, map[string]string{"a.xml": "<a/>"})
}
