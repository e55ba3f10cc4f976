package pattern

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// unbounded is the upper bound of *, + and {n,}.
	unbounded = math.MaxInt32
	// maxDepth limits the nesting of groups and of subtractions.
	maxDepth = 200
)

type nodeKind uint8

const (
	sequence nodeKind = iota
	choice
	repeat
	character
)

// node is a parsed expression. The zero value matches the empty string.
type node struct {
	kind  nodeKind
	parts []*node
	set   set
	// min and max bound a repeat of its one part.
	min, max int32
	// needsInput is false if the node matches the empty string.
	needsInput bool
}

func oneOf(s set) *node { return &node{kind: character, set: s, needsInput: true} }

func group(kind nodeKind, parts ...*node) *node {
	if len(parts) == 1 {
		return parts[0]
	}
	needing := 0
	for _, part := range parts {
		if part.needsInput {
			needing++
		}
	}
	return &node{kind: kind, parts: parts, needsInput: needing > 0 && (kind == sequence || needing == len(parts))}
}

// parser reads the grammar of XSD 1.0 part 2, appendix F. BizTalk hands
// patterns to .NET, so the parser also takes those of .NET's spellings that are
// errors in XSD and can mean only one thing: \/, \u00e9, (?:a), [a-z-_].
//
// The first fault empties rest, which ends every loop.
type parser struct {
	expr, rest string
	depth      int
	err        error
}

func parse(expr string) (*node, error) {
	p := parser{expr: expr, rest: expr}
	root := p.alternatives()
	if p.rest != "" {
		p.fail(`this ")" closes no group`)
	}
	return root, p.err
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		column := 1 + utf8.RuneCountInString(p.expr[:len(p.expr)-len(p.rest)])
		p.err = fmt.Errorf("at character %d: %s", column, fmt.Sprintf(format, args...))
	}
	p.rest = ""
}

func (p *parser) accept(text string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, text)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

// open enters a group or a class, and close leaves it.
func (p *parser) open() {
	if p.depth++; p.depth > maxDepth {
		p.fail("brackets are nested more than %d deep", maxDepth)
	}
}

func (p *parser) close(bracket string) {
	if p.depth--; !p.accept(bracket) {
		p.fail("expected %q", bracket)
	}
}

func (p *parser) alternatives() *node {
	branches := []*node{p.branch()}
	for p.accept("|") {
		branches = append(branches, p.branch())
	}
	return group(choice, branches...)
}

func (p *parser) branch() *node {
	var pieces []*node
	anchored, lastPiece := p.depth == 0 && strings.HasPrefix(p.rest, "^"), ""
	for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
		lastPiece = p.rest
		pieces = append(pieces, p.quantified(p.atom()))
		lastPiece = lastPiece[:len(lastPiece)-len(p.rest)]
	}
	literal := group(sequence, pieces...)
	if anchored && lastPiece == "$" {
		// XSD reads ^...$ as characters, and .NET as anchors. Schemas rely on each.
		return group(choice, literal, group(sequence, pieces[1:len(pieces)-1]...))
	}
	return literal
}

func (p *parser) atom() *node {
	switch {
	case p.accept("(?:") || p.accept("("):
		p.open()
		defer p.close(")")
		return p.alternatives()
	case p.accept("["):
		return oneOf(p.class())
	case p.accept("."):
		return oneOf(anyOf("\n\r").complement())
	case strings.ContainsAny(p.rest[:1], "?*+") || len(p.rest) > 1 && p.rest[0] == '{' && unicode.IsDigit(rune(p.rest[1])):
		p.fail(`%c has nothing to repeat; write \%[1]c for the character itself`, p.rest[0])
		return &node{}
	default:
		return oneOf(p.characters())
	}
}

func (p *parser) quantified(atom *node) *node {
	n := &node{kind: repeat, parts: []*node{atom}, max: unbounded}
	switch {
	case p.accept("*"):
	case p.accept("+"):
		n.min = 1
	case p.accept("?"):
		n.max = 1
	case p.accept("{"):
		n.min = p.count()
		if !p.accept(",") {
			n.max = n.min
		} else if !strings.HasPrefix(p.rest, "}") {
			n.max = p.count()
		}
		if n.min > n.max {
			p.fail("the least count, %d, is above the greatest, %d", n.min, n.max)
		}
		if !p.accept("}") {
			p.fail(`expected "}"`)
		}
	default:
		return atom
	}
	if !atom.needsInput {
		n.min = 0 // empty turns could make up any count
	}
	n.needsInput = n.min > 0
	return n
}

func (p *parser) count() int32 {
	rest := strings.TrimLeft(p.rest, "0123456789")
	digits := p.rest[:len(p.rest)-len(rest)]
	if p.rest = rest; digits == "" {
		p.fail(`expected a count, as in {2} or {2,5}; write \{ for the character itself`)
	}
	// Too large a count comes back as unbounded, which no text can tell from it.
	n, _ := strconv.ParseInt(digits, 10, 32)
	return int32(n)
}

// class reads what follows a "[".
func (p *parser) class() set {
	p.open()
	defer p.close("]")
	negated := p.accept("^")
	var members []set
	for p.rest != "" && p.rest[0] != ']' && !strings.HasPrefix(p.rest, "-[") {
		members = append(members, p.classMember())
	}
	if members == nil {
		p.fail("a character class cannot be empty")
	}
	s := union(members...)
	if negated {
		s = s.complement()
	}
	if p.accept("-[") {
		s = s.minus(p.class())
	}
	return s
}

func (p *parser) classMember() set {
	isOne := func(s set) bool { return len(s) == 2 && s[1] == s[0]+1 }
	first := p.characters()
	if !isOne(first) || len(p.rest) < 2 || p.rest[0] != '-' || p.rest[1] == ']' || p.rest[1] == '[' || strings.HasPrefix(p.rest, "--[") {
		return first
	}
	p.next()
	last := p.characters()
	if !isOne(last) || last[0] < first[0] {
		p.fail(`a range must run from one character to a later one; write \- for a hyphen`)
		return nil
	}
	return span(first[0], last[0])
}

// characters reads one character or one escape.
func (p *parser) characters() set {
	r := p.next()
	if r != '\\' {
		return span(r, r)
	}
	if p.rest == "" {
		p.fail(`the pattern ends in a backslash; write \\ for the character itself`)
	}
	switch r = p.next(); r {
	case 'n':
		r = '\n'
	case 'r':
		r = '\r'
	case 't':
		r = '\t'
	case 'x':
		r = p.codePoint(2)
	case 'u':
		r = p.codePoint(4)
	case 'p':
		return p.property()
	case 'P':
		return p.property().complement()
	default:
		if s := shorthand(r); s != nil {
			return s
		}
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			p.fail(`\%c is not an escape of XSD patterns`, r)
		}
	}
	return span(r, r)
}

func (p *parser) codePoint(digits int) rune {
	n, err := strconv.ParseUint(p.rest[:min(digits, len(p.rest))], 16, 16)
	if err != nil || len(p.rest) < digits {
		p.fail("expected %d hexadecimal digits", digits)
		return 0
	}
	p.rest = p.rest[digits:]
	return rune(n)
}

func (p *parser) property() set {
	opened := p.accept("{")
	name, rest, closed := strings.Cut(p.rest, "}")
	s := property(name)
	if !opened || !closed || s == nil {
		p.fail(`expected a Unicode category or block, as in \p{Lu} or \p{IsBasicLatin}`)
		return nil
	}
	p.rest = rest
	return s
}
