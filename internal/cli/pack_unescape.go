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

var jsonUnescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape decodes up to the closing quote. dst must be as long as src.
func unescape(dst, src []byte) (written, read int, _ error) {
	for {
		for read+wordSize <= len(src) {
			word := binary.LittleEndian.Uint64(src[read : read+wordSize])
			binary.LittleEndian.PutUint64(dst[written:written+wordSize], word)
			if n := plainBytes(word); n < wordSize {
				written, read = written+n, read+n
				break
			}
			written, read = written+wordSize, read+wordSize
		}
		switch {
		case read < len(src) && src[read] == '"':
			return written, read + 1, nil
		case read+1 >= len(src):
			return 0, 0, errShortRecord
		case src[read] != '\\':
			dst[written] = src[read]
			written, read = written+1, read+1
		case jsonUnescapes[src[read+1]] != 0:
			dst[written] = jsonUnescapes[src[read+1]]
			written, read = written+1, read+2
		default:
			char, size, err := unicodeEscape(src[read:])
			if err != nil {
				return 0, 0, err
			}
			written, read = written+utf8.EncodeRune(dst[written:], char), read+size
		}
	}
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
