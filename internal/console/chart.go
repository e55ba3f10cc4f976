package console

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

// A chart is drawn in a square of this side, and stretched by the browser.
const chartSide = 1000

type chart struct {
	Title, Unit string
	Series      []series
	// Scale labels the top, middle and bottom, and Times the left, middle and right.
	Scale, Times []string
	// Columns carry the figures that show under the pointer.
	Columns []column
	Empty   bool
}

type series struct {
	Name, Class string
	// Figure is the total of a flow, or the present value of a level.
	Figure int
	// Line and Area are SVG paths.
	Line, Area string

	value func(ops.Point) int
}

type column struct {
	X, Width float64
	Text     string
}

func charts(history *ops.History, status *ops.Status, length time.Duration) (throughput, backlog chart) {
	step := time.Duration(history.StepSeconds) * time.Second
	throughput = chart{Title: "Throughput", Unit: "messages every " + spoken(step), Series: []series{
		{Name: "received", Class: "busy", value: func(p ops.Point) int { return p.Received }},
		{Name: "delivered", Class: "good", value: func(p ops.Point) int { return p.Delivered }},
	}}
	for _, p := range history.Points {
		throughput.Series[0].Figure += p.Received
		throughput.Series[1].Figure += p.Delivered
	}
	backlog = chart{Title: "Backlog", Unit: "messages waiting", Series: []series{
		{Name: "queued", Class: "warn", Figure: status.Queued, value: func(p ops.Point) int { return p.Queued }},
		{Name: "suspended", Class: "bad", Figure: status.Suspended, value: func(p ops.Point) int { return p.Suspended }},
	}}
	throughput.draw(history.Points, status.Time, length, step)
	backlog.draw(history.Points, status.Time, length, step)
	return throughput, backlog
}

// draw plots each point as a level stretch one step long.
func (c *chart) draw(points []ops.Point, end time.Time, length, step time.Duration) {
	clock := "15:04"
	if length >= 24*time.Hour {
		clock = "Mon 15:04"
	}
	start := end.Add(-length)
	c.Times = []string{start.Format(clock), start.Add(length / 2).Format(clock), "now"}
	x := func(t time.Time) float64 {
		return float64(min(max(t.Sub(start), 0), length)*10/(length/chartSide)) / 10
	}
	highest := 0
	for _, p := range points {
		figures := []string{p.Time.Format(clock)}
		for _, s := range c.Series {
			highest = max(highest, s.value(p))
			figures = append(figures, wording.Number(s.value(p))+" "+s.Name)
		}
		c.Columns = append(c.Columns, column{x(p.Time), chartSide * float64(step*1000/length) / 1000, strings.Join(figures, " · ")})
	}
	top := roundScale(highest)
	c.Scale, c.Empty = []string{wording.Number(top), wording.Number(top / 2), "0"}, highest == 0
	if c.Empty {
		return
	}
	for i := range c.Series {
		s := &c.Series[i]
		y := func(p ops.Point) int { return chartSide - s.value(p)*chartSide/top }
		var steps strings.Builder
		for _, p := range points {
			fmt.Fprintf(&steps, "V%dH%g", y(p), x(p.Time.Add(step)))
		}
		s.Line = fmt.Sprintf("M%g %d%s", x(points[0].Time), y(points[0]), &steps)
		s.Area = fmt.Sprintf("M%g %d%sV%[2]dZ", x(points[0].Time), chartSide, &steps)
	}
}

// roundScale returns a round, even number that is at least n.
func roundScale(n int) int {
	multiples := []int{2, 4, 6, 8, 10}
	for power := 1; ; power *= 10 {
		if i := slices.IndexFunc(multiples, func(m int) bool { return m*power >= n }); i >= 0 {
			return multiples[i] * power
		}
	}
}

func spoken(d time.Duration) string {
	if d%time.Minute == 0 {
		return strings.TrimPrefix(counted(int(d.Minutes()), "minute"), "1 ")
	}
	return counted(int(d.Seconds()), "second")
}
