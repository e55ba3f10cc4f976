package xmlscan

import "slices"

// advance is the scanner's main loop. It stops at the next tag or, given an
// open element, at that element's end or a child of it that is in s.wanted.
func (s *Scanner) advance(until *node) Kind {
	n, p := s.cur, s.pos // the innermost open element, and the place in buf
	guess := &n.first
	s.textFrom, s.textEscaped = s.offset(p), false
	switch s.kind {
	case Start:
		if s.selfClosed {
			s.selfClosed = false
			return s.emit(End, n, p, p)
		}
	case End:
		s.unbind(n)
		n, guess = n.parent, &n.next
		if n.depth == 0 {
			s.cur = n
			return s.epilog()
		}
	case unread:
		if p = s.prolog(); p == failed {
			return Done
		}
	case atRoot:
	case Done:
		return Done
	}

	for {
		tag, buf := p, s.buf
		if ahead(buf, p)[0] != '<' { // where tags abut, this spares waiting for the bitmap
			tag = s.textStops.next(p)
		}
		switch b := ahead(buf, tag); {
		case b[0] != '<':
			s.cur = n
			p = s.textStop(tag)

		case b[1] == '/':
			p = tag + 2 + len(n.usual.text)
			if !n.usual.at(b[2:]) {
				s.cur = n
				if p = s.looseEndTag(tag); p < 0 {
					break
				}
			}
			if until == nil {
				return s.emit(End, n, tag, p)
			}
			if until == n {
				s.textFrom, s.textEscaped = s.offset(tag), false
				return s.emit(End, n, tag, p)
			}
			s.unbind(n)
			n, guess = n.parent, &n.next
			continue

		default:
			child, empty := *guess, false
			s.attrs = s.attrs[:0]
			if child == nil || !child.at(b[1:]) || !endsName(ahead(buf, tag+1+len(child.text))[0]) {
				s.cur = n
				if child, p = s.unguessed(tag); child == nil {
					break
				}
				*guess = child
			}
			if p = tag + 1 + len(child.text); ahead(buf, p)[0] == '>' {
				p++
			} else {
				s.cur = n
				if p = s.attributes(child, p); p < 0 {
					break
				}
				empty = ahead(s.buf, p-2)[0] == '/'
			}
			if child.uri != child.prefix.uri {
				s.cur = n
				if !s.resolve(child, tag+1) {
					s.unbind(child)
					return Done
				}
			}
			child.startAt(s.offset(tag), n)
			switch {
			case until == nil:
				s.selfClosed = empty
				return s.emit(Start, child, tag, p)
			case until == n && slices.Contains(s.wanted, child.name):
				s.selfClosed, s.textFrom, s.textEscaped = empty, s.offset(tag), false
				return s.emit(Start, child, tag, p)
			case empty:
				s.unbind(child)
				guess = &child.next
			case child.first == nil && child.declares == 0:
				n, guess, p = s.skipFields(child, p, until)
			default:
				n, guess = child, &child.first
			}
			continue
		}

		if p < 0 {
			if p == crowded {
				guess = &n.first // the old place may be forgotten
			}
			if p = s.resume(p, tag, until == nil); p == failed {
				return Done
			}
		}
	}
}

// skipFields is the fast path of skipping. From p, inside an element that
// declares nothing, it passes siblings that have a known name, no attributes
// and only plain text. It returns the state of advance at the first other thing.
func (s *Scanner) skipFields(field *node, p int, until *node) (open *node, guess **node, next int) {
	parent := field.parent
	for {
		p = s.textStops.next(p)
		if b := ahead(s.buf, p); string(b[:2]) != "</" || !field.usual.at(b[2:]) {
			return field, &field.first, p
		}
		if p += 2 + len(field.usual.text); ahead(s.buf, p)[0] != '<' {
			p = s.textStops.next(p)
		}
		b, sibling := ahead(s.buf, p), field.next
		if b[0] != '<' || b[1] == '/' || sibling == nil {
			return parent, &field.next, p
		}
		if !sibling.usual.at(b[1:]) {
			if sibling = *s.recall(parent, p+1); !sibling.isChildOf(parent) || !sibling.usual.at(b[1:]) {
				return parent, &field.next, p
			}
			field.next = sibling
		}
		if sibling.uri != sibling.prefix.uri || parent == until && slices.Contains(s.wanted, sibling.name) {
			return parent, &field.next, p
		}
		sibling.startAt(s.offset(p), parent)
		field, p = sibling, p+1+len(sibling.usual.text)
	}
}

func (s *Scanner) emit(kind Kind, n *node, tag, end int) Kind {
	s.kind, s.cur, s.textTo, s.pos = kind, n, s.offset(tag), end
	return kind
}

func endsName(c byte) bool { return c == '>' || c == '/' || isSpace(c) }

// unguessed handles a "<" that does not start the expected element. It returns
// the element that does start there, or else scans other markup and returns nil.
func (s *Scanner) unguessed(tag int) (*node, int) {
	if c := s.buf[tag+1]; c == '!' || c == '?' {
		s.textEscaped = true
		return nil, s.markup(tag)
	}
	recalled := s.recall(s.cur, tag+1)
	if n := *recalled; n.isChildOf(s.cur) &&
		(n.at(ahead(s.buf, tag+1)[:]) || s.startsWith(tag+1, n.text)) && endsName(ahead(s.buf, tag+1+len(n.text))[0]) {
		return n, 0
	}
	if s.nodes > maxNodes {
		return nil, crowded
	}
	n, end := s.learn(s.cur, &s.cur.children, tag+1, `an element name after "<" (write &lt; for a less-than sign)`)
	*recalled = n
	return n, end
}

// looseEndTag scans an end tag that is long, has white space in it, or is wrong.
func (s *Scanner) looseEndTag(tag int) int {
	if usual := s.cur.usual.text; s.startsWith(tag+2, usual) {
		return tag + 2 + len(usual)
	}
	end := nameEnd(s.buf, tag+2)
	if end == tag+2 || end >= s.end {
		return s.unexpected(end, `an element name after "</"`)
	}
	if name := string(s.buf[tag+2 : end]); name != s.cur.text {
		line, _ := s.Position()
		return s.failf(tag, Malformed, "the end tag </%s> does not match <%s> on line %d; close that element first, or correct the name",
			shorten(name), shorten(s.cur.text), line)
	}
	if end = s.skipSpace(end); s.buf[end] != '>' {
		return s.unexpected(end, `">" to finish the end tag`)
	}
	return end + 1
}

func (s *Scanner) skipSpace(i int) int {
	for isSpace(s.buf[i]) {
		i++
	}
	return i
}
