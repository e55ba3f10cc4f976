//go:build !purego

package xmlscan

import "golang.org/x/sys/cpu"

// lanes holds each byte that the kernel compares with, repeated to fill a
// register. classify_amd64.s names them in the same order.
var lanes = func() (table [23][32]byte) {
	for i, c := range []byte("<&]\"'\r\n\t\x1F\x20\x01\x8F\x9F\xBF\xC1\xDF\xE0\xED\xEF\xF0\xF4\x00>") {
		for j := range table[i] {
			table[i][j] = c
		}
	}
	return table
}()

//go:noescape
func classifyAVX2(buf *byte, from, to int, maps *bitmaps, lanes *[23][32]byte) (suspect, cr bool)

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
