package sqldb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// request runs one of WCF-SQL's messages while it is read. Each method starts at
// an element's start tag, and leaves the scanner at its end tag.
type request struct {
	*sender
	t     *transaction
	in    *xmlscan.Scanner
	reply *document
}

func (s *sender) runRequest(t *transaction, m *adapter.Outbound, reply *document) error {
	return scan(m, func(in *xmlscan.Scanner) error {
		r := request{s, t, in, reply}
		if strings.HasPrefix(in.Name().Space(), wcfNamespace) {
			return r.operation()
		}
		return r.composite()
	})
}

// composite takes any root that holds operations and nothing else.
func (r *request) composite() error {
	root, hasData := r.in.Name(), slices.ContainsFunc(r.in.Attrs(), func(a xmlscan.Attr) bool { return a.Name.Space() == "" })
	notRequest := func() error {
		return refusef("%s is not a WCF-SQL request, nor a list of them; map it to one, or give the port a statement", root)
	}
	r.reply.write(startTag(root.Local()+"Response", root.Space()))
	operations := 0
	err := r.children(func() error {
		if operations++; !strings.HasPrefix(r.in.Name().Space(), wcfNamespace) {
			return notRequest()
		}
		return r.operation()
	})
	if operations == 0 && (hasData || err != nil) {
		return notRequest()
	}
	r.reply.write(endTag(root.Local() + "Response"))
	return err
}

func (r *request) operation() error {
	name := r.in.Name()
	parts := strings.SplitN(strings.TrimPrefix(name.Space(), wcfNamespace), "/", 3)
	switch group := parts[0]; {
	case (group == "TableOp" || group == "ViewOp") && len(parts) == 3:
		if name.Local() == "Insert" || name.Local() == "Update" || name.Local() == "Delete" {
			return r.changeTable(parts[1], parts[2])
		}
	case (group == "TypedProcedures" || group == "Procedures") && len(parts) == 2:
		return r.callRoutine(parts[1], group == "TypedProcedures")
	}
	return refusef("%s is not an insert, update, delete or procedure; SQL in a message is never run, so give the port a statement", name)
}

// find takes the names as a request spells them.
func (r *request) find(what, query, schema, name string) (*object, error) {
	schema, name = decodeName(schema), decodeName(name)
	full := schema + "." + name
	// An imported list spells names as the requests do.
	allows := func(entry string) bool {
		return strings.EqualFold(entry, full) || strings.EqualFold(decodeName(entry), full)
	}
	if len(r.config.Allow) > 0 && !slices.ContainsFunc(r.config.Allow, allows) {
		return nil, refusef("%s is not on the port's allow list", wording.Quote(full))
	}
	found, err := r.catalogue.describe(r.t, query, schema, name)
	if found == nil && err == nil {
		err = refusef("the database has no %s %s, or the port's user may not see it", what, wording.Quote(full))
	}
	return found, err
}

// children visits each child of an element that may hold nothing else.
func (r *request) children(visit func() error) error {
	for {
		token := r.in.Next()
		switch {
		case token == xmlscan.Done:
			return r.in.Err()
		case r.in.HasText() && !r.in.TextIsSpace():
			return r.placed(refusef("text stands where only elements may"))
		case token == xmlscan.End:
			return nil
		}
		if err := visit(); err != nil {
			return err
		}
	}
}

// placed adds where the scanner is.
func (r *request) placed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.in.Where().Path, err)
}

func (r *request) unexpected(expected string) error {
	return r.placed(refusef("expected %s here", expected))
}

// field is a column with its value in a request.
type field struct {
	*column
	value  any
	isNull bool
}

// fields reads a row, or a routine's parameters.
func (r *request) fields(of *object) (fields []field, err error) {
	err = r.children(func() error {
		c, err := of.column(decodeName(r.in.Name().Local()))
		if err == nil && slices.ContainsFunc(fields, func(f field) bool { return f.column == c }) {
			err = refusef("%s is given twice", c.name)
		}
		if err != nil {
			return r.placed(err)
		}
		f, err := r.field(c)
		fields = append(fields, f)
		return err
	})
	return fields, err
}

func (r *request) field(c *column) (f field, err error) {
	f = field{column: c, value: c.kind.null(), isNull: xmldoc.IsNil(r.in)}
	if c.role == roleTable {
		f.value, err = r.tableArgument(c)
		return f, err
	}
	if r.in.Next() != xmlscan.End {
		return f, cmp.Or(r.in.Err(), r.unexpected("text, with any XML in it escaped,"))
	}
	// A map writes an empty element for what it does not know, and these have no value to give.
	unset := !r.in.HasText() && (c.role == roleIdentity || c.role == roleComputed || c.role == roleOut || c.role == roleInOut && c.kind != kindText)
	if f.isNull = f.isNull || unset; !f.isNull {
		f.value, err = c.kind.bind(string(r.in.Text()))
	}
	return f, r.placed(err)
}
