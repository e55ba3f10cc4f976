package testkit

import (
	"fmt"
	"runtime"
	"strings"
)

// Allocated returns the bytes that the process allocates while work runs. The
// test must not run in parallel with others.
func Allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// Numbered repeats a format that takes one number, from 0.
func Numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
