package xpath

import (
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	symbolToken           // punctuation
	nameToken             // name, prefix:name or prefix:*; operators such as div are among these
	stringToken           // with its quotes
	numberToken
)

type token struct {
	kind tokenKind
	text string
	at   int
}

var symbols = strings.Fields(":: // .. != <= >= ( ) [ ] . @ , / | + - = < > * $")

// lex returns the token that follows an offset. What cannot start one is a symbol that nothing accepts.
func lex(source string, at int) token {
	for at < len(source) && isSpace(source[at]) {
		at++
	}
	rest := source[at:]
	if rest == "" {
		return token{endToken, "", at}
	}
	if quote := rest[0]; quote == '"' || quote == '\'' {
		if size := strings.IndexByte(rest[1:], quote); size >= 0 {
			return token{stringToken, rest[:size+2], at}
		}
	}
	size := digitsEnd(rest, 0)
	if strings.HasPrefix(rest[size:], ".") {
		size = digitsEnd(rest, size+1)
	}
	if size > 0 && rest[:size] != "." {
		return token{numberToken, rest[:size], at}
	}
	if size = nameSize(rest); size > 0 {
		if local, found := strings.CutPrefix(rest[size:], ":"); found && strings.HasPrefix(local, "*") {
			size += 2
		} else if found && nameSize(local) > 0 {
			size += 1 + nameSize(local)
		}
		return token{nameToken, rest[:size], at}
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			return token{symbolToken, symbol, at}
		}
	}
	return token{symbolToken, rest, at}
}

func digitsEnd(s string, at int) int {
	for at < len(s) && '0' <= s[at] && s[at] <= '9' {
		at++
	}
	return at
}

// nameSize is the length of the name without a colon that s starts with.
func nameSize(s string) (size int) {
	for size < len(s) {
		_, width := utf8.DecodeRuneInString(s[size:])
		if char := s[size : size+width]; !xmlscan.IsNCName(char) && (size == 0 || !xmlscan.IsNCName("_"+char)) {
			break
		}
		size += width
	}
	return size
}
