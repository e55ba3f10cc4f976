package sqldb

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// syntax is as much of a dialect's grammar as it takes to tell code from quotes and comments.
type syntax struct {
	// nameQuotes holds the characters that open and close a name.
	nameQuotes string
	// backslashes escape within any string. With dollarQuotes they do so in E'...'.
	backslashes, dollarQuotes, nestedComments, hashComments bool
	// batches is set where the server takes several statements at once, and they share variables.
	batches bool
}

// statement is SQL from the configuration.
type statement struct {
	text string
	// names has a parameter for each marker in text.
	names []string
}

// split cuts a script into what the server takes at once.
func (d *dialect) split(script string) []statement { return d.cut(script, false) }

// splitNamed also puts a marker in place of each :name.
func (d *dialect) splitNamed(script string) []statement { return d.cut(script, true) }

func (d *dialect) cut(script string, named bool) (statements []statement) {
	var current statement
	var text strings.Builder
	hasCode := false
	end := func() {
		if current.text = strings.TrimSpace(text.String()); hasCode {
			statements = append(statements, current)
		}
		text.Reset()
		current, hasCode = statement{}, false
	}
	for token, isCode := range d.syntax.tokens(script) {
		if token == ";" && !d.syntax.batches {
			end()
			continue
		}
		if named && len(token) > 1 && token[0] == ':' && token[1] != ':' {
			current.names = append(current.names, token[1:])
			token = d.marker(len(current.names))
		}
		text.WriteString(token)
		hasCode = hasCode || isCode
	}
	end()
	return statements
}

// tokens gives each piece of a script, and whether it is more than space or a comment.
func (s syntax) tokens(script string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for afterWord := false; script != ""; {
			length := s.blankLength(script)
			isCode := length == 0
			if isCode {
				length = s.codeLength(script, afterWord)
			}
			if !yield(script[:length], isCode) {
				return
			}
			script, afterWord = script[length:], wordLength(script) == length
		}
	}
}

// words lists a script's tokens in lower case, less space and comments.
func (s syntax) words(script string) (words []string) {
	for token, isCode := range s.tokens(script) {
		if isCode {
			words = append(words, strings.ToLower(token))
		}
	}
	return words
}

func (s syntax) blankLength(text string) int {
	dashes := strings.HasPrefix(text, "--")
	if s.hashComments { // where 1--1 is a subtraction
		dashes = text[0] == '#' || dashes && (len(text) == 2 || text[2] <= ' ')
	}
	switch {
	case dashes:
		return through(text, 1, "\n")
	case strings.HasPrefix(text, "/*"):
		for depth, at := 1, 2; at < len(text); at++ {
			if strings.HasPrefix(text[at:], "*/") {
				if depth, at = depth-1, at+1; depth == 0 {
					return at + 1
				}
			} else if s.nestedComments && strings.HasPrefix(text[at:], "/*") {
				depth, at = depth+1, at+1
			}
		}
		return len(text)
	}
	return len(text) - len(strings.TrimLeft(text, " \t\r\n"))
}

func (s syntax) codeLength(text string, afterWord bool) int {
	switch first, rest := text[0], text[1:]; {
	case first == s.nameQuotes[0]:
		return quotedLength(text, s.nameQuotes[1], false)
	case first == '\'' || first == '"':
		return quotedLength(text, first, s.backslashes)
	case s.dollarQuotes && (first == 'E' || first == 'e') && strings.HasPrefix(rest, "'"):
		return 1 + quotedLength(rest, '\'', true)
	case s.dollarQuotes && first == '$' && !afterWord && strings.HasPrefix(rest[wordLength(rest):], "$"):
		tag := text[:wordLength(rest)+2]
		return through(text, len(tag), tag)
	case first == ':' && strings.HasPrefix(rest, ":"): // a cast
		return 2
	case first == ':' && !afterWord && strings.IndexFunc(rest, unicode.IsDigit) != 0: // not a label or a slice
		return 1 + wordLength(rest)
	}
	_, size := utf8.DecodeRuneInString(text)
	return max(size, wordLength(text))
}

func wordLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }))
}

// through is the length of text up to the end of the first closing that starts at from or later.
func through(text string, from int, closing string) int {
	if at := strings.Index(text[from:], closing); at >= 0 {
		return from + at + len(closing)
	}
	return len(text)
}

func quotedLength(text string, closing byte, backslashes bool) int {
	for at := 1; at < len(text); at++ {
		switch {
		case text[at] == '\\' && backslashes, text[at] == closing && at+1 < len(text) && text[at+1] == closing:
			at++
		case text[at] == closing:
			return at + 1
		}
	}
	return len(text)
}
