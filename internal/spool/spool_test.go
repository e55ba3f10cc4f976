package spool

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestContentsSurviveTheMoveToAFile(t *testing.T) {
	for _, sizes := range [][]int{{10, 20}, {10, memorySize - 10}, {10, memorySize, 7}, {10, 2 * memorySize, 5}, {memorySize - 1, memorySize - 2, memorySize - 3, 9}} {
		dir := t.TempDir()
		b := New(dir)
		var want []byte
		for _, size := range sizes {
			piece := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(piece) // it never fails
			if _, err := b.Write(piece); err != nil {
				t.Fatal(err)
			}
			want = append(want, piece...)
		}
		for _, offset := range []int{2, len(want) - 3} {
			if err := b.Patch([]byte("new"), int64(offset)); err != nil {
				t.Fatal(err)
			}
			copy(want[offset:], "new")
		}
		var got bytes.Buffer
		if _, err := got.ReadFrom(iotest.HalfReader(b.Reader())); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%v: the contents differ, or %v", sizes, err)
		}
		if _, inMemory := b.Bytes(); inMemory != (len(want) <= memorySize) {
			t.Errorf("%v: in memory is %v", sizes, inMemory)
		}
		err := b.Close()
		if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("%v: Close gave %v and left %v", sizes, err, left)
		}
	}
}

func TestNoRoomIsExplained(t *testing.T) {
	b := New(filepath.Join(t.TempDir(), "missing"))
	defer b.Close()
	if _, err := b.Write(make([]byte, memorySize+1)); err == nil || !strings.Contains(err.Error(), "another temporary folder") {
		t.Errorf("got %v", err)
	}
}

func TestAWriteThatFailsInTheBackgroundIsNeverForgotten(t *testing.T) {
	b := New(t.TempDir())
	defer b.Close()
	full := make([]byte, memorySize)
	if _, err := b.Write(make([]byte, memorySize+1)); err != nil {
		t.Fatal(err)
	}
	writable := b.file
	defer writable.Close()
	readOnly := filepath.Join(t.TempDir(), "read-only")
	err := os.WriteFile(readOnly, full, 0o600)
	if err == nil {
		b.file, err = os.Open(readOnly)
	}
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, err := b.Write(full); err != nil {
			t.Fatal(err)
		}
	}
	_, readErr := b.ReadAt(make([]byte, 1), 0)
	_, writeErr := b.Write(full)
	if patchErr := b.Patch([]byte{1}, 0); readErr == nil || writeErr == nil || patchErr == nil {
		t.Errorf("reading gave %v, writing %v and patching %v", readErr, writeErr, patchErr)
	}
}
