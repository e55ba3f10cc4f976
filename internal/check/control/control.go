// Package control is the check that compares an envelope's count and totals
// with the documents that it holds.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

// Settings name the properties to compare.
type Settings struct {
	Count string            `yaml:"count,omitempty" doc:"The property of the envelope, header or trailer that gives the number of documents."`
	Sum   map[string]string `yaml:"sum,omitempty" doc:"For each property of the documents to add up, the envelope's property that gives the total."`
}

// rule is one comparison. A count has no term.
type rule struct{ total, term message.Name }

func (r rule) counts() bool { return r.term == message.Name{} }

type check []rule

// NewCheck implements stage.CheckSettings.
func (s *Settings) NewCheck(setup stage.Setup) (stage.Check, error) {
	var rules check
	if s.Count != "" {
		total, err := setup.Property(s.Count)
		if err != nil {
			return nil, fmt.Errorf("count: %w", err)
		}
		rules = append(rules, rule{total: total})
	}
	for _, spelling := range slices.Sorted(maps.Keys(s.Sum)) {
		term, termErr := setup.Property(spelling)
		total, err := setup.Property(s.Sum[spelling])
		if err = cmp.Or(termErr, err); err != nil {
			return nil, fmt.Errorf("sum: %w", err)
		}
		rules = append(rules, rule{total: total, term: term})
	}
	if len(rules) == 0 {
		return nil, errors.New("say what to compare, as in {count: Count, sum: {Total: BatchTotal}}")
	}
	return rules, nil
}

// Check implements stage.Check.
func (c check) Check(ctx context.Context, interchange *stage.Disassembled) error {
	for _, r := range c {
		claims, err := r.claims(interchange.Documents)
		if err == nil && !r.counts() && len(claims) > 0 {
			err = r.addUp(ctx, interchange.Documents, claims)
		}
		if err != nil {
			return err
		}
		for i := range claims {
			if err := r.compare(&claims[i], len(interchange.Sources) == 1); err != nil {
				return err
			}
		}
	}
	return nil
}

// claim is what one envelope says of the documents within it, and what they come to.
type claim struct {
	envelope       string
	before, within int
	stated         string
	sum            *big.Rat
	// lacking counts the documents that have no number to add.
	lacking int
	// unread is the failure of the first of those that has one.
	unread *message.Failure
}

// claims lists the envelopes that have the total. Each outermost envelope must
// have it, or hold one that does; a document that came alone has nothing to be compared with.
func (r rule) claims(documents stage.Documents) (claims []claim, _ error) {
	silent := ""
	for e, err := range documents.Envelopes() {
		if err != nil {
			return nil, err
		}
		if e.Depth == 0 && silent != "" {
			break
		} else if e.Depth == 0 {
			silent = e.Type
		}
		if p, found := e.Own.Lookup(r.total); found {
			claims, silent = append(claims, claim{envelope: e.Type, before: e.Before, within: e.Within, stated: p.Value}), ""
		}
	}
	if silent != "" {
		return nil, message.Failf(message.ControlTotal, "%s has no value for %s, so it cannot be checked; add the value, or have it sent again", silent, r.total.Label())
	}
	return claims, nil
}

// addUp reads the documents once. The claims are in the order in which their envelopes start.
func (r rule) addUp(ctx context.Context, documents stage.Documents, claims []claim) error {
	var open []*claim
	for m, err := range documents.Messages() {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for ; len(claims) > 0 && claims[0].before < m.Sequence; claims = claims[1:] {
			claims[0].sum = new(big.Rat)
			open = append(open, &claims[0])
		}
		open = slices.DeleteFunc(open, func(c *claim) bool { return c.before+c.within < m.Sequence })
		// Only its own value counts: one that it inherits would be added once for each document.
		p, asSent := m.OriginalContext.Lookup(r.term)
		if !asSent {
			p, _ = m.Context.Lookup(r.term)
		}
		term, isNumber := parse(p.Value)
		for _, c := range open {
			if isNumber {
				c.sum.Add(c.sum, term)
			} else {
				c.lacking, c.unread = c.lacking+1, cmp.Or(c.unread, m.Failure)
			}
		}
	}
	return nil
}

// compare can give a place in the input only if that is one file.
func (r rule) compare(c *claim, isOneFile bool) error {
	where := c.envelope
	if c.before > 0 {
		where += fmt.Sprintf(" after document %d", c.before)
	}
	stated, isNumber := parse(c.stated)
	if !isNumber {
		return message.Failf(message.ControlTotal, "%s gives %s as %s, which is not a decimal number; correct it", where, r.total.Label(), wording.Quote(c.stated))
	}
	actual, found := big.NewRat(int64(c.within), 1), "it holds "+wording.Count(c.within, "document", "documents")
	if !r.counts() {
		actual = cmp.Or(c.sum, new(big.Rat))
		digits, _ := actual.FloatPrec()
		found = fmt.Sprintf("the %s of its documents comes to %s", r.term.Label(), actual.FloatString(digits))
		if c.lacking > 0 {
			found += fmt.Sprintf(", not counting %s with no number there", wording.Count(c.lacking, "document", "documents"))
		}
	}
	if actual.Cmp(stated) == 0 {
		return nil
	}
	difference := fmt.Sprintf("%s gives %s as %s, but %s", where, r.total.Label(), strings.TrimSpace(c.stated), found)
	if c.unread == nil {
		return message.Failf(message.ControlTotal, "%s; ask the sender which is right, and correct it or have it sent again", difference)
	}
	// The sender's figure may well be right, so the operator is led to the document instead.
	failure := message.Failf(message.ControlTotal, "%s; start with document %d: %s", difference, c.unread.Sequence, c.unread.Message)
	if isOneFile {
		failure.Line, failure.Column, failure.Length = c.unread.Line, c.unread.Column, c.unread.Length
	}
	return failure
}

// parse takes only xs:decimal, as big.Rat would also read 1/3 and 1e999999999.
func parse(text string) (*big.Rat, bool) {
	if text = strings.TrimSpace(text); !datatype.Decimal.ValidString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}
