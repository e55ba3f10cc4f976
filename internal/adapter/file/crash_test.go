package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

// faulty asks before each operation whether it may go ahead.
type faulty struct {
	folder.FS
	before func(operation string) error
}

func (f faulty) do(operation string, action func() error) error {
	if err := f.before(operation); err != nil {
		return err
	}
	return action()
}

func (f faulty) Stat(name string) (info fs.FileInfo, err error) {
	err = f.do("stat", func() error { info, err = f.FS.Stat(name); return err })
	return info, err
}

func (f faulty) Read(name string, offset, length int64) (content folder.Content, err error) {
	err = f.do("read", func() error { content, err = f.FS.Read(name, offset, length); return err })
	return content, err
}

func (f faulty) Create(name string) (file folder.File, err error) {
	err = f.do("create", func() error { file, err = f.FS.Create(name); return err })
	return faultyFile{file, f}, err
}

func (f faulty) Append(ctx context.Context, name string) (file folder.File, err error) {
	err = f.do("append", func() error { file, err = f.FS.Append(ctx, name); return err })
	return faultyFile{file, f}, err
}

func (f faulty) Truncate(name string, size int64) error {
	return f.do("truncate", func() error { return f.FS.Truncate(name, size) })
}

func (f faulty) Rename(from, to string) error {
	return f.do("rename", func() error { return cmp.Or(f.FS.Rename(from, to), f.before("renamed")) })
}

func (f faulty) RenameNew(from, to string) error {
	return f.do("rename", func() error { return cmp.Or(f.FS.RenameNew(from, to), f.before("renamed")) })
}

func (f faulty) Remove(name string) error {
	return f.do("remove", func() error { return f.FS.Remove(name) })
}

func (f faulty) Sync() error { return f.do("sync", f.FS.Sync) }

func (f faulty) BeginBulk() func() error {
	finish := f.FS.BeginBulk()
	if finish == nil {
		return nil
	}
	return func() error { return cmp.Or(finish(), f.before("sync file")) }
}

type faultyFile struct {
	folder.File
	fs faulty
}

// Write gets halfway before it fails.
func (f faultyFile) Write(p []byte) (int, error) {
	if err := f.fs.before("write"); err != nil {
		n, _ := f.File.Write(p[:len(p)/2])
		return n, err
	}
	return f.File.Write(p)
}

func (f faultyFile) Sync() error { return f.fs.do("sync file", f.File.Sync) }

// fuse fails the nth operation. If it is fatal it fails all later ones too,
// which leaves the folder as a crash at that point would.
type fuse struct {
	n     int64
	fatal bool
	count atomic.Int64
	blow  func()
}

func (f *fuse) before(string) error {
	if count := f.count.Add(1); count == f.n || count > f.n && f.fatal {
		f.blow()
		return errors.New("injected fault")
	}
	return nil
}

// atEveryStep raises n until the scenario finishes without reaching it.
func atEveryStep(t *testing.T, scenario func(*testing.T, *fuse)) {
	for _, fatal := range []bool{true, false} {
		for n, reached := int64(1), true; reached && !t.Failed(); n++ {
			f := &fuse{n: n, fatal: fatal, blow: func() {}}
			t.Run(fmt.Sprintf("step %d fatal %v", n, fatal), func(t *testing.T) { scenario(t, f) })
			reached = f.count.Load() >= n
		}
	}
}

func TestAFaultAtAnyStepOfReceivingPublishesOnce(t *testing.T) {
	t.Parallel()
	atEveryStep(t, func(t *testing.T, f *fuse) {
		r, dir := newReceiver(t, folder.ReceiveSettings{})
		at.Write(t, dir, "a.xml", "<a/>")
		step := func(*adapter.Item) error { return f.before("store") }
		store := &at.Store{BeforeCommit: step, AfterCommit: step}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.blow, r.FS = cancel, faulty{r.FS, f.before}
		_ = r.Drain(ctx, store.Sink)

		store.BeforeCommit, store.AfterCommit, r.FS = nil, nil, onDisk(dir)
		check(t, r.Drain(t.Context(), store.Sink))
		store.Holds(t, "<a/>")
		at.FolderHolds(t, dir, nil)
	})
}

