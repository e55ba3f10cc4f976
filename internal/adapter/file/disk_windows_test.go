package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

// hold opens a file as a program does that lets others do only so much.
func hold(t *testing.T, path string, access, others uint32) (release func()) {
	t.Helper()
	handle, err := openSharing(path, access, others, 0)
	check(t, err)
	release = sync.OnceFunc(func() { _ = windows.CloseHandle(handle) })
	t.Cleanup(release)
	return release
}

func TestFullNames(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]string{
		`D:\in\a.xml`:             `\??\D:\in\a.xml`,
		`\\nas\drop\a.xml`:        `\??\UNC\nas\drop\a.xml`,
		`\\?\D:\in\a.xml`:         `\??\D:\in\a.xml`,
		`\\?\UNC\nas\drop\a.xml`:  `\??\UNC\nas\drop\a.xml`,
		`\\.\Volume{1a}\in\a.xml`: `\??\Volume{1a}\in\a.xml`,
	} {
		if got := fullName(`\??\`, path); got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

func TestAFolderWithHalfARootIsRefused(t *testing.T) {
	t.Parallel()
	for path, refused := range map[string]bool{`\in`: true, `/in`: true, `D:in`: true, `in\eu`: false, `D:/in`: false, `\\nas\drop`: false} {
		config := &ReceiveConfig{ReceiveSettings: folder.ReceiveSettings{Folder: path}}
		if problems := config.Prepare(at.Setup(`C:\app`)); len(problems) > 0 != refused {
			t.Errorf("%s gives %v", path, problems)
		}
	}
}

func TestNamesThatOnlyOtherSystemsMakeAreReceived(t *testing.T) {
	t.Parallel()
	deep := filepath.Join(t.TempDir(), strings.Repeat("d", 150), strings.Repeat("d", 150), "in ")
	r, dir := newReceiver(t, folder.ReceiveSettings{Folder: deep, Mask: "*"})
	for _, name := range []string{"a.", "a ", "con.xml"} {
		at.Write(t, exactly(dir), name, "<a/>")
	}
	store := &at.Store{}
	check(t, r.Drain(t.Context(), store.Sink))
	store.Holds(t, "<a/>", "<a/>", "<a/>")
	at.FolderHolds(t, dir, nil)
}

func TestReadingKeepsNobodyFromRenamingOrDeleting(t *testing.T) {
	t.Parallel()
	files := onDisk(t.TempDir())
	at.Write(t, files.path, "a.xml", "<a/>")
	content, err := files.Read("a.xml", 0, 4)
	check(t, err)
	defer content.Close()
	check(t, files.Rename("a.xml", "b.xml"))
	check(t, os.Remove(files.Path("b.xml")))
}

func TestOfRenamesAtOnceOnlyOneSucceeds(t *testing.T) {
	t.Parallel()
	files := onDisk(t.TempDir())
	at.Write(t, files.path, "a.xml", "<a/>")
	// This is a rename of another program, between its two steps.
	release := hold(t, files.Path("a.xml"), windows.DELETE, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE)
	if err := files.Rename("a.xml", "ours"); !errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		t.Fatalf("the rename returned %v", err)
	}
	release()
	var renames sync.WaitGroup
	var successes atomic.Int32
	for i := range 8 {
		renames.Go(func() {
			if files.Rename("a.xml", fmt.Sprint(i)) == nil {
				successes.Add(1)
			}
		})
	}
	if renames.Wait(); successes.Load() != 1 {
		t.Errorf("%d renames succeeded", successes.Load())
	}
}

func TestAFileThatIsHeldForAMomentIsWaitedFor(t *testing.T) {
	t.Parallel()
	files := onDisk(t.TempDir())
	for name, action := range map[string]func(name string) error{
		"rename":   func(name string) error { return files.RenameNew(name, "renamed") },
		"remove":   files.Remove,
		"truncate": func(name string) error { return files.Truncate(name, 0) },
		"read": func(name string) error {
			content, err := files.Read(name, 0, 1)
			if err == nil {
				content.Close()
			}
			return err
		},
		"append": func(name string) error {
			file, err := files.Append(t.Context(), name)
			if err == nil {
				file.Close()
			}
			return err
		},
	} {
		at.Write(t, files.path, name, "<a/>")
		time.AfterFunc(20*time.Millisecond, hold(t, files.Path(name), windows.GENERIC_READ, 0))
		if err := action(name); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFileThatStaysHeldIsReportedAndTakenLater(t *testing.T) {
	t.Parallel()
	for reason, how := range map[string][2]uint32{
		"open for writing":     {windows.GENERIC_WRITE, 0},
		"could not be removed": {windows.GENERIC_READ, windows.FILE_SHARE_READ},
	} {
		r, dir := newReceiver(t, folder.ReceiveSettings{Patience: brief})
		store := &at.Store{}
		at.Write(t, dir, "a.xml", "<a/>")
		release := hold(t, filepath.Join(dir, "a.xml"), how[0], how[1])
		leaves(t, r, store, reason)
		store.Holds(t)
		release()
		check(t, r.Drain(t.Context(), store.Sink))
		store.Holds(t, "<a/>")
	}
}

func TestAWriterThatOpensItsFileForEachRowIsNeverRefused(t *testing.T) {
	t.Parallel()
	r, dir := newReceiver(t, folder.ReceiveSettings{Mask: "*.csv", Marker: ".done", Poll: brief, Patience: never})
	store := &at.Store{PassThrough: true}
	at.Run(t, r, store.Sink)
	for range many(500) {
		appendTo(t, filepath.Join(dir, "rows.csv"), "1,2\n")
	}
	at.Write(t, dir, "rows.csv.done", "")
	awaitEmpty(t, dir)
	store.Holds(t, strings.Repeat("1,2\n", many(500)))
}

func TestOverwritingAFileThatIsBeingReadIsRetried(t *testing.T) {
	t.Parallel()
	sender, dir := newSender(t, "a.xml", folder.Overwrite)
	at.Write(t, dir, "a.xml", "<old/>")
	release, m := hold(t, filepath.Join(dir, "a.xml"), windows.GENERIC_READ, windows.FILE_SHARE_READ), at.Message("<new/>")
	results := sender.Send(t.Context(), []adapter.Outbound{m}, false)
	if at.Expect(t, results, adapter.Retry); !strings.Contains(results[0].Err.Error(), "open in another program") {
		t.Error(results[0].Err)
	}
	at.FolderHolds(t, dir, map[string]string{"a.xml": "<old/>"})
	release()
	deliver(t, sender, false, m)
	at.FolderHolds(t, dir, map[string]string{"a.xml": "<new/>"})
}

func TestStatKeepsAFilesIdentity(t *testing.T) {
	t.Parallel()
	files := onDisk(t.TempDir())
	at.Write(t, files.path, "a.xml", "<a/>")
	at.Write(t, files.path, "b.xml", "<b/>")
	before, err := files.Stat("a.xml")
	check(t, errors.Join(err, files.Rename("b.xml", "a.xml")))
	if after, err := files.Stat("a.xml"); err != nil || os.SameFile(before, after) {
		t.Errorf("a file passes for the one that it replaced (%v)", err)
	}
}
