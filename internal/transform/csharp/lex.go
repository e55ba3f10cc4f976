package csharp

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// position is a line of one of a script's blocks, counted as in the block's file.
type position struct{ block, line int32 }

type tokenKind int

const (
	endToken tokenKind = iota
	nameToken
	symbolToken // punctuation, or a keyword
	numberToken
	charToken
	stringToken
	badToken // its text says what is wrong, which matters only if the method is called
)

type token struct {
	kind   tokenKind
	text   string
	at     position
	offset int
}

var keywords = wordSet(`abstract as base bool break byte case catch char checked class const continue decimal default
	delegate do double else enum event explicit extern false finally fixed float for foreach goto if implicit in int
	interface internal is lock long namespace new null object operator out override params private protected public
	readonly ref return sbyte sealed short sizeof stackalloc static string struct switch this throw true try typeof uint
	ulong unchecked unsafe ushort using virtual void volatile while`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// lazyRegexp spares the commands that load no map.
func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// lexeme has a group for each kind of text. The parser joins > and >, since they may also close two type arguments.
var lexeme = lazyRegexp(`^(?:` +
	`([\s\v\x{85}\pZ\x{FEFF}]+|//[^\r\n\x{85}\x{2028}\x{2029}]*|/\*(?s:.*?)\*/|#[ \t]*(?:region|endregion|pragma)\b.*)|` +
	`(@?[\pL_][\pL\p{Nd}\p{Mn}\p{Pc}]*)|` +
	`((?:0[xX]|\d*\.?\d+(?:[eE][-+]\d)?)\w*)|` +
	`(@"(?:[^"]|"")*"|"(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*')|` +
	`(<<=?|\+\+|--|&&|\|\||\?\?|=>|/\*|[-+*/%&|^!=<>]=|(?s:.)))`)

func lex(text string, at position) []token {
	var tokens []token
	for offset := 0; offset < len(text); {
		groups := lexeme().FindStringSubmatch(text[offset:])
		t := token{kind: symbolToken, text: groups[0], at: at, offset: offset}
		offset += len(t.text)
		at.line += int32(strings.Count(t.text, "\n"))
		switch {
		case groups[1] != "":
			continue
		case groups[2] != "" && !keywords[t.text]:
			t.kind, t.text = nameToken, strings.TrimPrefix(t.text, "@")
		case groups[3] != "":
			t.kind = numberToken
		case groups[4] != "":
			t.kind, t.text = unquote(t.text)
		case t.text == "#":
			refuse(t.at, "preprocessor directives other than #region and #pragma are not supported")
		case t.text == "/*", t.text == `"`, t.text == "'":
			refuse(t.at, "this %s is never closed", t.text)
		case t.text == "$":
			t.kind, t.text = badToken, "interpolated strings are not supported, here or in BizTalk: use string.Format"
		}
		tokens = append(tokens, t)
	}
	return append(tokens, token{at: at})
}

func unquote(literal string) (tokenKind, string) {
	if !utf8.ValidString(literal) {
		return badToken, "this literal is not valid UTF-8"
	}
	if literal[0] == '@' {
		return stringToken, dotnet.ToUnits(strings.ReplaceAll(literal[2:len(literal)-1], `""`, `"`))
	}
	var b []byte
	for rest := dotnet.ToUnits(literal[1 : len(literal)-1]); rest != ""; {
		if rest[0] != '\\' {
			b, rest = append(b, rest[0]), rest[1:]
			continue
		}
		letter := rest[1]
		rest = rest[2:]
		if i := strings.IndexByte(`'"\0abfnrtv`, letter); i >= 0 {
			b = append(b, "'\"\\\x00\a\b\f\n\r\t\v"[i])
			continue
		}
		size := map[byte]int{'x': 4, 'u': 4, 'U': 8}[letter]
		digits := min(size, len(rest)-len(strings.TrimLeft(rest, "0123456789abcdefABCDEF")))
		code, err := strconv.ParseUint(rest[:digits], 16, 32)
		switch rest = rest[digits:]; {
		case err != nil || code > utf8.MaxRune || letter != 'x' && digits < size:
			return badToken, `this literal has an unknown escape: write \\ for a backslash`
		case code > 0xFFFF:
			b = append(b, dotnet.ToUnits(string(rune(code)))...)
		default:
			b = dotnet.AppendUnit(b, rune(code))
		}
	}
	switch {
	case literal[0] == '"':
		return stringToken, string(b)
	case dotnet.Length(string(b)) != 1:
		return badToken, "a char literal holds exactly one character"
	}
	return charToken, string(b)
}