func TestAFaultAtAnyStepOfSendingLeavesOneWholeCopy(t *testing.T) {
	t.Parallel()
	const a, b = "<first/>", "<second/>"
	for _, c := range []struct {
		name string
		mode folder.Mode
		want []string
	}{
		{"%MessageID%.xml", folder.CreateNew, []string{a, b}},
		{"%Region%.xml", folder.CreateNew, []string{a, b}},
		{"%Region%-%datetime_bts2000%.xml", folder.CreateNew, []string{a, b}},
		{"latest.xml", folder.Overwrite, []string{b}},
		{"all.xml", folder.Append, []string{a + b}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			atEveryStep(t, func(t *testing.T, f *fuse) {
				config := sendConfig(t, c.name, c.mode)
				batch := []adapter.Outbound{at.Message(a, at.Region.With("EU")), at.Message(b, at.Region.With("US"))}
				senderOn(t, config, faulty{onDisk(config.Folder), f.before}).Send(t.Context(), batch, true)
				for name, content := range at.Files(t, config.Folder) {
					if !strings.HasPrefix(name, ".") && content != a && content != b && c.mode != folder.Append {
						t.Fatalf("%s is partial: %q", name, content)
					}
				}

				// The engine died before it could settle, and repeats the batch.
				next := senderOn(t, config, onDisk(config.Folder))
				deliver(t, next, true, batch...)
				next.(adapter.Tidier).Tidy(t.Context())
				if files := at.Files(t, config.Folder); !slices.Equal(slices.Sorted(maps.Values(files)), c.want) {
					t.Fatalf("the folder holds %q", files)
				}
			})
		})
	}
}

func TestAFaultNeverMakesATwinPassForARepeat(t *testing.T) {
	t.Parallel()
	atEveryStep(t, func(t *testing.T, f *fuse) {
		config := sendConfig(t, "a.xml", folder.CreateNew)
		first, twin := at.Message("<a/>"), at.Message("<a/>")
		results := senderOn(t, config, faulty{onDisk(config.Folder), f.before}).Send(t.Context(), []adapter.Outbound{first}, false)
		_, placed := at.Files(t, config.Folder)["a.xml"]
		if results[0].Status == adapter.Done && !placed {
			t.Fatal("a message that is not there was reported as done")
		}
		// Whichever comes first, one file can only ever stand for one of the two.
		want := []adapter.Status{adapter.Done, adapter.Retry}
		if placed {
			slices.Reverse(want)
		}
		at.Expect(t, senderOn(t, config, onDisk(config.Folder)).Send(t.Context(), []adapter.Outbound{twin, first}, false), want...)
	})
}

func TestTidySparesAnUndoRecordThatAnotherPortIsWriting(t *testing.T) {
	t.Parallel()
	config := sendConfig(t, "all.xml", folder.Append)
	other := senderOn(t, config, onDisk(config.Folder)).(adapter.Tidier)
	var once sync.Once
	deliver(t, senderOn(t, config, faulty{onDisk(config.Folder), func(operation string) error {
		if operation == "write" { // the first is the undo record's
			once.Do(func() { other.Tidy(t.Context()) })
		}
		return nil
	}}), false, at.Message("<a/>"))
	at.FolderHolds(t, config.Folder, map[string]string{"all.xml": "<a/>"})
}

// Killing a process cannot show a missing sync, so the order is checked instead.
func TestSyncsComeBeforePromises(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var steps []string
	record := func(operation string) error {
		mu.Lock()
		defer mu.Unlock()
		if !slices.Contains([]string{"stat", "read", "create", "renamed"}, operation) {
			steps = slices.Compact(append(steps, operation))
		}
		return nil
	}
	expect := func(want string) {
		t.Helper()
		if got := strings.Join(steps, ", "); !strings.HasSuffix(got, want) {
			t.Errorf("the steps were %q, want them to end with %q", got, want)
		}
		steps = nil
	}

	r, dir := newReceiver(t, folder.ReceiveSettings{})
	r.FS = faulty{r.FS, record}
	at.Write(t, dir, "a.xml", "<a/>")
	check(t, r.Drain(t.Context(), (&at.Store{BeforeCommit: func(*adapter.Item) error { return record("commit") }}).Sink))
	expect("rename, sync, commit, remove")

	for _, count := range []int{1, 40} {
		config := sendConfig(t, "", "")
		deliver(t, senderOn(t, config, faulty{onDisk(config.Folder), record}), false, messages(count)...)
		expect("sync file, rename, sync")
	}

	named := sendConfig(t, "%Region%.xml", "")
	senderOn(t, named, faulty{onDisk(named.Folder), record}).Send(t.Context(), messages(1), false)
	expect("write, sync file, write, sync file, sync, rename, sync") // the body, and then its note

	config := sendConfig(t, "all.xml", folder.Append)
	senderOn(t, config, faulty{onDisk(config.Folder), record}).Send(t.Context(), messages(1), false)
	// The undo record, the note, and the message.
	expect("append, write, sync file, sync, write, sync file, sync, write, sync file, remove, sync")
}
