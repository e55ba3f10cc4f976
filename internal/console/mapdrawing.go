package console

import (
	"fmt"
	"math"
	"strings"
	"unicode"
)

// Widths, in pixels. The drawing's text is monospaced, so that it can be measured here.
const (
	nodeCharacter     = 7.3 // at 12px, as in the style sheet
	functoidCharacter = 6.7 // at 11px
	indentWidth       = 12
	margin            = 12
	leastGap, mostGap = 30, 180
	leastDrawingWidth = 980
)

// mapDrawing is a layout in the terms of SVG.
type mapDrawing struct {
	Width, Height int
	// Wires is the path of all links, and Guides that of the lines from records to their children.
	// Unusual repeats the links that copy something other than a node's first text.
	Wires, Guides, Unusual    string
	Source, Functoids, Target []shape
}

// shape is a row of a tree, or a functoid's box.
type shape struct {
	*vertex
	// X and Y are its top left corner, and TextX is where its text starts.
	X, Y, Width, TextX int
	// Suffix is a functoid's ID, or says how often a node occurs.
	Text, Suffix, Note string
	// Wires is the path of its own links, which light up with it.
	Wires string

	// from and to are the x at which links meet it.
	from, to int
}

func drawMap(g *mapGraph) *mapDrawing {
	l, d := newMapLayout(g), &mapDrawing{}
	shapes, widths := map[*slot]*shape{}, make([]int, len(l.columns))
	for column, slots := range l.columns {
		for _, s := range slots {
			if d.Height = max(d.Height, int(s.bottom())+2*margin); s.vertex != nil {
				shapes[s] = newShape(s)
				widths[column] = max(widths[column], shapes[s].X+shapes[s].Width)
			}
		}
	}
	lefts := l.placeColumns(widths)
	d.Width = lefts[len(lefts)-1] + widths[len(widths)-1] + margin
	for s, sh := range shapes {
		if s.Functoid != nil {
			sh.Width = widths[s.column]
		}
		sh.X += lefts[s.column]
		sh.TextX, sh.from, sh.to = sh.X+6, sh.X, sh.X+sh.Width
	}
	d.drawWires(g, l, shapes, lefts, widths)
	var guides strings.Builder
	for column, slots := range l.columns {
		for _, s := range slots {
			switch sh := shapes[s]; {
			case sh == nil:
			case s.Functoid != nil:
				d.Functoids = append(d.Functoids, *sh)
			default:
				if s.parent != nil {
					parent := shapes[l.slots[s.parent]]
					fmt.Fprintf(&guides, "M%d %dV%dh5", parent.X+9, parent.Y+rowHeight-2, s.middle())
				}
				if column == 0 {
					d.Source = append(d.Source, *sh)
				} else {
					d.Target = append(d.Target, *sh)
				}
			}
		}
	}
	d.Guides = guides.String()
	return d
}

// placeColumns returns their left edges. Links that go a long way up or down need a wider gap to be told apart.
func (l *mapLayout) placeColumns(widths []int) []int {
	gaps, spare := make([]int, len(widths)-1), leastDrawingWidth-2*margin-widths[len(widths)-1]
	for column := range gaps {
		for _, s := range l.columns[column] {
			for _, next := range s.right {
				gaps[column] = max(gaps[column], int(math.Abs(next.y-s.y)))
			}
		}
		gaps[column] = min(leastGap+gaps[column]/6, mostGap)
		spare -= widths[column] + gaps[column]
	}
	gaps[0] += max(spare, 0) * 2 / 3
	gaps[len(gaps)-1] += max(spare, 0) / 3
	lefts := []int{margin}
	for column, gap := range gaps {
		lefts = append(lefts, lefts[column]+widths[column]+gap)
	}
	return lefts
}

func (s *slot) middle() int { return margin + int(s.y+0.5) }

// newShape places a vertex from the left edge of its column.
func newShape(s *slot) *shape {
	const padding = 12
	sh := &shape{vertex: s.vertex, Note: clip(strings.Join(strings.FieldsFunc(s.note(), func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }), "·"), 18)}
	if s.Functoid != nil {
		sh.Text, sh.Suffix, sh.Y = clip(s.Functoid.Name, 26), " "+clip(s.Functoid.ID, 6), s.middle()-17
		sh.Width = padding + int(functoidCharacter*float64(max(cells(sh.Text+sh.Suffix), cells(sh.Note))))
		return sh
	}
	const deepest = 16
	sh.Text, sh.X, sh.Y = clip(s.Node.Name, 36), indentWidth*min(s.depth, deepest), s.middle()-rowHeight/2
	sh.Suffix = [2][2]string{{"", "+"}, {"?", "*"}}[flagValue(s.Node.Optional)][flagValue(s.Node.Repeats)]
	sh.Width = padding + int(nodeCharacter*float64(cells(strings.TrimSpace(sh.Text+sh.Suffix+" "+sh.Note))))
	return sh
}

// cells is the width of text in a monospaced font.
func cells(text string) (n int) {
	for _, r := range text {
		n += 1 + flagValue(unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul))
	}
	return n
}

// drawWires curves between the columns, and runs level within them.
func (d *mapDrawing) drawWires(g *mapGraph, l *mapLayout, shapes map[*slot]*shape, lefts, widths []int) {
	var all, unusual strings.Builder
	own := map[*slot][]string{}
	for at, route := range l.routes {
		start, first, last := all.Len(), route[0], route[len(route)-1]
		fmt.Fprintf(&all, "M%d %d", shapes[first].to, first.middle())
		for i, to := range route[1:] {
			from := route[i]
			if x1, x2 := lefts[from.column]+widths[from.column], lefts[to.column]; from.middle() != to.middle() {
				bend := max((x2-x1)*2/5, 10)
				fmt.Fprintf(&all, "H%dC%d %d %d %d %d %[5]d", x1, x1+bend, from.middle(), x2-bend, to.middle(), x2)
			}
		}
		fmt.Fprintf(&all, "H%d", shapes[last].from)
		if g.edges[at].Copies != "" {
			unusual.WriteString(all.String()[start:])
		}
		own[first], own[last] = append(own[first], all.String()[start:]), append(own[last], all.String()[start:])
	}
	for s, wires := range own {
		shapes[s].Wires = strings.Join(wires, "")
	}
	d.Wires, d.Unusual = all.String(), unusual.String()
}
