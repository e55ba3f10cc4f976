// Package wine runs the Windows build under Wine.
package wine

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

// prng stands in for the one system library that Go's runtime needs and Wine 8 lacks.
const prng = `#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG); /* RtlGenRandom */
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, (ULONG)size); }
`

// windows is a Wine prefix, with the binary at C:\postroom.exe.
type windows struct {
	*testing.T
	drive string
	env   []string
	// server is the log of Wine's own processes, and so of its services.
	server string
}

func run(t *testing.T, env []string, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

var forWindows = []string{"GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0"}

func boot(t *testing.T) windows {
	const compiler = "x86_64-w64-mingw32-gcc"
	for _, program := range []string{"wine", "wineserver", compiler} {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Missing(t, program)
		}
	}
	testkit.Binary(t) // so that this test runs again whenever the sources change
	dir := testkit.Folder(t, map[string]string{"prng.c": prng})
	w := windows{T: t, drive: filepath.Join(dir, "prefix", "drive_c"), server: filepath.Join(dir, "server.log"), env: []string{
		"WINEPREFIX=" + filepath.Join(dir, "prefix"), "WINEDEBUG=-all,+eventlog,+advapi", "LC_ALL=C.UTF-8",
		"TMPDIR=" + dir, "DISPLAY=", "WAYLAND_DISPLAY=",
		"WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=", // or it offers to download them
	}}
	if err := os.Mkdir(filepath.Join(dir, "prefix"), 0o700); err != nil {
		t.Fatal(err)
	}
	w.stopAtEnd()
	// Wine's processes outlive the command, so they get a file and not a pipe.
	// Services do not start in the session that made the prefix, and by default have only ten seconds to.
	run(t, w.env, "sh", "-c", `{
		wine reg add 'HKLM\System\CurrentControlSet\Control' /v ServicesPipeTimeout /d 120000 /f &&
		wineserver -k && wineserver -w && wineserver -p && wine wineboot
	} >"$0" 2>&1 || { cat "$0"; exit 1; }`, w.server)
	run(t, nil, compiler, "-shared", "-o", filepath.Join(w.drive, "windows", "system32", "bcryptprimitives.dll"), filepath.Join(dir, "prng.c"), "-ladvapi32")
	run(t, forWindows, "go", "build", "-ldflags=-s -w", "-o", filepath.Join(w.drive, "postroom.exe"), "../../cmd/postroom")
	return w
}

// stopAtEnd ends Wine's processes with the test, even one that times out or is
// interrupted, and so has no cleanup: its end of the pipe closes either way.
func (w windows) stopAtEnd() {
	stopper := exec.Command("sh", "-c", "trap '' INT TERM HUP; read _; wineserver -k; wineserver -w")
	stopper.Env = append(os.Environ(), w.env...)
	pipe, err := stopper.StdinPipe()
	if err == nil {
		err = stopper.Start()
	}
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() {
		if err := errors.Join(pipe.Close(), stopper.Wait()); err != nil {
			w.Errorf("stopping Wine: %v", err)
		}
	})
}

// run returns what a program prints, which must end with that status.
func (w windows) run(status int, args ...string) string {
	w.Helper()
	output, err := os.CreateTemp(w.TempDir(), "output")
	if err != nil {
		w.Fatal(err)
	}
	defer output.Close()
	cmd := exec.Command("wine", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.drive, append(append(os.Environ(), w.env...), "WINEDEBUG=-all"), output, output
	err = cmd.Run()
	text, _ := os.ReadFile(output.Name())
	if cmd.ProcessState.ExitCode() != status {
		w.Fatalf("%q: %v, want status %d\n%s", args, err, status, text)
	}
	return string(text)
}

func (w windows) says(want string, status int, args ...string) {
	w.Helper()
	if got := w.run(status, append([]string{`C:\postroom.exe`}, args...)...); !strings.Contains(got, want) {
		w.Fatalf("%q does not say %q:\n%s", args, want, got)
	}
}

func (w windows) count(pattern string) int {
	files, _ := filepath.Glob(filepath.Join(w.drive, pattern))
	return len(files)
}
