package ops

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
)

// Account says what became of one input.
type Account struct {
	ID          message.ID `json:"id"`
	Received    time.Time  `json:"received"`
	ReceivePort string     `json:"receive_port"`
	Location    string     `json:"location"`
	Source      string     `json:"source"`
	// Found and Published count documents.
	Found     int `json:"found"`
	Published int `json:"published"`
	// Refused is set where the input failed as a whole, and so was never split. Found is then 0.
	Refused bool `json:"refused"`
	// ErrorMessages counts those published in the place of failures. They are
	// not among the published or the delivered, except at their own send ports.
	ErrorMessages int `json:"error_messages"`
	// Removed counts the messages that retention has removed. The other counts still cover them.
	Removed int `json:"removed"`
	// Counts are of deliveries, over both sides and all ports.
	Counts
	SendPorts map[string]Counts `json:"send_ports"`
}

// Interchange is an account with a page of its documents.
type Interchange struct {
	Account
	// Tree holds the page's documents, in order, under their envelopes.
	Tree []*Branch `json:"tree"`
	Progress
}

// Accounts is a page of interchanges.
type Accounts struct {
	Interchanges []Account `json:"interchanges"`
	Progress
}

// Branch is either an envelope with its children, or a message.
type Branch struct {
	Envelope *Envelope `json:"envelope,omitempty"`
	Children []*Branch `json:"children,omitempty"`
	Message  *Summary  `json:"message,omitempty"`
}

// Envelope is one envelope of an interchange.
type Envelope struct {
	Number int    `json:"number"`
	Type   string `json:"type"`
	// Context is what its documents inherit.
	Context []Property `json:"context"`
}

// Interchange gives the account of the interchange with that ID, or of the one
// that the message with that ID came in.
func (o *Operator) Interchange(ctx context.Context, id string, paging Paging) (*Interchange, error) {
	account, err := o.account(ctx, id)
	if err != nil {
		return nil, err
	}
	page, err := o.documents(ctx, account, paging)
	if err != nil {
		return nil, err
	}
	root := &Branch{Children: []*Branch{}}
	branches := map[int]*Branch{}
	var branchOf func(*message.Envelope) *Branch
	branchOf = func(e *message.Envelope) *Branch {
		if e == nil {
			return root
		}
		if branches[e.Number] == nil {
			branches[e.Number] = &Branch{Envelope: &Envelope{e.Number, e.Type, properties(e.Context)}}
			parent := branchOf(e.Parent)
			parent.Children = append(parent.Children, branches[e.Number])
		}
		return branches[e.Number]
	}
	for _, entry := range page.Entries {
		parent := branchOf(entry.Envelope)
		parent.Children = append(parent.Children, &Branch{Message: new(o.summarize(entry, box.Query{}))})
	}
	return &Interchange{o.describeAccount(account), root.Children, progress(page)}, nil
}

// Interchanges lists those that hold a message which q selects, newest first.
func (o *Operator) Interchanges(ctx context.Context, q Query, paging Paging) (*Accounts, error) {
	paging.OnePerInterchange = true
	page, err := o.Search(ctx, q, paging)
	if err != nil {
		return nil, err
	}
	result := &Accounts{Interchanges: []Account{}, Progress: page.Progress}
	if len(page.Messages) == 0 {
		return result, nil
	}
	ids := make([]message.ID, len(page.Messages))
	for i, m := range page.Messages {
		ids[i] = m.Interchange
	}
	accounts, err := o.store.Accounts(ctx, ids)
	for _, account := range accounts {
		if account != nil { // or its retention has just ended
			result.Interchanges = append(result.Interchanges, o.describeAccount(account))
		}
	}
	return result, err
}

func (o *Operator) describeAccount(a *box.Account) Account {
	if a.Location == "" { // a send port's error messages are an interchange of their own, and stand in for none of its documents
		a.Published, a.Delivered = a.Published+a.ErrorMessages, 0
		for _, port := range a.SendPorts {
			a.Delivered += port.Delivered
		}
	}
	return Account{
		ID: a.Interchange.ID, Received: o.local(a.Received), ReceivePort: a.ReceivePort, Location: a.Location, Source: a.Source,
		Found: a.Found, Published: a.Published, Counts: a.Counts, SendPorts: a.SendPorts,
		Refused: a.Found == 0 && a.Counts != Counts{}, ErrorMessages: a.ErrorMessages, Removed: a.Removed,
	}
}

