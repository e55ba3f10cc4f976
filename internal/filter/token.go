package filter

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end tokenKind = iota
	// A word is a name, a keyword or an unquoted value.
	word
	quoted
	// A symbol is a parenthesis, or a run of the characters of operators.
	symbol
)

const (
	operatorCharacters = "=!<>&|"
	curlyQuotes        = "“”„‘’«»"
)

type token struct {
	kind tokenKind
	// text is without its quotes.
	text string
	// start and end are byte offsets in the filter.
	start, end int
}

// Quote writes text as a filter's literal. A backslash is an ordinary
// character, for the sake of Windows paths; a quote is doubled.
func Quote(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// EscapeAfter readies text to follow the start of a filter. If that ends within
// quotes, nothing in the text can end them.
func EscapeAfter(start, text string) string {
	var open rune
	for _, r := range start {
		if r == open {
			open = 0
		} else if open == 0 && (r == '"' || r == '\'') {
			open = r
		}
	}
	if open == 0 {
		return text
	}
	return strings.ReplaceAll(text, string(open), string(open)+string(open))
}

func endsWord(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(`()"'`+operatorCharacters+curlyQuotes, r)
}

// keyword returns the keyword that text is in any letter case, or "".
func keyword(text string) string {
	switch lower := strings.ToLower(text); lower {
	case "and", "or", "not", "exists":
		return lower
	default:
		return ""
	}
}

// tokenize cuts a filter into tokens, the last of which is an end.
func tokenize(text string) ([]token, error) {
	var tokens []token
	for rest := text; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		t := token{start: len(text) - len(rest)}
		switch first, _ := utf8.DecodeRuneInString(rest); {
		case rest == "":
			return append(tokens, t), nil
		case strings.ContainsRune(curlyQuotes, first):
			return nil, errorAt(text, t.start, `%c is a typographic quote; write a straight one (")`, first)
		case first == '"' || first == '\'':
			var closed bool
			t.kind = quoted
			if t.text, rest, closed = cutQuoted(rest); !closed {
				return nil, errorAt(text, t.start, "this text has no closing straight quote (%c); inside text, write a quote twice", first)
			}
		case first == '(' || first == ')':
			t.kind, t.text, rest = symbol, rest[:1], rest[1:]
		case strings.ContainsRune(operatorCharacters, first):
			after := strings.TrimLeft(rest, operatorCharacters)
			t.kind, t.text, rest = symbol, rest[:len(rest)-len(after)], after
		default:
			after := strings.TrimLeftFunc(rest, func(r rune) bool { return !endsWord(r) })
			t.kind, t.text, rest = word, rest[:len(rest)-len(after)], after
		}
		t.end = len(text) - len(rest)
		tokens = append(tokens, t)
	}
}

// cutQuoted reads the literal that text starts with.
func cutQuoted(text string) (value, rest string, closed bool) {
	quote := text[:1]
	for rest = text; strings.HasPrefix(rest, quote); {
		if _, rest, closed = strings.Cut(rest[1:], quote); !closed {
			return "", "", false
		}
	}
	return strings.ReplaceAll(text[1:len(text)-len(rest)-1], quote+quote, quote), rest, true
}
