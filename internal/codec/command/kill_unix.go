//go:build unix

package command

import (
	"os/exec"
	"syscall"
)

// killWithChildren has the end of the command's context kill all that it has started.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
