package console

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/transform/btm"
)

// randomDesign has chains, circles, idle functoids and links to functoids that are gone.
func randomDesign(r *rand.Rand, nodes, functoids, links int) *btm.Design {
	tree := func() []btm.Node {
		list := []btm.Node{{Name: "Root", Parent: -1}}
		for i := range nodes {
			parent := i
			for parent > 0 && r.IntN(4) > 0 {
				parent = list[parent].Parent
			}
			list = append(list, btm.Node{Name: strings.Repeat("n", 1+r.IntN(50)), Parent: parent})
		}
		return list
	}
	var page btm.Page
	for i := range functoids {
		page.Functoids = append(page.Functoids, &btm.Functoid{ID: strconv.Itoa(i), Name: "Addition"})
	}
	end := func() btm.End {
		if r.IntN(2) == 0 {
			return btm.End{Functoid: strconv.Itoa(r.IntN(functoids + 1))}
		}
		return btm.End{Path: "/", Node: r.IntN(nodes + 1)}
	}
	for i := range links {
		link := &btm.Link{ID: strconv.Itoa(i), From: end(), To: end()}
		if to, err := strconv.Atoi(link.To.Functoid); err == nil && to < functoids {
			page.Functoids[to].Parameters = append(page.Functoids[to].Parameters, btm.Parameter{Link: link.ID})
		}
		page.Links = append(page.Links, link)
	}
	return &btm.Design{Source: tree(), Target: tree(), Pages: []btm.Page{page}}
}

func TestLayoutsNeverOverlap(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		g := newMapGraph(randomDesign(r, r.IntN(40), r.IntN(30), r.IntN(80))).onPage(1, seed%2 == 0)
		l := newMapLayout(g)
		for _, column := range l.columns {
			bottom := 0.0
			for _, s := range column {
				if !(s.y-s.height/2 > bottom-0.01) {
					t.Fatalf("seed %d: in column %d, a slot at %v overlaps what ends at %v", seed, s.column, s.y, bottom)
				}
				bottom = s.bottom()
			}
		}
		d := drawMap(g)
		if len(d.Functoids) != len(g.functoids) || strings.Count(d.Wires, "M") != len(g.edges) {
			t.Fatalf("seed %d: it draws %d functoids of %d, and %d links of %d", seed, len(d.Functoids), len(g.functoids), strings.Count(d.Wires, "M"), len(g.edges))
		}
		for i, row := range d.Target {
			if row.vertex != g.target[i] || row.X+row.Width > d.Width || row.Y+rowHeight > d.Height {
				t.Fatalf("seed %d: row %d is out of order, or outside the drawing", seed, i)
			}
		}
	}
}

func BenchmarkDrawMap(b *testing.B) {
	for _, links := range []int{500, 5000} {
		design := randomDesign(rand.New(rand.NewPCG(1, 0)), links, links/2, links)
		b.Run(strconv.Itoa(links), func(b *testing.B) {
			for b.Loop() {
				drawMap(newMapGraph(design).onPage(0, false))
			}
		})
	}
}
