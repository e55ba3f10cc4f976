//go:build !amd64 || purego

package xmlscan

func classify(buf []byte, from, to int, maps *bitmaps) findings {
	return classifyPortable(buf, from, to, maps)
}
