package xmlscan

import (
	"bytes"
	"strconv"
)

// cursor parses the XML declaration and the DOCTYPE, where clarity matters
// more than speed. After the first fault every method does nothing.
type cursor struct {
	text     []byte
	i        int
	expected string // set at the first fault, which is at i
	ranOut   bool   // more text might have changed the result
}

func (c *cursor) ok() bool { return c.expected == "" }

func (c *cursor) fail(expected string) {
	if c.ok() {
		c.expected = expected
	}
}

// result turns the cursor's state into an index, short or failed.
func (s *Scanner) result(c *cursor) int {
	switch {
	case s.err != nil:
		return failed
	case c.ranOut:
		return short
	case !c.ok():
		return s.unexpected(c.i, c.expected)
	}
	return c.i
}

func (c *cursor) sees(text string) bool {
	rest := c.text[c.i:]
	if c.ok() && len(rest) < len(text) && text[:len(rest)] == string(rest) {
		c.ranOut = true
	}
	return c.ok() && bytes.HasPrefix(rest, []byte(text))
}

// accept passes the first of the choices that is there.
func (c *cursor) accept(choices ...string) bool {
	for _, text := range choices {
		if c.sees(text) {
			c.i += len(text)
			return true
		}
	}
	return false
}

func (c *cursor) expect(text string) {
	if !c.accept(text) {
		c.fail(strconv.Quote(text))
	}
}

func (c *cursor) space() (found bool) {
	for ; c.ok() && c.i < len(c.text) && isSpace(c.text[c.i]); c.i++ {
		found = true
	}
	c.ranOut = c.ranOut || c.ok() && c.i == len(c.text)
	return found
}

func (c *cursor) needSpace() {
	if !c.space() {
		c.fail("a space")
	}
}

func (c *cursor) name() string { return c.word(nameEnd) }

func (c *cursor) word(findEnd func([]byte, int) int) string {
	if !c.ok() {
		return ""
	}
	start := c.i
	if c.i = findEnd(c.text, start); c.i == start {
		c.fail("a name")
	}
	c.ranOut = c.ranOut || c.i == len(c.text)
	return string(c.text[start:c.i])
}

func (c *cursor) seesQuote() bool { return c.sees(`"`) || c.sees("'") }

// literal reads a quoted string of allowed bytes.
func (c *cursor) literal(allowed func(byte) bool) []byte {
	if !c.accept(`"`, "'") {
		c.fail("a straight quote")
		return nil
	}
	start, quote := c.i, c.text[c.i-1]
	for c.i < len(c.text) && c.text[c.i] != quote && allowed(c.text[c.i]) {
		c.i++
	}
	value := c.text[start:c.i]
	if !c.accept(string(quote)) {
		c.fail("the closing quote")
	}
	return value
}
