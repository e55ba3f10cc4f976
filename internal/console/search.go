package console

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
)

// patience is how long a page searches before it shows what it has. Only a
// search that no index serves takes that long.
const patience = 100 * time.Millisecond

type searchView struct {
	Query ops.Query
	// Mistake is what is wrong with the query. There is then no result.
	Mistake string
	// The result is either Messages or Accounts.
	Messages []ops.Summary
	Accounts []ops.Account
	ops.Progress
	// First and Next address other pages of the result, if there are any.
	First, Next string
	// Thorough addresses this page in full, if it is unfinished.
	Thorough string

	States, Ports, Properties []string
	Codes                     []message.Code

	// Actions apply to ticked rows and, if the query names a state, to all that match.
	Actions []bulkAction

	// sendPort is set where the query's port is a send port or a group.
	sendPort bool
}

// Tickable says whether an action applies to a row. Waiting ones must have been asked for by state.
func (s searchView) Tickable(m ops.Summary) bool {
	return s.Query.State != "" || slices.Contains([]string{"suspended", "routed", "delivered"}, m.State)
}

// OnAll addresses an action on all that match.
func (s searchView) OnAll(action bulkAction) string {
	values := s.Query.Values()
	values.Set("all", "true")
	if s.Query.State != "suspended" { // which has a page of its own to go back to
		values.Set("back", link("/messages", s.Query))
	}
	return withValues(action.Path(), values)
}

// Ticked gives the conditions that confine an action on ticked rows to the deliveries that the rows show.
func (s searchView) Ticked() url.Values {
	q := ops.Query{State: s.Query.State, Side: s.Query.Side, Port: s.Query.Port, Code: s.Query.Code}
	if !s.sendPort && q.State == "" && q.Code == "" {
		q.Port = "" // rows that came through a receive port may be suspended anywhere
	}
	return q.Values()
}

// Narrowed says whether there is any condition.
func (s searchView) Narrowed() bool { return len(s.Query.Values()) > 0 }

// searchPage shows the search form, and the result that fill puts into the view.
func (c *Console) searchPage(v *visit, name string, fill func(*searchView, ops.Paging) error) error {
	view := searchView{Query: ops.QueryFrom(v.URL.Query()), States: ops.States, Codes: message.Codes}
	status, err := c.status(v)
	if err != nil {
		return err
	}
	view.Ports = slices.Concat(slices.Collect(maps.Keys(status.ReceivePorts)), slices.Collect(maps.Keys(status.SendPorts)), slices.Collect(maps.Keys(status.Groups)))
	slices.Sort(view.Ports)
	view.sendPort = view.Query.Side != "receive" && (status.SendPorts[view.Query.Port].State != "" || status.Groups[view.Query.Port].State != "")
	view.Ports = slices.Compact(view.Ports)
	for _, d := range c.promotedProperties() {
		view.Properties = append(view.Properties, c.Engine.App().Scope.Spell(d.Name))
	}

	paging := ops.Paging{After: v.URL.Query().Get("after"), Patience: v.patience()}
	answered, err := c.interpret(v, view.Query)
	if !answered {
		err = fill(&view, paging)
	} else if err == nil {
		return nil
	}
	if view.Mistake, err = typingError(err); err != nil {
		return err
	} else if view.Mistake != "" {
		return c.render(v, http.StatusBadRequest, name, view)
	}
	if view.Unfinished {
		view.Thorough = v.thorough()
	} else {
		view.First, view.Next = neighbours(v, view.Progress.Next)
	}
	return c.render(v, http.StatusOK, name, view)
}

// patience is 0, for no limit, on a thorough page.
func (v *visit) patience() time.Duration {
	if v.URL.Query().Has("thorough") {
		return 0
	}
	return patience
}

// thorough addresses the same page with no limit on its patience.
func (v *visit) thorough() string {
	values := v.URL.Query()
	values.Set("thorough", "true")
	return withValues(v.URL.Path, values)
}

// neighbours addresses the first and the next page of the list that is being shown.
func neighbours(v *visit, cursor string) (first, next string) {
	values := v.URL.Query()
	values.Del("thorough")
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

func (c *Console) messagesPage(v *visit) error {
	return c.searchPage(v, "messages", func(view *searchView, paging ops.Paging) error {
		page, err := c.Operator.Search(v.Context(), view.Query, paging)
		if err != nil {
			return err
		}
		view.Messages, view.Progress = page.Messages, page.Progress
		var states []string
		for _, m := range page.Messages {
			if view.Tickable(m) && v.user.CanAct() && !page.Unfinished {
				states = append(states, cmp.Or(view.Query.State, m.State))
			}
		}
		view.Actions = c.actionsOn(states...)
		return nil
	})
}

func (c *Console) interchangesPage(v *visit) error {
	return c.searchPage(v, "interchanges", func(view *searchView, paging ops.Paging) error {
		paging.Limit = 25
		page, err := c.Operator.Interchanges(v.Context(), view.Query, paging)
		if err == nil {
			view.Accounts, view.Progress = page.Interchanges, page.Progress
		}
		return err
	})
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
