package xmlscan

import (
	"unicode/utf8"
	"unique"
)

// Namespaces that XML itself reserves.
const (
	XMLNamespace   = "http://www.w3.org/XML/1998/namespace"
	xmlnsNamespace = "http://www.w3.org/2000/xmlns/"
)

// Name is a namespace and a local name. It is one word, interned for the whole
// process, so == and map look-ups cost what they do for a pointer.
type Name struct{ handle unique.Handle[nameParts] }

// nameParts holds the namespace by its handle, so that all the names in one share its text.
type nameParts struct {
	space unique.Handle[string]
	local string
}

// NewName interns a name. Call it at load time, not once per token.
func NewName(space, local string) Name { return nameIn(unique.Make(space), local) }

func nameIn(space unique.Handle[string], local string) Name {
	return Name{unique.Make(nameParts{space, local})}
}

// Space is the namespace, or "".
func (n Name) Space() string { return n.handle.Value().space.Value() }

// Local is the name without its prefix.
func (n Name) Local() string { return n.handle.Value().local }

// String returns namespace#local, or the bare local name.
func (n Name) String() string {
	if n.Space() == "" {
		return n.Local()
	}
	return n.Space() + "#" + n.Local()
}

// IsNCName reports whether text is a name without a colon.
func IsNCName(text string) bool {
	for i, r := range text {
		if r == ':' || !isNameChar(r) || i == 0 && !isNameStart(r) {
			return false
		}
	}
	return text != "" && utf8.ValidString(text)
}

// isNameStart is production 4 of XML 1.0, fifth edition.
func isNameStart(r rune) bool {
	switch {
	case r < 0xC0:
		return 'a' <= r|0x20 && r|0x20 <= 'z' || r == '_' || r == ':'
	case r < 0x300:
		return r != 0xD7 && r != 0xF7
	case r < 0x2000:
		return r >= 0x370 && r != 0x37E
	case r < 0x3001:
		return r == 0x200C || r == 0x200D || 0x2070 <= r && r <= 0x218F || 0x2C00 <= r && r <= 0x2FEF
	}
	return r <= 0xD7FF || 0xF900 <= r && r <= 0xFDCF || 0xFDF0 <= r && r <= 0xFFFD || 0x10000 <= r && r <= 0xEFFFF
}

// isNameChar is production 4a.
func isNameChar(r rune) bool {
	return isNameStart(r) || '0' <= r && r <= '9' || r == '-' || r == '.' ||
		r == 0xB7 || 0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}

// IsChar reports whether XML 1.0 allows the character at all.
func IsChar(r rune) bool {
	if r < 0x20 {
		return r == '\t' || r == '\n' || r == '\r'
	}
	return r <= 0xD7FF || 0xE000 <= r && r <= 0xFFFD || 0x10000 <= r && r <= utf8.MaxRune
}

func isSpace(c byte) bool {
	const spaces = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	return c <= ' ' && uint64(spaces)>>(c&63)&1 != 0
}

// nameEnd returns the end of the name that starts at b[i], or i if none does.
func nameEnd(b []byte, i int) int {
	if r, _ := utf8.DecodeRune(b[i:]); !isNameStart(r) {
		return i
	}
	return nameCharsEnd(b, i)
}

func nameCharsEnd(b []byte, i int) int {
	for i < len(b) {
		if c := b[i] | 0x20; 'a' <= c && c <= 'z' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(b[i:])
		if !isNameChar(r) {
			break
		}
		i += size
	}
	return i
}
