package spool

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"
)

func TestBudgetedBuffersCountAllThatTheyHold(t *testing.T) {
	for _, c := range []struct {
		name                   string
		memoryLimit, diskLimit int64
		writes                 []int
		inMemory, onDisk       int64
		err                    error
	}{
		{"small", 100, 0, []int{10, 0, 5, 5}, 32, 0, nil},
		{"at the memory limit", 128, 0, []int{100, 28}, 128, 0, nil},
		{"past the memory limit", 100, 200, []int{60, 60, 1}, 0, 121, nil},
		{"no memory", 0, 200, []int{1}, 0, 1, nil},
		{"too large for memory", 8 * memorySize, 8 * memorySize, []int{memorySize - 1, 1, 1}, 0, memorySize + 1, nil},
		{"past both limits", 100, 150, []int{60, 60, 31}, 0, 120, ErrOverBudget},
		{"no room to move", 100, 50, []int{60, 60}, 64, 0, ErrOverBudget},
	} {
		t.Run(c.name, func(t *testing.T) {
			var memory, disk Budget
			b := NewBudgeted(t.TempDir(), Quota{&memory, c.memoryLimit}, Quota{&disk, c.diskLimit})
			var want []byte
			var err error
			random := rand.NewChaCha8([32]byte{})
			for _, size := range c.writes {
				piece := make([]byte, size)
				_, _ = random.Read(piece) // it never fails
				_, err = b.Write(piece)
				want = append(want, piece...)
			}
			if !errors.Is(err, c.err) || memory.Used() != c.inMemory || disk.Used() != c.onDisk {
				t.Errorf("got %v, with %d bytes in memory and %d on disk", err, memory.Used(), disk.Used())
			}
			if got, readErr := io.ReadAll(io.NewSectionReader(b, 0, b.Size())); err == nil && (readErr != nil || !bytes.Equal(got, want)) {
				t.Errorf("the contents differ, or %v", readErr)
			}
			if err := errors.Join(b.Close(), b.Close()); err != nil || memory.Used() != 0 || disk.Used() != 0 {
				t.Errorf("Close gave %v, and left %d bytes in memory and %d on disk", err, memory.Used(), disk.Used())
			}
		})
	}
}

func TestAFailedFileGivesItsBudgetBack(t *testing.T) {
	var memory, disk Budget
	b := NewBudgeted(filepath.Join(t.TempDir(), "missing"), Quota{&memory, 0}, Quota{&disk, 10})
	_, err := b.Write([]byte("a"))
	if b.Close(); err == nil || disk.Used() != 0 {
		t.Errorf("got %v, with %d bytes counted", err, disk.Used())
	}
}
