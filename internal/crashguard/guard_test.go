package crashguard

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

const innocent, fatal Key = 1, 2

// TestMain is also a process that runs two pieces of work at once. The second ends it.
func TestMain(m *testing.M) {
	death, folder, isChild := strings.Cut(os.Getenv("CRASHGUARD_CHILD"), " ")
	if !isChild {
		os.Exit(m.Run())
	}
	g, err := Open(folder, "table-")
	if err != nil {
		panic(err)
	}
	started := make(chan struct{})
	first := g.marks.Load() == 0
	go func() {
		if err := g.Run(innocent, func() error {
			if close(started); first {
				select {}
			}
			return nil
		}); err != nil {
			panic("the innocent was refused")
		}
	}()
	<-started
	fmt.Print(g.Run(fatal, func() error { return die(g, death) }))
	os.Exit(0)
}

func die(g *Guard, how string) error {
	switch how {
	case "fault":
		go panic("a fault")
		time.Sleep(time.Minute)
	case "swell":
		memory := make([]byte, 2*swelling)
		for slot := range slots {
			for e := g.table.get(slot); e.key == fatal && e.state == alone; e = g.table.get(slot) {
				time.Sleep(time.Millisecond)
			}
		}
		runtime.KeepAlive(memory)
	}
	self, _ := os.FindProcess(os.Getpid())
	err := self.Kill()
	time.Sleep(time.Minute)
	return err
}

func TestOnlyWorkThatKillsIsConvicted(t *testing.T) {
	for _, c := range []struct {
		death, cause string
		deaths       int
	}{{"fault", "panic: a fault", 2}, {"swell", "its memory grew", 2}, {"kill", "nothing else in progress", 1 + mostUnexplained}} {
		t.Run(c.death, func(t *testing.T) {
			folder := t.TempDir()
			run := func() (string, error) {
				child := exec.Command(os.Args[0])
				child.Env = append(os.Environ(), "CRASHGUARD_CHILD="+c.death+" "+folder)
				output, err := child.CombinedOutput()
				if strings.Contains(string(output), "innocent") {
					t.Fatalf("%s", output)
				}
				return string(output), err
			}
			for life := range c.deaths {
				if output, err := run(); err == nil {
					t.Fatalf("life %d ended well: %s", life+1, output)
				}
			}
			if output, err := run(); err != nil || !strings.Contains(output, c.cause) {
				t.Fatalf("after %d deaths: %v, %s", c.deaths, err, output)
			}
			if output, err := run(); err != nil {
				t.Fatalf("an unclean stop pardoned it: %v, %s", err, output)
			}
			g, err := Open(folder, "table-")
			if err != nil || g.Close() != nil {
				t.Fatal(err)
			}
			if _, err := run(); err == nil {
				t.Error("it was not tried again after a clean stop")
			}
		})
	}
}

func openWithSuspect(t *testing.T, folder string) *Guard {
	t.Helper()
	left := make([]byte, tableSize)
	left[0], left[8] = byte(fatal), byte(running)
	if err := os.WriteFile(filepath.Join(folder, "table-1"), left, 0o600); err != nil {
		t.Fatal(err)
	}
	g, err := Open(folder, "table-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { g.Close() })
	return g
}

func TestOnlyFinishingClearsASuspect(t *testing.T) {
	g := openWithSuspect(t, t.TempDir())
	for _, c := range []struct {
		result error
		marks  int32
	}{{ErrUnfinished, 1}, {nil, 0}} {
		if err := g.Run(fatal, func() error { return c.result }); !errors.Is(err, c.result) || g.marks.Load() != c.marks {
			t.Errorf("after %v: %v, with %d marks", c.result, err, g.marks.Load())
		}
	}
}

func TestASecondProcessAndADamagedFileDoNoHarm(t *testing.T) {
	folder := t.TempDir()
	first := openWithSuspect(t, folder)
	second, err := Open(folder, "table-")
	if err != nil || second.marks.Load() != 0 {
		t.Fatalf("the second took the first's table: %v", err)
	}
	defer second.Close()
	_ = os.Truncate(first.table.file.Name(), 0) // Windows refuses
	if err := first.Run(innocent, func() error { return nil }); err != nil {
		t.Error(err)
	}
}
