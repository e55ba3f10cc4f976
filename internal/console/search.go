package console

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
)

type searchView struct {
	Query ops.Query
	// Mistake is what is wrong with the query. There is then no Page.
	Mistake string
	Page    *ops.Page
	// First and Next address other pages of the result, if there are any.
	First, Next string

	States, Ports, Properties []string
	Codes                     []message.Code
	// Accounts goes with Page.Messages on the list of interchanges.
	Accounts []*ops.Interchange
}

// Resumable and Terminable say which actions apply to the whole result.
func (s searchView) Resumable() bool { return s.Query.State == "suspended" }
func (s searchView) Terminable() bool {
	return slices.Contains([]string{"suspended", "queued", "retrying"}, s.Query.State)
}

// Selectable says whether any row can be chosen for an action.
func (s searchView) Selectable() bool {
	return s.Terminable() || slices.ContainsFunc(s.Page.Messages, func(m ops.Summary) bool { return m.State == "suspended" })
}

// Narrowed says whether there is any condition.
func (s searchView) Narrowed() bool { return len(s.Query.Values()) > 0 }

func (c *Console) search(v *visit, paging ops.Paging) (searchView, error) {
	view := searchView{Query: ops.QueryFrom(v.URL.Query()), States: ops.States, Codes: message.Codes}
	status, err := c.status(v)
	if err != nil {
		return view, err
	}
	view.Ports = slices.Concat(slices.Collect(maps.Keys(status.ReceivePorts)), slices.Collect(maps.Keys(status.SendPorts)), slices.Collect(maps.Keys(status.Groups)))
	slices.Sort(view.Ports)
	view.Ports = slices.Compact(view.Ports)
	for _, d := range c.promotedProperties() {
		view.Properties = append(view.Properties, c.Engine.App().Scope.Spell(d.Name))
	}

	paging.After = v.URL.Query().Get("after")
	if view.Page, err = c.Operator.Search(v.Context(), view.Query, paging); err != nil {
		view.Mistake, err = typingError(err)
		return view, err
	}
	view.First, view.Next = neighbours(v, view.Page.Next)
	return view, nil
}

// neighbours addresses the first and the next page of the list that is being shown.
func neighbours(v *visit, cursor string) (first, next string) {
	values := v.URL.Query()
	if values.Has("after") {
		values.Del("after")
		first = withValues(v.URL.Path, values)
	}
	if cursor != "" {
		values.Set("after", cursor)
		next = withValues(v.URL.Path, values)
	}
	return first, next
}

func (s searchView) status() int {
	if s.Mistake != "" {
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func (c *Console) messagesPage(v *visit) error {
	view, err := c.search(v, ops.Paging{})
	if err != nil {
		return err
	}
	return c.render(v, view.status(), "messages", view)
}

func (c *Console) interchangesPage(v *visit) error {
	view, err := c.search(v, ops.Paging{Limit: 25, OnePerInterchange: true})
	if err != nil {
		return err
	}
	if view.Page != nil {
		for _, m := range view.Page.Messages {
			account, err := c.Operator.Interchange(v.Context(), m.Interchange.String(), ops.Paging{Limit: 1})
			if errors.Is(err, ops.ErrNotFound) {
				continue // its retention has just ended
			} else if err != nil {
				return err
			}
			view.Accounts = append(view.Accounts, account)
		}
	}
	return c.render(v, view.status(), "interchanges", view)
}

type interchangeView struct {
	*ops.Interchange
	First, Next string
}

func (c *Console) interchangePage(v *visit) error {
	account, err := c.Operator.Interchange(v.Context(), v.PathValue("id"), ops.Paging{Limit: 100, After: v.URL.Query().Get("after")})
	if err != nil {
		return err
	}
	view := interchangeView{Interchange: account}
	view.First, view.Next = neighbours(v, account.Next)
	return c.render(v, http.StatusOK, "interchange", view)
}

func (c *Console) promotedProperties() []message.Definition {
	return slices.DeleteFunc(slices.Clone(c.Engine.App().Catalog.Properties()), func(d message.Definition) bool { return !d.Promoted })
}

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
	for _, r := range c.readings(view.Text) {
		var err error
		if r.Page, err = c.Operator.Search(v.Context(), r.Query, ops.Paging{Limit: 5}); errors.Is(err, ops.ErrInvalid) {
			continue // the text is not of this property's type
		} else if err != nil {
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

// readings are separate searches, because each can then use the store's index.
func (c *Console) readings(text string) []reading {
	readings := []reading{{Label: "the file name", Query: ops.Query{Source: text}}}
	for _, d := range c.promotedProperties() {
		if d.Type.ValidString(text) {
			name := c.Engine.App().Scope.Spell(d.Name)
			readings = append(readings, reading{Label: name, Query: ops.Query{Where: name + " == " + filter.Quote(text)}})
		}
	}
	return readings
}
