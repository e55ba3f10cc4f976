package xsd

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// ends is the naive matcher. Given the places in a word where p may start, one
// to a bit, it returns those where p can stop.
func ends(p *Particle, word string, from uint64) (result uint64) {
	for count := 0; from != 0 && count <= min(p.Max, p.Min+len(word)); count++ {
		if count >= p.Min {
			result |= from
		}
		var next uint64
		switch p.Kind {
		case Sequence:
			next = from
			for _, child := range p.Children {
				next = ends(child, word, next)
			}
		case Choice:
			for _, child := range p.Children {
				next |= ends(child, word, from)
			}
		default:
			for at := range len(word) {
				if word[at] == p.Element.Name.Local()[0] {
					next |= from & (1 << at) << 1
				}
			}
		}
		if count >= p.Min && next&^result == 0 {
			break
		}
		from = next
	}
	return result
}

// randomParticle makes models that are often ambiguous, since those must work too.
func randomParticle(random *rand.Rand, depth int) *Particle {
	occurs := [][2]int{{1, 1}, {1, 1}, {0, 1}, {0, Unbounded}, {1, Unbounded}, {2, 2}, {1, 2}, {0, 3}, {2, 3}, {3, 5}, {2, Unbounded}, {0, 99999}}
	chosen := occurs[random.IntN(len(occurs))]
	p := &Particle{Min: chosen[0], Max: chosen[1]}
	if depth == 0 || random.IntN(4) == 0 {
		p.Element = &Element{Name: name(string(rune('a' + random.IntN(4))))}
		return p
	}
	p.Kind = Sequence + Compositor(random.IntN(2))
	for range []int{0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 8}[random.IntN(12)] {
		p.Children = append(p.Children, randomParticle(random, depth-1))
	}
	return p
}

// sample writes a word that p matches, unless it is cut short for length.
func sample(random *rand.Rand, p *Particle, word *[]byte) {
	for range min(p.Max, p.Min+random.IntN(3)) {
		switch {
		case len(*word) > 16:
		case p.Element != nil:
			*word = append(*word, p.Element.Name.Local()...)
		case p.Kind == Choice && len(p.Children) > 0:
			sample(random, p.Children[random.IntN(len(p.Children))], word)
		default:
			for _, child := range p.Children {
				sample(random, child, word)
			}
		}
	}
}

func show(p *Particle) string {
	if p.Element != nil {
		return fmt.Sprintf("%s{%d,%d}", p.Element.Name.Local(), p.Min, p.Max)
	}
	var children []string
	for _, child := range p.Children {
		children = append(children, show(child))
	}
	return fmt.Sprintf("%s(%s){%d,%d}", []string{Sequence: "sequence", Choice: "choice"}[p.Kind], strings.Join(children, " "), p.Min, p.Max)
}

// follow runs a word through a model as the validator does, and also returns
// the most rivals that there were.
func follow(model *automaton, word string) (accepted bool, rivals int) {
	var (
		c  cursor
		st stepper
	)
	names := []xmlscan.Name{name("a"), name("b"), name("c"), name("d")}
	c.reset(model)
	for _, letter := range word {
		if c.shortcut(names[letter-'a']) == nil {
			if e, _ := st.advance(&c, names[letter-'a'], nil); e == nil {
				return false, rivals
			}
		}
		rivals = max(rivals, len(c.rivals))
	}
	return c.complete(), rivals
}

func TestCursorAgreesWithNaiveMatcher(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	outcomes := map[bool]int{}
	for range 3000 {
		p := randomParticle(random, 3)
		model := newAutomaton(p)
		for range 12 {
			var word []byte
			sample(random, p, &word)
			switch at := random.IntN(len(word) + 1); random.IntN(3) {
			case 0:
				word = []byte(string(word[:at]) + string(rune('a'+random.IntN(4))) + string(word[at:]))
			case 1:
				word = append(word[:at], word[min(at+1, len(word)):]...)
			}
			want := ends(p, string(word), 1)>>len(word) == 1
			if got, _ := follow(model, string(word)); got != want {
				t.Fatalf("%s on %q: got %v, want %v", show(p), word, got, want)
			}
			outcomes[want]++
		}
	}
	if min(outcomes[true], outcomes[false]) < 8000 {
		t.Errorf("the words are one-sided: %v", outcomes)
	}
}

func TestLargeCounts(t *testing.T) {
	nest := func(counts ...int) *Particle {
		p := &Particle{Min: counts[0], Max: counts[1], Element: &Element{Name: name("a")}}
		for i := 2; i < len(counts); i += 2 {
			p = &Particle{Min: counts[i], Max: counts[i+1], Kind: Sequence, Children: []*Particle{p}}
		}
		return p
	}
	for _, c := range []struct {
		p                 *Particle
		accepted, refused []int
	}{
		{nest(0, 99999), []int{0, 99999}, []int{100_000}},
		{nest(1, 300, 1, 300), []int{1, 301, 90_000}, []int{0, 90_001}},
		{nest(1, 2, 5000, 5000), []int{5000, 7777, 10_000}, []int{4999, 10_001}},
		{nest(100, 101, 1, 99999), []int{101, 200, 303, 50_000}, []int{102, 199, 304}},
		{nest(1, 99999, 1, 99999, 1, 99999, 0, 99999), []int{0, 120_000}, nil},
		{nest(2, 40, 2, 40, 2, 40), []int{8, 64_000}, []int{7, 64_001}},
	} {
		model := newAutomaton(c.p)
		for want, lengths := range map[bool][]int{true: c.accepted, false: c.refused} {
			for _, length := range lengths {
				if got, rivals := follow(model, strings.Repeat("a", length)); got != want || rivals > 100 {
					t.Errorf("%s on %d: got %v with %d rivals, want %v", show(c.p), length, got, rivals, want)
				}
			}
		}
	}
}
