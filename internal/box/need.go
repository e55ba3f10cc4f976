package box

import (
	"slices"

	"github.com/postroom-io/postroom/internal/message"
)

// need is what a message must have to be worth reading: a value that passes one of the tests.
type need []test

type test struct {
	field   field
	accepts func(value string) bool
}

func (q *Query) needs() (all []need) {
	if len(q.IDs) > 0 {
		all = append(all, need{oneOfIDs(messageField, messageTerm, q.IDs...)})
	}
	if q.Interchange != (message.ID{}) {
		all = append(all, need{oneOfIDs(interchangeField, interchangeTerm, q.Interchange)})
	}
	if len(q.interchanges) > 0 {
		all = append(all, need{oneOfIDs(interchangeField, interchangeTerm, q.interchanges...)})
	}
	if q.ReceivePort != "" && q.Side != ReceiveSide {
		all = append(all, need{{receivePortField, func(port string) bool { return port == q.ReceivePort }}})
	}
	if q.Source != "" {
		all = append(all, need{{sourceField, func(source string) bool { return namedBy(q.Source, source) }}})
	}
	for _, choices := range q.AnyOf {
		if n := needOneOf(choices); len(n) > 0 {
			all = append(all, n)
		}
	}
	return all
}

func oneOfIDs(f field, term func(message.ID) idTerm, ids ...message.ID) test {
	var firstBytes [256]bool // most values are ruled out without a look-up
	wanted := map[string]bool{}
	for _, id := range ids {
		t := term(id)
		firstBytes[t[0]], wanted[string(t[:])] = true, true
	}
	return test{f, func(value string) bool { return value != "" && firstBytes[value[0]] && wanted[value] }}
}

// needOneOf returns nothing unless the terms can answer for every choice.
func needOneOf(choices []message.Condition) (n need) {
	for _, c := range choices {
		switch c.Name { // these come from a message's fields, not from its context
		case message.MessageID.Name, message.InterchangeID.Name:
			id, err := message.ParseID(c.Only)
			if err != nil {
				return nil
			}
			n = append(n, oneOfIDs(interchangeField, interchangeTerm, id))
		case message.InterchangeSequenceNumber.Name, message.LastInterchangeMessage.Name:
			return nil
		default:
			n = append(n, test{propertyField(c.Name), c.Accepts})
		}
	}
	return n
}

func (n need) fields() []int64 {
	fields := []int64{int64(everyField)}
	for _, t := range n {
		fields = append(fields, int64(t.field))
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// try adds to met the messages that a column shows may meet the need, and
// reports whether there are any. It may pass over those that are not in left.
func (n need) try(c *termColumn, left, met *members) (found bool) {
	for _, t := range n {
		if c.field != t.field && c.field != everyField {
			continue
		}
		for p := borrow(c.postings); p != ""; {
			value, rest := p.cut()
			if (p.first() != p.last() || left.has(p.first())) && (p.unknown() || t.accepts(value)) {
				met.addRange(p.first(), p.last())
				found = true
			}
			p = rest
		}
	}
	return found
}
