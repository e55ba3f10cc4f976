//go:build linux

package durability

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/postroom-io/postroom/internal/testkit"
)

// volume is a file system that a test has mounted for itself.
type volume struct {
	t    *testing.T
	path string
	// source is what mount needs besides the path.
	source []string
}

func mountVolume(t *testing.T, source ...string) *volume {
	v := &volume{t, t.TempDir(), source}
	if output, err := exec.Command("mount", append(source, v.path)...).CombinedOutput(); err != nil {
		t.Logf("mount: %v: %s", err, output)
		testkit.Missing(t, "the right to mount a file system")
	}
	t.Cleanup(func() { _ = unix.Unmount(v.path, unix.MNT_DETACH) }) // TempDir reports a failure
	return v
}

// smallVolume is quick to fill.
func smallVolume(t *testing.T) *volume {
	return mountVolume(t, "-t", "tmpfs", "-o", "size=128m", "tmpfs")
}

func (v *volume) resize(size string) { run(v.t, "mount", "-o", "remount,size="+size, v.path) }

// fill takes all the free space, until it is given back.
func (v *volume) fill() (free func()) {
	ballast, err := os.Create(filepath.Join(v.path, "ballast"))
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		v.t.Fatal(err)
	}
	return func() {
		if err := errors.Join(ballast.Close(), os.Remove(ballast.Name())); err != nil {
			v.t.Fatal(err)
		}
	}
}

// diskVolume is ext4 in a file. Its options keep it from saving anything soon
// unless it is asked to.
func diskVolume(t *testing.T) *volume {
	if _, err := exec.LookPath("mkfs.ext4"); err != nil {
		testkit.Missing(t, "mkfs.ext4")
	}
	image := filepath.Join(t.TempDir(), "image")
	run(t, "mkfs.ext4", "-q", "-b", "4096", "-J", "size=32", "-E", "lazy_journal_init", image, "1G")
	return mountVolume(t, "-o", "loop,commit=600,noauto_da_alloc,noinit_itable", image)
}

// cutPower drops all that has not reached the volume's disk, and mounts it
// again. Nothing may have a file open on it.
func (v *volume) cutPower() {
	const ext4Shutdown, withoutFlushing = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN and EXT4_GOING_FLAGS_NOLOGFLUSH
	root, err := unix.Open(v.path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		v.t.Fatal(err)
	}
	// On a folder that is not our mount, this would stop the machine's own file system.
	var own, parent unix.Stat_t
	if err = errors.Join(unix.Fstat(root, &own), unix.Fstatat(root, "..", &parent, 0)); err == nil && own.Dev == parent.Dev {
		err = errors.New(v.path + " is not mounted")
	}
	if err == nil {
		err = unix.IoctlSetPointerInt(root, ext4Shutdown, withoutFlushing)
	}
	if err = errors.Join(err, unix.Close(root)); err != nil {
		v.t.Fatal(err)
	}
	// A process that another test is starting holds our descriptors until it has been loaded.
	syscall.ForkLock.Lock()
	err = unix.Unmount(v.path, 0)
	syscall.ForkLock.Unlock()
	if err != nil {
		v.t.Fatal(err)
	}
	run(v.t, "mount", append(v.source, v.path)...)
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}
