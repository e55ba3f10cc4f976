//go:build !purego

package xmlscan

import "unsafe"

// ahead gives the bytes from buf[i] with no bounds check, which would cost a
// quarter of the scan. It is safe on the window and its bitmaps for any index
// up to the window's end, as reserve leaves room for more than that behind it.
// The purego build checks that, and is the one to fuzz.
func ahead(buf []byte, i int) *[40]byte {
	return (*[40]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(buf)), i))
}
