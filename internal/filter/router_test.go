package filter

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/postroom-io/postroom/internal/message"
)

// samples has few values for each property, so that clauses often hold.
var samples = map[message.Definition][]string{
	region: {"EU", "eu", "US", ""},
	total:  {"1", "1.0", "2", "-3", "4.5", "10", "11", "12"},
	weight: {"1", "NaN", "INF", "0", "-0", "2e0", "3", "4"},
	placed: {"2024-06-01T12:00:00", "2024-06-01T10:00:00Z", "2024-06-02T00:00:00"},
}

var sampled = []message.Definition{region, total, weight, placed}

func drawFilter(t *rapid.T, depth int) string {
	d := rapid.SampledFrom(sampled).Draw(t, "property")
	switch shape := rapid.IntRange(0, 3+2*depth).Draw(t, "shape"); {
	case shape == 3:
		return "exists " + d.Name.Local()
	case shape == 7:
		return "not " + drawFilter(t, depth-1)
	case shape > 3:
		return "(" + drawFilter(t, depth-1) + []string{" and ", " or "}[shape%2] + drawFilter(t, depth-1) + ")"
	default:
		sign := rapid.SampledFrom([]string{"==", "==", "==", "!=", "<", "<=", ">", ">="}).Draw(t, "operator")
		return d.Name.Local() + sign + Quote(rapid.SampledFrom(samples[d]).Draw(t, "literal"))
	}
}

func TestRouterAgreesWithTryingEveryFilter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		filters := make([]*Filter, rapid.SampledFrom([]int{1, 4, 20, 80}).Draw(t, "filters"))
		for i := 1; i < len(filters); i++ {
			filters[i] = mustParse(t, drawFilter(t, 3), i%5 == 0)
		}
		router := NewRouter(filters)
		for range 30 {
			var context message.Context
			for _, d := range sampled {
				p := d.With(rapid.SampledFrom(append(samples[d], "bad", "5")).Draw(t, "value"))
				p.Promoted = rapid.IntRange(0, 4).Draw(t, "promoted") < 4
				context = append(context, p)
			}
			want := []int{99}
			for i, f := range filters {
				if f != nil && f.Match(context) {
					want = append(want, i)
				}
			}
			if got := router.Match([]int{99}, context); !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v, from %v", got, want, filters)
			}
		}
	})
}

// shapes make the ith of many subscriptions. The message below matches number 0 alone.
var shapes = map[string]func(i int) string{
	"equal":  func(i int) string { return fmt.Sprintf(`Region == "R%d"`, i) },
	"shared": func(i int) string { return fmt.Sprintf(`BTS.MessageType == "urn:o#Order" and Region == "R%d"`, i) },
	"grid":   func(i int) string { return fmt.Sprintf(`Region == "R%d" and Count == %d`, i%20, i/20) },
	"either": func(i int) string { return fmt.Sprintf(`Region == "R%d" or Count == %d`, i, 1000+i) },
	"bands": func(i int) string {
		return fmt.Sprintf(`BTS.MessageType == "urn:o#Order" and Total >= %d and Total < %d`, 10*i, 10*i+10)
	},
}

var routed = message.Context{message.MessageType.With("urn:o#Order"), region.With("R0"), count.With("0"), total.With("5")}

func routerOf(t testing.TB, shape func(int) string, size int) *Router {
	t.Helper()
	filters := make([]*Filter, size)
	for i := range filters {
		filters[i] = mustParse(t, shape(i), false)
	}
	return NewRouter(filters)
}

type countingProperties struct {
	message.Context
	lookups int
}

func (c *countingProperties) Lookup(name message.Name) (message.Property, bool) {
	c.lookups++
	return c.Context.Lookup(name)
}

func TestRouterTriesFewOfManyFilters(t *testing.T) {
	for name, shape := range shapes {
		router, properties := routerOf(t, shape, 500), &countingProperties{Context: routed}
		got := router.Match(nil, properties)
		if !slices.Equal(got, []int{0}) || properties.lookups > 6 {
			t.Errorf("%s: matched %v with %d look-ups", name, got, properties.lookups)
		}
		if n := testing.AllocsPerRun(5, func() { router.Match(got[:0], properties) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkRouter(b *testing.B) {
	for name, shape := range shapes {
		for _, size := range []int{1, 500} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				router, matches := routerOf(b, shape, size), make([]int, 0, 1)
				var properties message.Properties = routed
				for b.Loop() {
					router.Match(matches, properties)
				}
			})
		}
	}
}
