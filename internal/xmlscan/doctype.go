package xmlscan

import (
	"bytes"
	"strings"
)

// doctype is what the DOCTYPE declared. Documents are cut out without it, so
// whatever it would change in them is either applied or refused.
type doctype struct {
	entities map[string]*entity
	// tokenized holds the attributes whose declared type would trim their value, by element.
	tokenized map[string]map[string]bool
	ids       map[string]string // the attribute of type ID, by element
	unparsed  map[string]string // the system identifiers of NDATA entities

	expanded   int64  // bytes that entities have added so far
	counted    Offset // of the last reference in expanded
	expansions []expansion
}

func anyByte(byte) bool { return true }

func (s *Scanner) doctype(i int) int {
	d := &doctype{entities: map[string]*entity{}, tokenized: map[string]map[string]bool{}, ids: map[string]string{}, unparsed: map[string]string{}}
	c := &cursor{text: s.buf[:s.end], i: i + len(doctypeStart)}
	c.needSpace()
	c.name()
	if c.space() {
		c.externalID(false)
		c.space()
	}
	if c.accept("[") {
		for c.space(); c.ok() && !c.ranOut && s.err == nil && !c.accept("]"); c.space() {
			s.markupDeclaration(c, d)
		}
		c.space()
	}
	c.expect(">")
	end := s.result(c)
	if end >= 0 {
		s.dtd = d
	}
	return end
}

func (s *Scanner) markupDeclaration(c *cursor, d *doctype) {
	switch start := c.i; {
	case c.sees(commentStart) || c.sees("<?"):
		if end := s.markup(start); end >= 0 {
			c.i = end
		} else {
			c.ranOut = true
		}
		return
	case c.accept("%"):
		if name := c.name(); c.accept(";") {
			s.failf(start, UnsupportedDTD, "the DOCTYPE uses the parameter entity %%%s;, which is never read; remove it", shorten(name))
		}
	case c.accept("<!ENTITY"):
		c.entityDeclaration(d)
	case c.accept("<!ATTLIST"):
		s.attributeList(c, d)
	case c.accept("<!ELEMENT"):
		c.needSpace()
		c.name()
		c.needSpace()
		if !c.accept("EMPTY", "ANY") {
			c.expect("(")
			c.contentModel(s.limits.Depth)
		}
	case c.accept("<!NOTATION"):
		c.needSpace()
		c.colonlessName()
		c.needSpace()
		if !c.externalID(true) {
			c.fail("SYSTEM or PUBLIC")
		}
	default:
		c.fail(`a declaration or "]" in the DOCTYPE`)
	}
	c.space()
	c.expect(">")
}

func (c *cursor) colonlessName() string {
	name := c.name()
	if strings.Contains(name, ":") {
		c.i -= len(name)
		c.fail("a name without a colon")
	}
	return name
}

// externalID passes a reference to another file, which is never opened.
func (c *cursor) externalID(publicAlone bool) bool {
	if c.accept("PUBLIC") {
		c.needSpace()
		c.literal(func(b byte) bool {
			return 'a' <= b|0x20 && b|0x20 <= 'z' || strings.IndexByte("0123456789 \r\n-'()+,./:=?;!*#@$_%", b) >= 0
		})
		afterPublic := c.i
		if c.space(); publicAlone && !c.seesQuote() {
			return true
		}
		if c.ok() {
			c.i = afterPublic
		}
	} else if !c.accept("SYSTEM") {
		return false
	}
	c.needSpace()
	c.literal(anyByte)
	return true
}

// contentModel passes a group, from just after its "(".
func (c *cursor) contentModel(depthLeft int) {
	if c.space(); c.accept("#PCDATA") {
		closing := []string{")*", ")"}
		for c.space(); c.accept("|"); c.space() {
			c.space()
			c.name()
			closing = closing[:1]
		}
		if !c.accept(closing...) {
			c.fail(`")*"`)
		}
		return
	}
	c.group(depthLeft)
}

func (c *cursor) group(depthLeft int) {
	separators := []string{",", "|"}
	for c.ok() {
		if c.space(); depthLeft > 0 && c.accept("(") {
			c.group(depthLeft - 1)
		} else {
			c.name()
			c.accept("?", "*", "+")
		}
		if c.space(); !c.accept(separators...) {
			break
		}
		separators = []string{string(c.text[c.i-1])}
	}
	c.expect(")")
	c.accept("?", "*", "+")
}

func (s *Scanner) attributeList(c *cursor, d *doctype) {
	c.needSpace()
	element := c.name()
	tokenized := d.tokenized[element]
	if tokenized == nil {
		tokenized = map[string]bool{}
		d.tokenized[element] = tokenized
	}
	for c.space() && !c.sees(">") {
		start, name := c.i, c.name()
		c.needSpace()
		if !c.accept("CDATA") {
			tokenized[name] = true
			if c.sees("ID") && !c.sees("IDREF") {
				d.ids[element] = name
			}
			c.tokenizedType()
		}
		c.needSpace()
		if c.sees("#FIXED") || c.seesQuote() {
			s.failf(start, UnsupportedDTD, "the DOCTYPE gives the attribute %s of <%s> a default, which would change the documents; "+
				"write the value in the elements and remove the default", shorten(name), shorten(element))
			return
		}
		if !c.accept("#REQUIRED", "#IMPLIED") {
			c.fail("#REQUIRED or #IMPLIED")
		}
	}
}

func (c *cursor) tokenizedType() {
	if c.accept("IDREFS", "IDREF", "ID", "ENTITIES", "ENTITY", "NMTOKENS", "NMTOKEN") {
		return
	}
	findEnd := nameCharsEnd
	if c.accept("NOTATION") {
		c.needSpace()
		findEnd = nameEnd
	}
	c.expect("(")
	for more := true; more; more = c.accept("|") {
		c.space()
		c.word(findEnd)
		c.space()
	}
	c.expect(")")
}

// checkDeclaredTypes refuses a value that reads differently with the DOCTYPE
// than without it.
func (s *Scanner) checkDeclaredTypes(element *node) bool {
	tokenized := s.dtd.tokenized[element.text]
	for i := range s.attrs {
		a := &s.attrs[i]
		if !tokenized[a.node.text] {
			continue
		}
		if value := s.Value(a); len(bytes.Trim(value, " ")) < len(value) || bytes.Contains(value, []byte("  ")) {
			s.failf(a.from, UnsupportedDTD, "the DOCTYPE's type for the attribute %s would change its value %s; remove the extra spaces",
				shorten(a.node.text), quote(string(value)))
			return false
		}
	}
	return true
}
