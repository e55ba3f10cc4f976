package btm

import (
	"fmt"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// block is an element of the stylesheet, or some of the user's own text.
type block struct {
	// open and close are whole lines. close is empty where open is all.
	open, close string
	body        []*block
	from        part
	// verbatim marks the user's text, whose lines are theirs to count.
	verbatim bool
}

// part is a functoid, a link or a target node.
type part interface{ place() string }

// origin is where a line of the stylesheet came from.
type origin struct {
	from part
	line int // within a script, from 1
}

// tag returns a start tag without its ending. attributes are names and values in turn.
func tag(name string, attributes ...string) string {
	text := []byte("<" + name)
	for i := 0; i < len(attributes); i += 2 {
		value := xmlscan.AppendAttrValue(nil, attributes[i+1])
		// XPath is hard to read with its quotes escaped.
		text = fmt.Appendf(text, ` %s="%s"`, attributes[i], strings.ReplaceAll(string(value), "&apos;", "'"))
	}
	return string(text)
}

func (b *block) add(child *block) *block {
	b.body = append(b.body, child)
	return child
}

// element adds an element, for the caller to fill.
func (b *block) element(from part, name string, attributes ...string) *block {
	return b.add(&block{open: tag(name, attributes...) + ">", close: "</" + name + ">", from: from})
}

func (b *block) text(text string) {
	b.add(&block{open: "<xsl:text>" + strings.ReplaceAll(string(xmlscan.AppendText(nil, text)), "\n", "&#10;") + "</xsl:text>"})
}

// printer turns blocks into lines.
type printer struct {
	text    []byte
	origins []origin
}

func (p *printer) print(b *block, depth int, from part) {
	if b.from != nil {
		from = b.from
	}
	indent := strings.Repeat("  ", depth)
	switch {
	case b.verbatim:
		for i, line := range strings.Split(b.open, "\n") {
			p.line(line, origin{from, i + 1})
		}
	case b.close == "":
		p.line(indent+b.open, origin{from: from})
	case len(b.body) == 0:
		p.line(indent+strings.TrimSuffix(b.open, ">")+"/>", origin{from: from})
	default:
		p.line(indent+b.open, origin{from: from})
		for _, child := range b.body {
			p.print(child, depth+1, from)
		}
		p.line(indent+b.close, origin{from: from})
	}
}

func (p *printer) line(text string, from origin) {
	p.text, p.origins = append(append(p.text, text...), '\n'), append(p.origins, from)
}

// literal returns an XPath expression for a string.
func literal(text string) string {
	switch {
	case !strings.Contains(text, "'"):
		return "'" + text + "'"
	case !strings.Contains(text, `"`):
		return `"` + text + `"`
	}
	return "concat('" + strings.ReplaceAll(text, "'", `', "'", '`) + "')"
}
