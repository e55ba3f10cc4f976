package engine_test

import (
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/postroom-io/postroom/internal/testkit"
)

// The input is staged in one write, at the very end. That write fails while small ones work.
func TestAResumeOutlastsAFailedWrite(t *testing.T) {
	a := newApp(t, dropFolder)
	var specs []string
	noise, random := make([]byte, 1000), rand.NewChaCha8([32]byte{})
	for range 400 {
		_, _ = random.Read(noise)
		specs = append(specs, "1:EU:"+hex.EncodeToString(noise))
	}
	a.equal(1, a.pass(batch(specs...)).Suspended)

	a.configure(dropFolder + "send: {all: {filter: exists Region, state: stopped, file: {folder: out}}}")
	cmd := a.command("run")
	n := testkit.StartEngine(t, cmd)
	n.AwaitLog("engine started", 1)
	limitFiles := func(size uint64) {
		a.check(unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	limitFiles(300 << 10)
	a.postroom("resume", "--all")
	n.AwaitLog("cannot work", 1)
	limitFiles(unix.RLIM_INFINITY)
	a.eventually("it is published", func() bool { return a.status().SendPorts["all"].Queued == len(specs) })
}
