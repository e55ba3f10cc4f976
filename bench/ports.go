package main

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"time"
)

// manyPorts scatters one envelope's documents over started ports.
func (b *bench) manyPorts() {
	const depots = 300
	scattered := reference
	scattered.status = "@depot"
	scattered.content += attributes("xs:string", "depot")
	scattered.write = func(w io.Writer, random *rand.Rand, number int) {
		var order strings.Builder
		orders.write(&order, random, number)
		fmt.Fprint(w, strings.Replace(order.String(), " ", fmt.Sprintf(` depot="D%d" `, random.IntN(depots)), 1))
	}
	w := b.generate(scattered)
	defer w.remove()
	var many []string
	for i := range depots {
		many = append(many, fmt.Sprintf(`depot-%d: {filter: Status == "D%[1]d", discard: {}}`, i))
	}
	heading(fmt.Sprint(w.count, " orders, scattered at random over `discard` ports"),
		"Store", "Ports", "Documents/s", "Share of one port's rate", "CPU µs a document", "Peak MB")
	for _, s := range stores {
		var one usage
		for _, ports := range [][]string{{"out: {filter: exists Id, discard: {}}"}, many} {
			a := b.newApplication(s, w, ports...)
			u, peak := b.peakMB(a.onePass(w.input))
			a.expect(counts{Delivered: w.count})
			a.removeStore()
			one = cmp.Or(one, u)
			row(string(s), fmt.Sprint(len(ports)), rate(w.count, u), share(u, one), millis(1000*u.cpu/time.Duration(w.count)), whole(peak))
		}
	}
}
