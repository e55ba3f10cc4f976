package btm

import (
	"strings"

	"github.com/postroom-io/postroom/internal/transform/xpath"
)

// aggregate is what a cumulative functoid makes of its values.
type aggregate uint8

const (
	sum aggregate = iota
	average
	minimum
	maximum
	joined
)

// total is one cumulative result in the making.
type total struct {
	number float64
	// numbers counts the values that were numbers, and values all of them.
	numbers, values int
	text            strings.Builder
}

// totals holds a run's totals of one aggregate, by the number that is each function's first argument.
func (c call) totals(a aggregate) map[int]*total {
	return c.env.State(a, func() any { return map[int]*total{} }).(map[int]*total)
}

func (c call) slot() int { return truncate(c.args[0].Number()) }

func starts(a aggregate) function {
	return givesText(1, 1, func(c call) (string, error) {
		c.totals(a)[c.slot()] = new(total)
		return "", nil
	})
}

// adds gives the total so far, which for an average is the sum.
func adds(a aggregate) function {
	return function{3, 3, func(c call) (xpath.Value, error) {
		t := c.totals(a)[c.slot()]
		if t == nil {
			return xpath.StringValue(""), nil
		}
		if a == joined {
			err := c.appendTo(&t.text, 1)
			return xpath.StringValue(t.text.String()), err
		}
		t.values++
		if f, ok := c.number(1); ok {
			switch t.numbers++; {
			case t.numbers == 1, a == minimum && f < t.number, a == maximum && f > t.number:
				t.number = f
			case a == sum || a == average:
				t.number += f
			}
		}
		return xpath.StringValue(numberText(t.number, t.numbers > 0)), nil
	}}
}

func reports(a aggregate) function {
	return givesText(1, 1, func(c call) (string, error) {
		switch t := c.totals(a)[c.slot()]; {
		case t == nil:
			return "", nil
		case a == joined:
			return t.text.String(), nil
		case a == average:
			// BizTalk's code counts the values that are no numbers too, whatever its manual says.
			return numberText(t.number/float64(t.values), t.numbers > 0), nil
		default:
			return numberText(t.number, t.numbers > 0), nil
		}
	})
}
