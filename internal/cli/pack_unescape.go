package cli

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const wordSize = 8

// plainBytes counts the bytes of a word that come before a quote or a backslash.
func plainBytes(word uint64) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	// Subtracting sets the high bit of the first byte that has become zero.
	quotes, backslashes := (word^ones*'"')-ones, (word^ones*'\\')-ones
	return bits.TrailingZeros64((quotes|backslashes)&^word&highBits) / 8
}

// commonPrefix counts the bytes at the start of a and b that are the same.
func commonPrefix(a, b []byte) (n int) {
	size := min(len(a), len(b))
	for a, b = a[:size:size], b[:size:size]; n+wordSize <= size; n += wordSize {
		if differs := binary.LittleEndian.Uint64(a[n:n+wordSize:n+wordSize]) ^ binary.LittleEndian.Uint64(b[n:n+wordSize:n+wordSize]); differs != 0 {
			return n + bits.TrailingZeros64(differs)/8
		}
	}
	for n < size && a[n] == b[n] {
		n++
	}
	return n
}

var jsonUnescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape decodes up to the closing quote, or as far as it can. dst must be as long as src.
func unescape(dst, src []byte) (written, read int, _ error) {
	for {
		written, read = copyUsual(dst, src, written, read)
		switch {
		case read < len(src) && src[read] == '"':
			return written, read + 1, nil
		case read+1 >= len(src):
			return written, read, errShortRecord
		case src[read] != '\\':
			dst[written] = src[read]
			written, read = written+1, read+1
		case jsonUnescapes[src[read+1]] != 0:
			dst[written] = jsonUnescapes[src[read+1]]
			written, read = written+1, read+2
		default:
			char, size, err := unicodeEscape(src[read:])
			if err != nil {
				return written, read, err
			}
			written, read = written+utf8.EncodeRune(dst[written:], char), read+size
		}
	}
}

// copyUsual is the fast path of unescape: whole words, and escapes of one letter.
// It calls nothing, which keeps its state in registers.
func copyUsual(dst, src []byte, written, read int) (int, int) {
	for read+wordSize < len(src) {
		from := (*[wordSize + 1]byte)(src[read : read+wordSize+1 : read+wordSize+1])
		to := (*[wordSize]byte)(dst[written : written+wordSize : written+wordSize])
		word := binary.LittleEndian.Uint64(from[:])
		binary.LittleEndian.PutUint64(to[:], word)
		n := plainBytes(word)
		if n >= wordSize {
			written, read = written+wordSize, read+wordSize
			continue
		}
		c := jsonUnescapes[from[n+1]]
		if from[n] != '\\' || c == 0 {
			return written + n, read + n
		}
		to[n] = c
		written, read = written+n+1, read+n+2
	}
	return written, read
}

// unicodeEscape reads \uXXXX, or two of them that make a surrogate pair.
func unicodeEscape(src []byte) (char rune, size int, err error) {
	const width = len(`\u0000`)
	unit := func(escape []byte) (rune, error) {
		if len(escape) < width {
			return 0, errShortRecord
		}
		n, err := strconv.ParseUint(string(escape[2:width]), 16, 16)
		if err != nil || string(escape[:2]) != `\u` {
			return 0, fmt.Errorf("the escape %q stands for no character", src[:width])
		}
		return rune(n), nil
	}
	if char, err = unit(src); err != nil || !utf16.IsSurrogate(char) {
		return char, width, err
	}
	low, err := unit(src[width:])
	if char = utf16.DecodeRune(char, low); err == nil && char == utf8.RuneError {
		err = fmt.Errorf("the escape %q stands for no character", src[:2*width])
	}
	return char, 2 * width, err
}
