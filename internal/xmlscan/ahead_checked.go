//go:build purego

package xmlscan

// ahead gives the bytes from buf[i]. It panics where its unchecked twin would
// read outside buf.
func ahead(buf []byte, i int) *[40]byte { return (*[40]byte)(buf[i:]) }
