// Package testkit gives tests the real things that they run against: the
// built binary and real servers. Only tests and bench/ import it.
package testkit

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Binary returns the path of a postroom binary built from this source tree.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatalf("building postroom: %v\n%s", err, path)
	}
	return path
}

// withRaceDetector is set where the tests have it. The binary then has it too.
var withRaceDetector = func() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}()

// build installs into the module's ignored bin folder, where the go command
// skips the link if the binary is up to date. On failure it returns the output.
var build = sync.OnceValues(func() (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").CombinedOutput()
	if err != nil {
		return string(root), err
	}
	module := strings.TrimSpace(string(root))
	// The go command reuses a test's result until a file or folder that the test opened changes.
	for _, sources := range []string{"cmd", "internal"} {
		if err := filepath.WalkDir(filepath.Join(module, sources), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	folder := filepath.Join(module, "bin", "test")
	if withRaceDetector {
		folder += "-race"
	}
	install := exec.Command("go", "install", fmt.Sprint("-race=", withRaceDetector), "github.com/postroom-io/postroom/cmd/postroom")
	install.Env = append(os.Environ(), "GOBIN="+folder)
	if output, err := install.CombinedOutput(); err != nil {
		return string(output), err
	}
	if runtime.GOOS == "windows" {
		return filepath.Join(folder, "postroom.exe"), nil
	}
	return filepath.Join(folder, "postroom"), nil
})

// Missing skips a test that needs a program or a right which it lacks. In CI it
// fails the test instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not available, and this test may not skip in CI", what)
	}
	t.Skipf("%s is not available", what)
}
