package console

import (
	"net/http"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
)

// reading is one thing that the text in the find box could be.
type reading struct {
	Label string
	Query ops.Query
	Page  *ops.Page
}

type findView struct {
	Text  string
	Found []reading
}

// findPage answers "where is order 123?" for someone who types only 123. The
// text may also be an ID, a file name or a search on properties.
func (c *Console) findPage(v *visit) error {
	view := findView{Text: strings.TrimSpace(v.URL.Query().Get("q"))}
	if id, err := message.ParseID(view.Text); err == nil {
		if _, err := c.Operator.Message(v.Context(), id.String()); err == nil {
			return v.redirect(messagePath(id))
		}
		if _, err := c.Operator.Interchange(v.Context(), id.String(), ops.Paging{Limit: 1}); err == nil {
			return v.redirect("/interchanges/" + id.String())
		}
	}
	if _, err := filter.ParseQuery(view.Text, c.Engine.App().Scope); err == nil || view.Text == "" {
		return v.redirect(link("/messages", ops.Query{Where: view.Text}))
	}
	properties, err := c.propertiesWithValue(v, view.Text)
	if err != nil {
		return err
	}
	var readings []reading
	if named := (ops.Query{Source: view.Text}); !strings.ContainsAny(view.Text, "*?") {
		readings = append(readings, reading{Label: "the file name", Query: named})
	} else if len(properties) == 0 {
		return v.redirect(link("/messages", named))
	}
	for _, d := range properties {
		readings = append(readings, reading{Label: c.Engine.App().Scope.Spell(d.Name), Query: c.anyEquals(view.Text, d)})
	}
	for _, r := range readings {
		if r.Page, err = c.Operator.Search(v.Context(), r.Query, ops.Paging{Limit: 5}); err != nil {
			return err
		}
		if len(r.Page.Messages) > 0 {
			view.Found = append(view.Found, r)
		}
	}
	switch {
	case len(view.Found) == 0 && strings.ContainsAny(view.Text, "=<>"):
		return v.redirect(link("/messages", ops.Query{Where: view.Text})) // which says what is wrong with it
	case len(view.Found) != 1:
		return c.render(v, http.StatusOK, "find", view)
	case len(view.Found[0].Page.Messages) == 1:
		return v.redirect(messagePath(view.Found[0].Page.Messages[0].ID))
	}
	return v.redirect(link("/messages", view.Found[0].Query))
}

// propertiesWithValue returns those that have this value on some message. One
// search covers them all, and is repeated without those that it found.
func (c *Console) propertiesWithValue(v *visit, text string) (found []message.Definition, err error) {
	left := slices.DeleteFunc(c.promotedProperties(), func(d message.Definition) bool {
		// Only these identify anything.
		kind := d.Type.Primitive()
		return kind != datatype.String && kind != datatype.Decimal && kind != datatype.AnyURI || !d.Type.ValidString(text)
	})
	for len(left) > 0 {
		page, err := c.Operator.Search(v.Context(), c.anyEquals(text, left...), ops.Paging{Limit: 5})
		if err != nil {
			return nil, err
		}
		before := len(found)
		left = slices.DeleteFunc(left, func(d message.Definition) bool {
			wanted, _ := d.Type.ParseString(text)
			has := slices.ContainsFunc(page.Messages, func(m ops.Summary) bool {
				value, ok := d.Type.ParseString(m.Promoted[d.Name.String()])
				return ok && value.Equal(wanted)
			})
			if has {
				found = append(found, d)
			}
			return has
		})
		if len(found) == before {
			break
		}
	}
	return found, nil
}

func (c *Console) anyEquals(text string, properties ...message.Definition) ops.Query {
	clauses := make([]string, len(properties))
	for i, d := range properties {
		clauses[i] = c.Engine.App().Scope.Spell(d.Name) + " == " + filter.Quote(text)
	}
	return ops.Query{Where: strings.Join(clauses, " or ")}
}
