package catalog

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// ParsePath reads a path in BizTalk's form, /*[local-name()='A' and
// namespace-uri()='U'], or as plain steps, such as Order/Line[2]/@no. Anything
// that cannot be matched in one forward pass is refused by name.
func ParsePath(text string) (Path, error) { return parsePath(text, nil) }

// ParseBodyPath is ParsePath for a Body XPath, which must select an element.
func ParseBodyPath(text string) (Path, error) { return parseBodyPath(text, nil) }

// prefixes resolves a namespace prefix used in a path.
type prefixes func(prefix string) (string, bool)

func parseBodyPath(text string, lookup prefixes) (Path, error) {
	path, err := parsePath(text, lookup)
	if err == nil && path[len(path)-1].Attribute {
		return nil, fmt.Errorf("path %q selects an attribute; name the element that holds the documents", text)
	}
	return path, err
}

func parsePath(text string, lookup prefixes) (Path, error) {
	parser := pathParser{rest: text, lookup: lookup}
	path, err := parser.path()
	if err != nil {
		return nil, fmt.Errorf("path %q: %w; write it as steps from the root, such as /Order/Header/@id", text, err)
	}
	return path, nil
}

type pathParser struct {
	rest   string
	lookup prefixes
}

func (p *pathParser) path() (Path, error) {
	var path Path
	p.take("/")
	for {
		step, err := p.step()
		if err != nil {
			return nil, err
		}
		if step.Attribute && len(path) == 0 {
			return nil, errors.New("the first step must be the root element")
		}
		path = append(path, step)
		switch {
		case p.atEnd():
			return path, nil
		case p.take("|"):
			return nil, errors.New("a union (|) is not supported")
		case !p.take("/"):
			return nil, p.unexpected()
		case step.Attribute:
			return nil, errors.New("only the last step can be an attribute")
		}
	}
}

func (p *pathParser) step() (Step, error) {
	step := Step{AnySpace: true, Attribute: p.take("@")}
	if !p.take("*") {
		if err := p.nameTest(&step); err != nil {
			return Step{}, err
		}
	}
	for p.take("[") {
		if err := p.predicate(&step); err != nil {
			return Step{}, err
		}
	}
	if step.Attribute && step.Position > 0 {
		return Step{}, errors.New("an attribute has no position")
	}
	return step, nil
}

func (p *pathParser) nameTest(step *Step) error {
	switch {
	case p.atEnd():
		return errors.New("a step is missing at the end")
	case p.take("/"):
		return errors.New("a search at any depth (//) is not supported")
	case p.take("."):
		return errors.New("the steps . and .. are not supported")
	}
	name := p.name()
	switch {
	case name == "":
		return p.unexpected()
	case p.take("::"):
		return fmt.Errorf("the axis %s:: is not supported", name)
	case p.take("("):
		return fmt.Errorf("the function %s() is not supported", name)
	case p.take(":"):
		return p.prefixedName(step, name)
	}
	step.Local = name
	return nil
}

func (p *pathParser) prefixedName(step *Step, prefix string) error {
	declared := false
	if p.lookup != nil {
		step.Space, declared = p.lookup(prefix)
	}
	if !declared {
		return fmt.Errorf("the prefix %s is not declared (leave it out: a plain name matches in any namespace)", prefix)
	}
	step.AnySpace = false
	if step.Local = p.name(); step.Local == "" && !p.take("*") {
		return p.unexpected()
	}
	return nil
}

// predicate reads the tests between [ and ].
func (p *pathParser) predicate(step *Step) error {
	whole, _, _ := strings.Cut(p.rest, "]")
	ok := step.Position == 0 && p.test(step)
	for ok && p.take("and") {
		ok = p.test(step)
	}
	if !ok || !p.take("]") {
		return fmt.Errorf("the predicate [%s] is not supported, only local-name(), namespace-uri() and one position", whole)
	}
	return nil
}

// test reads one comparison, and refuses to set a part of the step twice.
func (p *pathParser) test(step *Step) bool {
	function := p.name()
	if !p.take("(") {
		return step.Position == 0 && setPosition(step, function)
	}
	p.take(".")
	if !p.take(")") || !p.take("=") {
		return false
	}
	value, quoted := p.value()
	switch {
	case function == "local-name" && quoted && step.Local == "":
		step.Local = value
		return value != ""
	case function == "namespace-uri" && quoted && step.AnySpace:
		step.Space, step.AnySpace = value, false
		return true
	default:
		return function == "position" && step.Position == 0 && setPosition(step, value)
	}
}

func setPosition(step *Step, number string) bool {
	position, err := strconv.Atoi(number)
	step.Position = position
	return err == nil && position > 0
}

// value reads a quoted literal or a bare number.
func (p *pathParser) value() (value string, quoted bool) {
	for _, quote := range []string{"'", `"`} {
		if p.take(quote) {
			value, p.rest, quoted = strings.Cut(p.rest, quote)
			return value, quoted
		}
	}
	return p.name(), false
}

// name reads up to the next punctuation mark of XPath.
func (p *pathParser) name() string {
	p.skipSpace()
	end := strings.IndexFunc(p.rest, func(r rune) bool {
		return unicode.IsSpace(r) || (r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r))
	})
	if end < 0 {
		end = len(p.rest)
	}
	name := p.rest[:end]
	p.rest = p.rest[end:]
	return name
}

func (p *pathParser) take(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *pathParser) atEnd() bool {
	p.skipSpace()
	return p.rest == ""
}

func (p *pathParser) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

func (p *pathParser) unexpected() error { return fmt.Errorf("%q is not expected", p.rest) }
