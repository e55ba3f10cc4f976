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

// reading is one thing that a bare text could be.
type reading struct {
	Label string
	Query ops.Query
	Page  *ops.Page
}

type findView struct {
	Text string
	// Others are the other conditions of the search that it was typed into.
	Others ops.Query
	// List is the path of the page that lists a reading.
	List  string
	Found []reading
	// Thorough addresses this page in full, if it is unfinished.
	Thorough string
}

// findPage answers "where is order 123?" for someone who types only 123. The
// text may also be an ID, a file name or a search on properties.
func (c *Console) findPage(v *visit) error {
	text := strings.TrimSpace(v.URL.Query().Get("q"))
	if _, err := filter.ParseQuery(text, c.Engine.App().Scope); err == nil || text == "" {
		return v.redirect(link("/messages", ops.Query{Where: text}))
	}
	return c.find(v, findView{Text: text, List: "/messages"})
}

func hasOperator(text string) bool { return strings.ContainsAny(text, "=<>") }

// interpret answers a search whose Properties box holds a bare value, or Name=a or b.
// It leads to a search that spells out what was meant, and reports whether it has answered.
func (c *Console) interpret(v *visit, q ops.Query) (answered bool, err error) {
	text := q.Where
	if _, err := filter.ParseQuery(text, c.Engine.App().Scope); err == nil || text == "" {
		return false, nil
	}
	if !hasOperator(text) && !strings.Contains(strings.ToLower(text), "exists ") {
		q.Where = ""
		return true, c.find(v, findView{Text: text, Others: q, List: v.URL.Path})
	}
	name, value, _ := ops.CutValue(text)
	if len(ops.Alternatives(value)) < 2 {
		return false, nil
	}
	q.Where = ops.AnyEquals([]string{name}, []string{value})
	if page, err := c.Operator.Search(v.Context(), q, ops.Paging{Limit: 1}); err != nil || len(page.Messages) == 0 {
		q.Where = ops.AnyEquals([]string{name}, ops.Alternatives(value))
	}
	return true, v.redirect(link(v.URL.Path, q))
}

func (c *Console) find(v *visit, view findView) error {
	if m, err := c.Operator.Message(v.Context(), view.Text); err == nil {
		return v.redirect(messagePath(m.ID))
	}
	if i, err := c.Operator.Interchange(v.Context(), view.Text, ops.Paging{Limit: 1}); err == nil {
		return v.redirect("/interchanges/" + i.ID.String())
	}
	readings, err := c.readings(v, view.Text, view.Others)
	if err != nil {
		return err
	}
	if named := view.Others; named.Source == "" {
		if named.Source = view.Text; !strings.ContainsAny(view.Text, "*?") {
			readings = append(readings, reading{Label: "a file that was received", Query: named})
		} else if len(readings) == 0 { // no index serves a pattern, and the list does not keep anyone waiting
			return v.redirect(link(view.List, named))
		}
	}
	for _, r := range readings {
		if r.Page, err = c.Operator.Search(v.Context(), r.Query, ops.Paging{Limit: 5}); err != nil {
			return err
		}
		if len(r.Page.Messages) > 0 {
			view.Found = append(view.Found, r)
		}
	}
	if len(view.Found) == 0 && view.Others.Destination == "" {
		if err := c.findSent(v, &view); err != nil {
			return err
		}
	}
	typed := view.Others
	switch typed.Where = view.Text; {
	case len(view.Found) == 0 && hasOperator(view.Text):
		return v.redirect(link(view.List, typed)) // which reads it, or says what is wrong with it
	case len(view.Found) != 1 || v.URL.Query().Has("thorough"):
		return c.render(v, http.StatusOK, "find", view)
	case len(view.Found[0].Page.Messages) == 1 && view.List == "/messages":
		return v.redirect(messagePath(view.Found[0].Page.Messages[0].ID))
	}
	return v.redirect(link(view.List, view.Found[0].Query))
}

// findSent tries the text as the name of a file that was sent. No index serves that.
func (c *Console) findSent(v *visit, view *findView) error {
	sent := view.Others
	sent.Destination = view.Text
	page, err := c.Operator.Search(v.Context(), sent, ops.Paging{Limit: 5, Patience: v.patience()})
	switch {
	case err != nil:
		return err
	case page.Unfinished:
		view.Thorough = v.thorough()
	case len(page.Messages) > 0:
		view.Found = []reading{{"a file that was sent", sent, page}}
	}
	return nil
}

// readings gives the searches on properties that a text could stand for, each with the other conditions.
func (c *Console) readings(v *visit, text string, others ops.Query) (readings []reading, err error) {
	lists := [][]string{{text}}
	if values := ops.Alternatives(text); len(values) > 1 && !hasOperator(text) {
		lists = append(lists, values)
	}
	for _, values := range lists {
		properties, err := c.propertiesWithValue(v, others, values)
		if err != nil {
			return nil, err
		}
		for _, d := range properties {
			readings = append(readings, reading{Label: c.Engine.App().Scope.Spell(d.Name), Query: c.anyEquals(others, values, d)})
		}
	}
	return readings, nil
}

// propertiesWithValue returns those that have one of the values on some message.
// One search covers them all, and is repeated without those that it found.
func (c *Console) propertiesWithValue(v *visit, others ops.Query, values []string) (found []message.Definition, err error) {
	left := slices.DeleteFunc(c.promotedProperties(), func(d message.Definition) bool {
		// Only these identify anything.
		kind := d.Type.Primitive()
		return kind != datatype.String && kind != datatype.Decimal && kind != datatype.AnyURI ||
			slices.ContainsFunc(values, func(text string) bool { return !d.Type.ValidString(text) })
	})
	for len(left) > 0 {
		page, err := c.Operator.Search(v.Context(), c.anyEquals(others, values, left...), ops.Paging{Limit: 5})
		if err != nil {
			return nil, err
		}
		before := len(found)
		left = slices.DeleteFunc(left, func(d message.Definition) bool {
			has := slices.ContainsFunc(page.Messages, func(m ops.Summary) bool { return hasValue(m, d, values) })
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

func hasValue(m ops.Summary, d message.Definition, values []string) bool {
	value, ok := d.Type.ParseString(m.Promoted[d.Name.String()])
	return ok && slices.ContainsFunc(values, func(text string) bool {
		wanted, _ := d.Type.ParseString(text)
		return value.Equal(wanted)
	})
}

func (c *Console) anyEquals(q ops.Query, values []string, properties ...message.Definition) ops.Query {
	names := make([]string, len(properties))
	for i, d := range properties {
		names[i] = c.Engine.App().Scope.Spell(d.Name)
	}
	q.Where = ops.AnyEquals(names, values)
	return q
}
