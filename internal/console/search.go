package console

import (
	"errors"
	"maps"
	"net/http"
	"slices"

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

// promotedProperties leaves out BizTalk's own.
func (c *Console) promotedProperties() []message.Definition {
	return slices.DeleteFunc(slices.Clone(c.Engine.App().Catalog.Properties()), func(d message.Definition) bool {
		return !d.Promoted || d.Name.Label() != d.Name.Local()
	})
}
