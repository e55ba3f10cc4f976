package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

const (
	never = quantity.Duration(time.Hour)
	brief = quantity.Duration(20 * time.Millisecond)
)

func newReceiver(t testing.TB, settings folder.ReceiveSettings) (receiver, string) {
	t.Helper()
	config := &ReceiveConfig{ReceiveSettings: settings}
	if config.Folder == "" {
		config.Folder = "in"
	}
	at.Prepare(t, config)
	r, err := config.NewReceiver(at.Env(t))
	if err != nil {
		t.Fatal(err)
	}
	return r.(receiver), config.Folder
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func awaitEmpty(t testing.TB, dir string) {
	t.Helper()
	testkit.Eventually(t, "an empty folder", func() bool {
		entries, _ := os.ReadDir(dir)
		return len(entries) == 0
	})
}

func appendTo(t testing.TB, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, errors.Join(err, file.Close()))
}

func TestNotificationsBringFilesWithoutPolling(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{Poll: never, Settle: never, Patience: never})
	store := &at.Store{}
	at.Run(t, r, store.Sink)
	for round := 1; round <= 20; round++ {
		at.Write(t, dir, "Order.XML", "<a/>")
		testkit.Eventually(t, "the file", func() bool { return len(store.Received()) == round })
	}
	awaitEmpty(t, dir)
	store.Holds(t, slices.Repeat([]string{"<a/>"}, 20)...)
	if name, _ := store.Received()[0].Context.Lookup(message.FileReceivedFileName.Name); name.Value != filepath.Join(dir, "Order.XML") {
		t.Errorf("ReceivedFileName is %q", name.Value)
	}
}

func TestPollingAloneFindsFilesAndARemovedFolder(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{Poll: brief})
	store := &at.Store{}
	at.Run(t, pollOnly(r), store.Sink)
	for round := 1; round <= 2; round++ {
		// Windows refuses or delays the removal of a folder while it is being looked at.
		testkit.Eventually(t, "the drop", func() bool {
			return os.MkdirAll(dir, 0o777) == nil && os.WriteFile(filepath.Join(dir, "a.xml"), []byte("<a/>"), 0o644) == nil
		})
		testkit.Eventually(t, "the file", func() bool { return len(store.Received()) == round })
		testkit.Eventually(t, "the removal", func() bool { return os.RemoveAll(dir) == nil })
	}
}

type pollOnly struct{ *folder.Receiver }

func (p pollOnly) Receive(ctx context.Context, sink adapter.Sink) error {
	p.Receiver.Receive(ctx, sink, nil)
	return nil
}

// share hides writers, as a network file system does.
type share struct{ folder.FS }

func (share) Writers(string) folder.Writers { return folder.WritersUnknown }

func (share) Age(fs.FileInfo) time.Duration { return 0 }

// many is a tenth with -short, which is for Wine: there each call on a file goes through one slow server.
func many(n int) int {
	if testing.Short() {
		return n / 10
	}
	return n
}

func TestAFileCutAtAnyByteIsLeftUntilItIsWhole(t *testing.T) {
	t.Parallel()
	const text = "\ufeff<?xml version='1.0'?><!--c--><!DOCTYPE a><a b='é'>中&amp;<![CDATA[😀]]><c/></a>"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	check(t, err)
	const gbk = "<?xml version='1.0' encoding='GBK'?><a>\xd6\xd0</a>"
	for whole, passThrough := range map[string]bool{text: false, text[3:]: true, utf16: false, gbk: true} {
		if testing.Short() && whole != gbk {
			continue
		}
		r, dir := newReceiver(t, folder.ReceiveSettings{Poll: brief, Patience: never})
		store := &at.Store{PassThrough: passThrough}
		path := func(cut int) string { return filepath.Join(dir, fmt.Sprint(cut, ".xml")) }
		for cut := range len(whole) {
			appendTo(t, path(cut), whole[:cut])
		}
		at.Run(t, r, store.Sink)
		testkit.Eventually(t, "a look at each file", func() bool { return store.Offers() >= len(whole)-1 })
		store.Holds(t)
		for cut := range len(whole) {
			appendTo(t, path(cut), whole[cut:])
		}
		awaitEmpty(t, dir)
		store.Holds(t, slices.Repeat([]string{whole}, len(whole))...)
	}
}

func TestFilesThatStayUnfinishedAreSuspendedWhole(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{Patience: 5 * brief})
	store := &at.Store{}
	start := time.Now()
	at.Write(t, dir, "cut.xml", "<a><b>")
	at.Write(t, dir, "empty.xml", "")
	at.Write(t, dir, "bad.xml", "<a></b>")
	check(t, r.Drain(t.Context(), store.Sink))
	store.Holds(t, "<a><b>", "", "<a></b>")
	at.FolderHolds(t, dir, nil)
	if waited := time.Since(start); waited < time.Duration(4*brief) {
		t.Errorf("gave up after %v", waited)
	}
	if store.Offers() > 7 {
		t.Errorf("three unchanged files were read %d times", store.Offers())
	}
}

