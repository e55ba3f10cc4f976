//go:build !purego

package xmlscan

import (
	"bytes"

	"golang.org/x/sys/cpu"
)

// lanes holds the kernel's constants, which classify_amd64.s names in the same
// order. First come two sets, in which each byte stands at its low four bits, so
// those must differ. Then come single bytes, repeated to fill a register.
var lanes = func() (table [18][32]byte) {
	sets := []string{textStopBytes, valueStopBytes}
	for i, set := range sets {
		table[i][0], table[i][16] = 1, 1 // or a zero byte would find itself
		for _, c := range []byte(set) {
			table[i][c%16], table[i][16+c%16] = c, c
		}
	}
	for i, c := range []byte("\r\n\x1F\x20\x01\x8F\x9F\xBF\xC1\xDF\xE0\xED\xEF\xF0\xF4\x00") {
		table[len(sets)+i] = [32]byte(bytes.Repeat([]byte{c}, 32))
	}
	return table
}()

//go:noescape
func classifyAVX2(buf *byte, from, to int, maps *bitmaps, lanes *[18][32]byte) (suspect, cr bool)

func classify(buf []byte, from, to int, maps *bitmaps) (found findings) {
	if !cpu.X86.HasAVX2 {
		return classifyPortable(buf, from, to, maps)
	}
	_, _ = buf[from-3:to], maps.solid[:to/8] // the kernel checks no bounds
	suspect, cr := classifyAVX2(&buf[0], from, to, maps, &lanes)
	if suspect {
		found |= foundSuspect
	}
	if cr {
		found |= foundCR
	}
	return found
}
