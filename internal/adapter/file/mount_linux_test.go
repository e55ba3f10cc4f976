package file

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestAShareThatGoesTakesNoDelivery(t *testing.T) {
	t.Parallel()
	for _, inside := range []string{"", "inbox", "erp/inbox"} {
		server, point, env := t.TempDir(), t.TempDir(), at.Env(t)
		env.StateDir = t.TempDir()
		mount := func() {
			if err := unix.Mount(server, point, "", unix.MS_BIND, ""); err != nil {
				testkit.Missing(t, "the right to mount a file system")
			}
		}
		unmount := func() { _ = unix.Unmount(point, unix.MNT_DETACH) } // the next step shows a failure
		t.Cleanup(unmount)
		config := sendConfig(t, "", "")
		config.Folder = filepath.Join(point, inside)
		start := func() disk { return newDisk(config.Folder, config.application, env) }
		send := func(sender adapter.Sender, want adapter.Status) {
			t.Helper()
			at.Expect(t, sender.Send(t.Context(), messages(1), false), want)
		}

		mount()
		running := senderOn(t, config, start())
		send(running, adapter.Done)
		unmount()
		restarted := senderOn(t, config, start())
		send(running, adapter.Retry)
		send(restarted, adapter.Retry)
		at.FolderHolds(t, point, nil)
		mount()
		send(restarted, adapter.Done)
		if files := at.Files(t, filepath.Join(server, inside)); len(files) != 2 {
			t.Errorf("the share has %d files", len(files))
		}

		send(senderOn(t, config, faulty{start(), func(operation string) error {
			if operation == "create" {
				unmount()
			}
			return nil
		}}), adapter.Retry)

		check(t, os.Remove(start().record)) // the share has gone for good
		send(running, adapter.Done)
	}
}

func TestNoFolderIsMadeBeneathWhatMayBeAMountPoint(t *testing.T) {
	root := testkit.Folder(t, map[string]string{"app/postroom.yaml": "", "data/other": ""})
	for _, name := range []string{"app/mnt", "app/out", "mnt"} {
		check(t, os.Mkdir(filepath.Join(root, name), 0o777))
	}
	t.Setenv("TMPDIR", filepath.Join(root, "tmp"))
	for path, made := range map[string]bool{
		"app/new/erp/inbox": true, "app/out/erp": true, "data/erp/inbox": true,
		"app/mnt/erp/inbox": false, "mnt/inbox": false,
	} {
		err := newDisk(filepath.Join(root, path), filepath.Join(root, "app"), adapter.Env{}).Reach()
		if _, missing := os.Stat(filepath.Join(root, path)); (err == nil) != made || (missing == nil) != made {
			t.Errorf("%s gives %v", path, err)
		}
	}
}

func TestAShareThatIsListedMustBeMounted(t *testing.T) {
	t.Parallel()
	point := filepath.Join(t.TempDir(), "my share")
	check(t, os.Mkdir(point, 0o777))
	table := fmt.Sprintf("/dev/a / ext4 defaults\n/dev/b none swap sw\n# //old %[1]s cifs\n//new\t%[1]s/ cifs noauto\n//c %[1]s2 cifs\n", strings.ReplaceAll(point, " ", `\040`))
	files := newDisk(point, t.TempDir(), adapter.Env{})
	if files.listed = listedAbove(point, table); !slices.Equal(files.listed, []string{point}) {
		t.Fatalf("the mount points are %q", files.listed)
	}
	if err := files.Reach(); !strings.Contains(fmt.Sprint(err), "not mounted") {
		t.Errorf("Reach returned %v", err)
	}
}

func TestSyncfsIsTrustedFromLinux58(t *testing.T) {
	t.Parallel()
	for release, want := range map[string]bool{"4.18.0-553.el8": false, "5.7.19": false, "5.8.0": true, "5.15.0-generic": true, "6.1": true, "": false} {
		if hasSoundSyncfs(release) != want {
			t.Errorf("%q gives %v", release, !want)
		}
	}
}