func TestAFileHeldOpenIsNeverTakenInPart(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{Mask: "*", Patience: brief})
	store := &at.Store{PassThrough: true}
	file, err := os.Create(filepath.Join(dir, "rows.csv"))
	check(t, err)
	defer file.Close()
	if r.FS.Writers("rows.csv") == folder.WritersUnknown {
		t.Skipf("writers cannot be seen in this folder on %s", runtime.GOOS)
	}
	fmt.Fprint(file, "1,2\n")
	if err := r.Drain(t.Context(), store.Sink); err == nil || !strings.Contains(err.Error(), "open for writing") {
		t.Fatalf("Drain returned %v", err)
	}
	store.Holds(t)
	fmt.Fprint(file, "3,4\n")
	check(t, file.Close())
	check(t, r.Drain(t.Context(), store.Sink))
	store.Holds(t, "1,2\n3,4\n")
}

func TestOnAShareOnlyWholeXMLIsTakenEarly(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{Mask: "*", Poll: brief})
	r.FS = share{r.FS}
	store := &at.Store{PassThrough: true}
	at.Write(t, dir, "rows.csv", "1,2\n")
	at.Write(t, dir, "preallocated.xml", "<a>\x00\x00\x00\x00")
	at.Write(t, dir, "whole.xml", "<whole/>")
	at.Run(t, r, store.Sink)
	testkit.Eventually(t, "a look at each file", func() bool { return store.Offers() == 3 })
	store.Holds(t, "<whole/>")
}

func TestAFileReplacedWhileItIsReadIsReadAgain(t *testing.T) {
	t.Parallel()
	stamp := time.Now().Add(-time.Minute).Truncate(time.Second)
	for name, replace := range map[string]func(dir string){
		"rewritten": func(dir string) { at.Write(t, dir, "a.xml", "<new/>") },
		"rewritten with its time kept": func(dir string) {
			at.Write(t, dir, "a.xml", "<new/>")
			check(t, os.Chtimes(filepath.Join(dir, "a.xml"), stamp, stamp))
		},
		"renamed over": func(dir string) {
			at.Write(t, dir, "a.tmp", "<new/>")
			check(t, os.Chtimes(filepath.Join(dir, "a.tmp"), stamp, stamp))
			check(t, os.Rename(filepath.Join(dir, "a.tmp"), filepath.Join(dir, "a.xml")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, dir := newReceiver(t, folder.ReceiveSettings{})
			at.Write(t, dir, "a.xml", "<old/>")
			check(t, os.Chtimes(filepath.Join(dir, "a.xml"), stamp, stamp))
			var once sync.Once
			store := &at.Store{BeforeConfirm: func(*adapter.Item) error { once.Do(func() { replace(dir) }); return nil }}
			check(t, r.Drain(t.Context(), store.Sink))
			store.Holds(t, "<new/>")
			at.FolderHolds(t, dir, nil)
		})
	}
}

func TestAFileDroppedDuringTheCommitIsAnotherFile(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{})
	at.Write(t, dir, "a.xml", "<a/>")
	var once sync.Once
	store := &at.Store{BeforeCommit: func(*adapter.Item) error {
		once.Do(func() { at.Write(t, dir, "a.xml", "<a/>") })
		return nil
	}}
	check(t, r.Drain(t.Context(), store.Sink))
	store.Holds(t, "<a/>", "<a/>")
}

func TestAStoreThatFailsLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	down := func(*adapter.Item) error { return errors.New("the store is down") }
	for _, store := range []*at.Store{{BeforeCommit: down}, {AfterCommit: down}} {
		r, dir := newReceiver(t, folder.ReceiveSettings{Mask: "order*.xml"})
		long := "order" + strings.Repeat("é", 122) + ".xml"
		at.Write(t, dir, "order 7.xml", "<a/>")
		at.Write(t, dir, long, "<b/>")
		if err := r.Drain(t.Context(), store.Sink); err == nil || !strings.Contains(err.Error(), "the store is down") {
			t.Fatalf("Drain returned %v", err)
		}
		if left := slices.Sorted(maps.Keys(at.Files(t, dir))); len(left) != 2 || !strings.HasPrefix(left[0], "order 7.xml.") {
			t.Fatalf("the claimed files do not show their originals: %q", left)
		}
		store.BeforeCommit, store.AfterCommit = nil, nil
		check(t, r.Drain(t.Context(), store.Sink))
		store.Holds(t, "<a/>", "<b/>")
		at.FolderHolds(t, dir, nil)
		if !slices.ContainsFunc(store.Received(), func(r at.Received) bool { return filepath.Base(r.Source) == "order 7.xml" }) {
			t.Errorf("the source's name was lost: %v", store.Received())
		}
	}
}

