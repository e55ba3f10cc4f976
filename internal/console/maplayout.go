package console

import (
	"cmp"
	"slices"
)

// Heights, in pixels, with the space around each thing.
const (
	rowHeight      = 22
	functoidHeight = 42
	laneHeight     = 5
	// lowestRoot keeps the start of each tree in sight, however long the other is.
	lowestRoot = 100
)

// slot is room in one column: for a vertex or, with none, for a link that passes between functoids.
type slot struct {
	*vertex
	column int
	// y is its middle.
	height, y   float64
	left, right []*slot
}

// mapLayout arranges a graph in columns: the source, the functoids, and the target.
//
// The author's own grid is of no use, as it was drawn against trees that scroll. Here each functoid
// stands as far right as it can, and level with what it feeds. So the way to a target node is a
// straight line, and links cross in the one wide gap after the source.
type mapLayout struct {
	columns [][]*slot
	slots   map[*vertex]*slot
	// routes holds the slots along each edge.
	routes [][]*slot
}

func newMapLayout(g *mapGraph) *mapLayout {
	ranks, last := rankFunctoids(g), 1
	for _, rank := range ranks {
		last = max(last, rank+1)
	}
	l := &mapLayout{columns: make([][]*slot, last+1), slots: map[*vertex]*slot{}}
	for _, v := range g.source {
		l.slots[v] = l.add(v, 0, rowHeight)
	}
	for _, v := range g.target {
		l.slots[v] = l.add(v, last, rowHeight)
	}
	for _, v := range g.functoids {
		l.slots[v] = l.add(v, last-ranks[v], functoidHeight)
	}
	for _, e := range g.edges {
		from, to := l.slots[e.From], l.slots[e.To]
		route := []*slot{from}
		for column := from.column + 1; column < to.column; column++ {
			route = append(route, l.add(nil, column, laneHeight))
		}
		route = append(route, to)
		for i, s := range route[1:] {
			route[i].right, s.left = append(route[i].right, s), append(s.left, route[i])
		}
		l.routes = append(l.routes, route)
	}
	l.arrange()
	return l
}

func (l *mapLayout) add(v *vertex, column int, height float64) *slot {
	s := &slot{vertex: v, column: column, height: height, y: height / 2}
	if above := l.columns[column]; len(above) > 0 {
		s.y += above[len(above)-1].bottom()
	}
	l.columns[column] = append(l.columns[column], s)
	return s
}

func (s *slot) bottom() float64 { return s.y + s.height/2 }

// rankFunctoids counts for each the functoids on its longest way to the target, itself included.
func rankFunctoids(g *mapGraph) map[*vertex]int {
	const mostColumns = 24 // a link takes room in each one that it passes
	feeds, ranks := map[*vertex][]*vertex{}, map[*vertex]int{}
	for _, e := range g.edges {
		feeds[e.From] = append(feeds[e.From], e.To)
	}
	var rank func(*vertex) int
	rank = func(v *vertex) int {
		if v.Functoid != nil && ranks[v] == 0 {
			ranks[v] = 1 // idle functoids may be linked in a circle
			for _, next := range feeds[v] {
				ranks[v] = max(ranks[v], min(rank(next)+1, mostColumns))
			}
		}
		return ranks[v]
	}
	for _, v := range g.functoids {
		rank(v)
	}
	return ranks
}

// arrange draws each column towards its neighbour, to and fro, so that a crowded one makes room in the others.
func (l *mapLayout) arrange() {
	const rounds = 6
	last := len(l.columns) - 1
	toRight, toLeft := func(s *slot) []*slot { return s.right }, func(s *slot) []*slot { return s.left }
	for round := 0; last > 1; round++ {
		for column := last - 1; column > 0; column-- {
			align(l.columns[column], toRight, true)
		}
		if round == rounds {
			break
		}
		for column := 2; column <= last; column++ {
			align(l.columns[column], func(s *slot) []*slot {
				return filtered(toLeft(s), func(s *slot) bool { return s.column > 0 })
			}, false)
		}
	}
	align(l.columns[0], toRight, false)
}

// align moves a column's slots as near to the middle of their neighbours as they can come without overlapping.
func align(column []*slot, neighbours func(*slot) []*slot, mayReorder bool) {
	for _, s := range column {
		if near := neighbours(s); len(near) > 0 {
			s.y = 0
			for _, n := range near {
				s.y += n.y / float64(len(near))
			}
		}
	}
	if mayReorder {
		slices.SortStableFunc(column, func(a, b *slot) int { return cmp.Compare(a.y, b.y) })
	}
	// A run is slots that touch. Its shift is how far below their packed places its slots want to be, on average.
	type run struct {
		slots       int
		sum, weight float64
	}
	shift := func(r run) float64 { return r.sum / max(r.weight, 1) }
	var runs []run
	var packed float64
	var next run
	for i, s := range column {
		// A record with no links stays with the field below it.
		if next.slots++; s.vertex == nil || s.Node == nil || len(neighbours(s)) > 0 {
			next.sum, next.weight = s.y-packed-s.height/2, 1
		}
		if packed += s.height; next.weight == 0 && i < len(column)-1 {
			continue
		}
		for len(runs) > 0 && (next.weight == 0 || shift(runs[len(runs)-1]) > shift(next)) {
			above := runs[len(runs)-1]
			runs, next = runs[:len(runs)-1], run{above.slots + next.slots, above.sum + next.sum, above.weight + next.weight}
		}
		runs, next = append(runs, next), run{}
	}
	if packed = 0; len(runs) > 0 && column[0].vertex != nil && column[0].Node != nil {
		runs[0].sum = min(runs[0].sum, lowestRoot*runs[0].weight)
	}
	for _, r := range runs {
		for _, s := range column[:r.slots] {
			s.y, packed = packed+s.height/2+max(shift(r), 0), packed+s.height
		}
		column = column[r.slots:]
	}
}