// documents pages by position. The store's own order is that of publication,
// which puts a resumed document after all the others.
func (o *Operator) documents(ctx context.Context, account *box.Account, paging Paging) (box.Page, error) {
	after, err := strconv.ParseUint(cmp.Or(paging.After, "0"), 10, 31)
	if err != nil {
		return box.Page{}, refuse(ErrInvalid, "%q does not mark a page; start again from the first", paging.After)
	}
	page, err := o.documentsAfter(ctx, account, int(after), paging.Limit)
	for err == nil && page.Next != "" && account.Removed > 0 {
		// Go on with the first that retention has left, if there is one.
		end, _ := strconv.Atoi(page.Next)
		var next int
		switch next, err = o.firstAfter(ctx, account, end); {
		case next > account.Found:
			page.Next = ""
		case len(page.Entries) > 0:
			page.Next = strconv.Itoa(next - 1)
			return page, err
		case err == nil:
			page, err = o.documentsAfter(ctx, account, next-1, paging.Limit)
		}
	}
	return page, err
}

// firstAfter returns the position of the next document that is still listed, or one past the last.
func (o *Operator) firstAfter(ctx context.Context, account *box.Account, after int) (int, error) {
	if page, err := o.documentsAfter(ctx, account, after, 1); err != nil || len(page.Entries) > 0 {
		return after + 1, err
	}
	first := account.Found + 1
	_, err := o.store.Search(ctx, box.Query{Interchange: account.Interchange.ID, Match: func(m *message.Message) bool {
		if m.Sequence > after {
			first = min(first, m.Sequence)
		}
		return false
	}}, box.Paging{})
	return first, err
}

func (o *Operator) documentsAfter(ctx context.Context, account *box.Account, after, limit int) (box.Page, error) {
	var ids []message.ID
	if after == 0 {
		ids = append(ids, account.Interchange.ID) // the input itself, if it is suspended whole
	}
	last := after + pageSize(limit)
	for sequence := after + 1; sequence <= last; sequence++ {
		ids = append(ids, account.Interchange.ID.Message(sequence))
	}
	page, err := o.store.Search(ctx, box.Query{IDs: ids}, box.Paging{Limit: 2 * len(ids)}) // each may have an error message too
	if err != nil {
		return page, err
	}
	opened, err := o.store.Search(ctx, box.Query{IDs: ids, State: box.Republished}, box.Paging{Limit: math.MaxInt})
	for _, e := range opened.Entries {
		if becameInterchange(e) {
			page.Entries = append(page.Entries, e)
		}
	}
	slices.SortStableFunc(page.Entries, func(a, b *box.Entry) int { return a.Sequence - b.Sequence })
	if page.Next = ""; last < account.Found {
		page.Next = strconv.Itoa(last)
	}
	return page, err
}

// becameInterchange reports an envelope, or a file of an archive, that was suspended alone and has since been split.
func becameInterchange(e *box.Entry) bool {
	return slices.ContainsFunc(e.Foremost().History, func(event box.Event) bool {
		return event.Kind == "republished" && event.Link != e.Interchange.ID && event.Link != message.ID{}
	})
}

func (o *Operator) account(ctx context.Context, text string) (*box.Account, error) {
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	if o.store == nil {
		return nil, unknownID(id)
	}
	account, err := o.store.Account(ctx, id)
	if errors.Is(err, box.ErrNotFound) {
		return nil, unknownID(id)
	}
	return account, err
}

// Append adds the next page of the same interchange.
func (i *Interchange) Append(page *Interchange) {
	i.Tree, i.Next, i.Damaged = graft(i.Tree, page.Tree), page.Next, append(i.Damaged, page.Damaged...)
}

// graft joins two lists of branches, and the halves of an envelope that a page's end cut in two.
func graft(left, right []*Branch) []*Branch {
	if len(left) > 0 && len(right) > 0 {
		last, first := left[len(left)-1], right[0]
		if last.Envelope != nil && first.Envelope != nil && last.Envelope.Number == first.Envelope.Number {
			last.Children, right = graft(last.Children, first.Children), right[1:]
		}
	}
	return append(left, right...)
}
