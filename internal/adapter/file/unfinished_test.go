package file

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func leaves(t *testing.T, r receiver, store *at.Store, reason string) {
	t.Helper()
	if err := r.Drain(t.Context(), store.Sink); !strings.Contains(fmt.Sprint(err), reason) {
		t.Fatalf("Drain returned %v, want %q", err, reason)
	}
}

func awaitOffers(t *testing.T, store *at.Store, count int) {
	t.Helper()
	testkit.Eventually(t, "a look at each file", func() bool { return store.Offers() >= count })
}

func TestWellFormedXMLWaitsForItsWriter(t *testing.T) {
	t.Parallel()
	for _, opensLate := range []bool{false, true} {
		r, dir := newReceiver(t, folder.ReceiveSettings{Patience: brief})
		at.Write(t, dir, "a.xml", "<a/>")
		if r.FS.Writers("a.xml") == folder.WritersUnknown {
			t.Skip("writers cannot be seen in this folder")
		}
		var writer *os.File
		open := sync.OnceValue(func() (err error) {
			writer, err = os.OpenFile(filepath.Join(dir, "a.xml"), os.O_WRONLY, 0)
			return err
		})
		if !opensLate {
			check(t, open())
		}
		store := &at.Store{BeforeConfirm: func(*adapter.Item) error { return open() }}
		leaves(t, r, store, "open for writing")
		at.FolderHolds(t, dir, map[string]string{"a.xml": "<a/>"})
		fmt.Fprint(writer, "<a>more</a>")
		check(t, writer.Close())
		check(t, r.Drain(t.Context(), store.Sink))
		store.Holds(t, "<a>more</a>")
	}
}

func TestRowsWaitWhateverTheirTimeSaysUnlessTheyCameByRename(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows a rename from another folder")
	}
	r, dir := newReceiver(t, folder.ReceiveSettings{Mask: "*.csv", Poll: brief, Patience: never})
	store, elsewhere, yesterday := &at.Store{PassThrough: true}, t.TempDir(), time.Now().Add(-24*time.Hour)
	at.Write(t, dir, "old.csv", "half\n")
	check(t, os.Chtimes(filepath.Join(dir, "old.csv"), yesterday, yesterday))
	at.Run(t, r, store.Sink)
	awaitOffers(t, store, 1)
	at.Write(t, dir, "new.csv", "half\n")
	givenBack := "back.abcdefghijklmnopqrst-abcde.postroom-wip"
	at.Write(t, dir, givenBack, "half\n")
	check(t, os.Rename(filepath.Join(dir, givenBack), filepath.Join(dir, "back.csv")))
	awaitOffers(t, store, 3)
	for i, from := range []string{dir, elsewhere} {
		at.Write(t, from, "rows.part", "whole\n")
		check(t, os.Rename(filepath.Join(from, "rows.part"), filepath.Join(dir, "rows.csv")))
		testkit.Eventually(t, "the renamed file", func() bool { return len(store.Received()) > i })
	}
	store.Holds(t, "whole\n", "whole\n")
}

func TestSettleDoesNotHurryXMLThatEndsEarly(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{Mask: "*", Settle: brief, Patience: never})
	store := &at.Store{PassThrough: true}
	at.Write(t, dir, "cut.xml", "<a><b>")
	at.Run(t, r, store.Sink)
	awaitOffers(t, store, 1)
	at.Write(t, dir, "rows.csv", "1,2\n")
	testkit.Eventually(t, "the rows", func() bool { return len(store.Received()) > 0 })
	store.Holds(t, "1,2\n")
}

func TestMarkers(t *testing.T) {
	t.Parallel()
	for marker, name := range map[string]string{".done": "a.csv.done", "*.done": "a.done"} {
		store := &at.Store{PassThrough: true}
		r, dir := newReceiver(t, folder.ReceiveSettings{Mask: "*", Marker: marker, Patience: brief})
		at.Write(t, dir, "a.csv", "<whole/>")
		leaves(t, r, store, "its marker "+name+" has not arrived")

		r.Settings.Patience = never
		at.Write(t, dir, "a.csv", "1,2\n")
		at.Write(t, dir, name, "")
		check(t, r.Drain(t.Context(), store.Sink))
		at.FolderHolds(t, dir, nil)

		// A marker that a crash left does not vouch for the next file.
		at.Write(t, dir, name, "")
		check(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-time.Hour)))
		at.Write(t, dir, "a.csv", "half\n")
		offers := store.Offers()
		at.Run(t, r, store.Sink)
		awaitOffers(t, store, offers+1)
		store.Holds(t, "1,2\n")
	}
}

func TestAReadOnlyFileStaysUntilItIsWritable(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{})
	store := &at.Store{}
	check(t, os.WriteFile(filepath.Join(dir, "a.xml"), []byte("<a/>"), 0o444))
	leaves(t, r, store, "read-only")
	store.Holds(t)
	check(t, os.Chmod(filepath.Join(dir, "a.xml"), 0o644))
	check(t, r.Drain(t.Context(), store.Sink))
	store.Holds(t, "<a/>")
}

func TestAnotherStoresClaimIsLeftToIt(t *testing.T) {
	t.Parallel()
	first, dir := newReceiver(t, folder.ReceiveSettings{Patience: brief})
	second, _ := newReceiver(t, first.Settings)
	first.Env.StoreID, second.Env.StoreID = "first", "second"
	at.Write(t, dir, "a.xml", "<a/>")
	own, other := &at.Store{AfterCommit: func(*adapter.Item) error { return os.ErrClosed }}, &at.Store{}
	leaves(t, first, own, os.ErrClosed.Error())
	leaves(t, second, other, "another store")
	own.AfterCommit = nil
	check(t, first.Drain(t.Context(), own.Sink))
	own.Holds(t, "<a/>")
	other.Holds(t)

	// A claim of the first release names no store.
	at.Write(t, dir, "b.xml.abcdefghijklmnopqrst-abcde.postroom-wip", "<b/>")
	check(t, second.Drain(t.Context(), other.Sink))
	other.Holds(t, "<b/>")
	at.FolderHolds(t, dir, nil)
}

func TestTwoStoresOnOneFolderShareTheFilesOut(t *testing.T) {
	t.Parallel()
	dir, stores := t.TempDir(), []*at.Store{{}, {}}
	var stops []func()
	for i, store := range stores {
		r, _ := newReceiver(t, folder.ReceiveSettings{Folder: dir, Poll: brief})
		r.Env.StoreID = fmt.Sprint(i)
		stops = append(stops, at.Run(t, r, store.Sink))
	}
	count := many(200)
	for i := range count {
		at.Write(t, dir, fmt.Sprint(i, ".xml"), "<a/>")
	}
	awaitEmpty(t, dir)
	for _, stop := range stops {
		stop()
	}
	if first, second := len(stores[0].Received()), len(stores[1].Received()); first+second != count {
		t.Errorf("of %d files, one store has %d and the other %d", count, first, second)
	}
}
