// Package flat reads and writes delimited and positional text, as BizTalk's
// flat-file annotations on a schema describe it.
//
// A schema compiles to a tree of nodes. The parser walks that tree over a window
// of the input and lists the items that it finds, which the renderer turns into
// a draft of their XML. The writer walks the same tree over a document.
package flat

import (
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// layout is a message type as text. It does not change once it is compiled.
type layout struct {
	*catalog.Type
	root    *node
	markups markups
	charset charset
	// namesCharset is set if the schema has a code page.
	namesCharset bool
	// unreadable is why the text can be written but not read, or nil.
	unreadable *catalog.Problem
	// hasLines, hasReturns and hasNextLines are set if a delimiter holds a line break, a CR alone, or nextLine.
	hasLines, hasReturns, hasNextLines bool
	schemaOptions
}

// schemaOptions are the switches of a schemaInfo.
type schemaOptions struct {
	countsBytes, suppressesEmpty, generatesEmpty bool
	endsEarly, dropsOptional                     bool
	// triesOtherFits is the complexity mode, in which optional fields give way to required ones.
	triesOtherFits bool
	// refusesExtra is set if spare delimiters are a fault, and not data of the last field.
	refusesExtra bool
	changeCase   func([]byte) []byte
}

type nodeKind uint8

const (
	fieldNode nodeKind = iota
	recordNode
	sequenceNode
	choiceNode
)

type childOrder uint8

const (
	infix childOrder = iota
	prefix
	postfix
)

// node is a field, a record or a group, at one place in a layout.
type node struct {
	kind     nodeKind
	min, max int
	children []*node
	// parent is the record that it is in, or nil for the root.
	parent *node
	*schemaOptions

	name      xmlscan.Name
	attribute bool
	path      string
	declared  source
	// open, close and empty are its markup. An attribute has no empty.
	open, close, empty []byte
	// markup is the number of the first that it has in a draft.
	markup uint32

	// positional is set on such a record, and on all within it.
	positional bool
	// enclosing lists the delimiters of the records around it.
	enclosing delimiters
	// rivals are the tagged records that could stand in its place, and win if they fit.
	rivals []*node
	// mayMeetTrailer is set if the document could end where it starts.
	mayMeetTrailer bool
	// givesWay is set if its last occurrence may be wanted by a required sibling.
	givesWay bool

	recordFormat
	fieldFormat
}

type recordFormat struct {
	tag       string
	tagOffset int
	order     childOrder
	// repeater is nil unless it differs from the delimiter.
	delimiter, repeater *delimiter
	// ownsDelimiter is set if a delimiter after its last child can belong to nothing else.
	ownsDelimiter bool
	escape        string
	// width is the most positions that one occurrence takes, and is also set on a field.
	width                         int
	preservesEmpty, dropsTrailing bool
	hasAttributes                 bool
}

type fieldFormat struct {
	offset, length, minLength int
	rightJustified            bool
	pad, wrap                 string
	dateFormat                string
	simple                    *xsd.SimpleType
	// constant is the schema's default or fixed value.
	constant []byte
	isFixed  bool
	// stops are the delimiters that end it, and classes sorts the bytes that it may meet.
	stops            delimiters
	classes          *byteClasses
	hasOnlyLineStops bool
	// isOrdinary is set if it stands once, has no rival, and is positional or parted from its siblings by one byte.
	isOrdinary bool
	// isCopied is set if copyFields can draft it.
	isCopied bool
}

func (n *node) isGroup() bool { return n.kind == sequenceNode || n.kind == choiceNode }

func (n *node) isNumeric() bool { return n.simple.Builtin.Numeric() }

func (n *node) isDate() bool {
	return slices.Contains([]datatype.Type{datatype.Date, datatype.DateTime, datatype.Time}, n.simple.Builtin)
}

// label names a field or a record in a message.
func (n *node) label() string {
	if n.kind == fieldNode {
		return "the field " + n.name.Local() + " of the record " + n.parent.name.Local()
	}
	return "the record " + n.name.Local()
}

// members lists the fields and records directly in a record or group, through any groups.
func (n *node) members() (found []*node) {
	for _, child := range n.children {
		if child.isGroup() {
			found = append(found, child.members()...)
		} else {
			found = append(found, child)
		}
	}
	return found
}

// fields lists the fields at any depth.
func (n *node) fields() (found []*node) {
	if n.kind == fieldNode {
		return []*node{n}
	}
	for _, child := range n.children {
		found = append(found, child.fields()...)
	}
	return found
}

// at returns the field that a path selects, or nil.
func (n *node) at(path catalog.Path) *node {
	if path[0].Attribute != n.attribute || !path[0].Matches(n.name.Space(), n.name.Local()) {
		return nil
	}
	if len(path) == 1 && n.kind == fieldNode {
		return n
	}
	for _, member := range n.members() {
		if len(path) > 1 && path[1].Position <= 1 {
			if found := member.at(path[1:]); found != nil {
				return found
			}
		}
	}
	return nil
}