func TestFilesThatCannotBeReadOrRemovedAreReportedAndRecover(t *testing.T) {
	t.Parallel()
	for _, refused := range []string{"read", "rename", "sync", "remove"} {
		t.Run(refused, func(t *testing.T) {
			t.Parallel()
			r, dir := newReceiver(t, folder.ReceiveSettings{Poll: brief})
			var mended atomic.Bool
			r.FS = faulty{r.FS, func(operation string) error {
				if operation == refused && !mended.Load() {
					return &os.LinkError{Op: operation, Old: "a.xml", New: "a.xml.postroom-wip", Err: os.ErrPermission}
				}
				return nil
			}}
			health := make(chan error, 100)
			r.Env.Health = func(trouble error) { health <- trouble }
			store := &at.Store{}
			at.Write(t, dir, "a.xml", "<a/>")
			at.Run(t, r, store.Sink)
			if trouble := <-health; !errors.Is(trouble, os.ErrPermission) || !strings.Contains(trouble.Error(), "a.xml") {
				t.Fatalf("the trouble is %v", trouble)
			} else if refused == "rename" && strings.Contains(trouble.Error(), "postroom-wip") {
				t.Errorf("the trouble would read differently, and be logged again, at each attempt: %v", trouble)
			}
			if refused != "remove" {
				store.Holds(t)
			}
			mended.Store(true)
			testkit.Eventually(t, "good health", func() bool { return <-health == nil })
			awaitEmpty(t, dir)
			store.Holds(t, "<a/>")
		})
	}
}

func TestLinksAndFoldersAreLeft(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{})
	elsewhere := t.TempDir()
	at.Write(t, elsewhere, "private.xml", "<private/>")
	link := filepath.Join(dir, "link.xml")
	made := os.Symlink(filepath.Join(elsewhere, "private.xml"), link)
	if _, err := os.Lstat(link); err != nil { // Wine reports success, and makes none
		t.Skip(made, err)
	}
	check(t, os.Mkdir(filepath.Join(dir, "folder.xml"), 0o777))
	store := &at.Store{}
	if err := r.Drain(t.Context(), store.Sink); err == nil || !strings.Contains(err.Error(), "link.xml") || strings.Contains(err.Error(), "folder.xml") {
		t.Errorf("Drain returned %v", err)
	}
	store.Holds(t)
}

func TestNodesSharingAFolderPublishEachFileOnce(t *testing.T) {
	t.Parallel()
	dir, store := t.TempDir(), &at.Store{}
	for range 3 {
		r, _ := newReceiver(t, folder.ReceiveSettings{Folder: dir, Poll: brief})
		at.Run(t, r, store.Sink)
	}
	var want []string
	for i := range many(300) {
		want = append(want, fmt.Sprintf("<a n='%d'/>", i))
		at.Write(t, dir, fmt.Sprint(i, ".xml"), want[i])
	}
	testkit.Eventually(t, "every file", func() bool { return len(store.Received()) >= len(want) })
	awaitEmpty(t, dir)
	store.Holds(t, want...)
}

func TestOneAtATimeKeepsTheOrderOfNames(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{Concurrency: 1})
	for i := range 30 {
		at.Write(t, dir, fmt.Sprintf("%02d.xml", i*7%30), "<a/>")
	}
	store := &at.Store{}
	check(t, r.Drain(t.Context(), store.Sink))
	got := store.Received()
	if len(got) != 30 || !slices.IsSortedFunc(got, func(a, b at.Received) int { return strings.Compare(a.Source, b.Source) }) {
		t.Errorf("received %v", got)
	}
}

func TestSubmitLeavesTheFileAndNoticesAChange(t *testing.T) {
	t.Parallel()
	dir, store := t.TempDir(), &at.Store{}
	at.Write(t, dir, "a.xml", "<a/>")
	_, err := Submit(t.Context(), filepath.Join(dir, "a.xml"), "", store.Sink)
	check(t, err)
	at.FolderHolds(t, dir, map[string]string{"a.xml": "<a/>"})
	store.BeforeConfirm = func(item *adapter.Item) error { appendTo(t, item.Source, "\n"); return nil }
	if _, err := Submit(t.Context(), filepath.Join(dir, "a.xml"), "", store.Sink); !errors.Is(err, adapter.ErrChanged) {
		t.Errorf("Submit returned %v", err)
	}
	store.Holds(t, "<a/>")
}
