//go:build unix

package engine_test

import (
	"fmt"
	"strings"
	"testing"
)

// fatalCommand passes its input on, unless that holds the word. Then it ends the engine with a fault.
const fatalCommand = `{command: [sh, -c, 'body=$(cat); case $body in *%s*) kill -ABRT $PPID; while kill -0 $PPID; do sleep 0.05; done 2>&-;; esac; printf %%s "$body"']}`

// deathsUntilIdle runs the engine until it ends by itself.
func (a *app) deathsUntilIdle() (deaths int) {
	for ; deaths < 5; deaths++ {
		if output, _ := a.command("run", "--until-idle").CombinedOutput(); !strings.Contains(string(output), "\ngoroutine ") {
			break
		}
	}
	return deaths
}

func TestInputThatKillsTheEngineTwiceIsSetAside(t *testing.T) {
	a := newApp(t, `receive: {orders: {locations: {drop: {file: {folder: in, patience: 1ms}, pipeline: {decode: [%s]}}}}}
send: {out: {filter: 'BTS.ReceivePortName == "orders"', pipeline: {encode: [%s]}, file: {folder: out}}}
`, fmt.Sprintf(fatalCommand, "fatal-in"), fmt.Sprintf(fatalCommand, "fatal-out"))
	causes := func() (all []string) {
		for _, c := range a.status().Causes {
			all = append(all, fmt.Sprint(c.Count, " ", c.Side, " ", c.Code))
		}
		return all
	}
	for _, id := range []string{"1", "fatal-in", "2"} {
		a.write("in/"+id+".xml", order(id))
	}
	a.equal([]any{2, []string{"1 receive crashed-engine"}, "1 2"}, []any{a.deathsUntilIdle(), causes(), a.orders("out")})

	a.postroom("resume", "--all")
	a.equal([]any{2, []string{"1 receive crashed-engine"}}, []any{a.deathsUntilIdle(), causes()})

	a.write("in/3.xml", batch("3", "fatal-out", "4"))
	a.equal([]any{2, []string{"1 receive crashed-engine", "1 send crashed-engine"}, "1 2 3 4"}, []any{a.deathsUntilIdle(), causes(), a.orders("out")})
}
