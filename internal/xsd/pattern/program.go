package pattern

import (
	"fmt"
	"slices"
)

// maxCounters limits how deeply counted repeats may nest.
const maxCounters = 8

// counters holds the turns done by each enclosing counted repeat, outermost first.
type counters [maxCounters]int32

type opcode uint8

const (
	// accept ends the pattern. It is instruction 0.
	accept opcode = iota
	// consume takes a character of set, and goes to next.
	consume
	// fork goes to both next and other.
	fork
	// loop goes to its body at next while its counter is below max, and leaves
	// for other once the counter has reached its minimum.
	loop
	// turn adds one to the counter, up to max, and goes back to its loop at next.
	turn
)

// instruction is a state of a nondeterministic automaton. Repeats are counted,
// not unrolled, so {1,99999} compiles to no more than {1,2} does.
type instruction struct {
	op          opcode
	counter     uint8
	next, other int32
	max         int32
	set         set
	// minimums holds the least count of each enclosing repeat.
	minimums counters
}

type compiler struct {
	program  []instruction
	minimums counters
	depth    uint8
	err      error
}

func compile(root *node) (program []instruction, start int32, err error) {
	c := compiler{program: []instruction{{op: accept}}}
	start = c.compile(root, 0)
	return c.program, start, c.err
}

func (c *compiler) emit(in instruction) int32 {
	in.minimums = c.minimums
	c.program = append(c.program, in)
	return int32(len(c.program) - 1)
}

// compile emits code that matches n and goes on to next, and returns its entry.
func (c *compiler) compile(n *node, next int32) int32 {
	switch n.kind {
	case character:
		return c.emit(instruction{op: consume, set: n.set, next: next})
	case choice:
		entry := c.compile(n.parts[0], next)
		for _, part := range n.parts[1:] {
			entry = c.emit(instruction{op: fork, next: c.compile(part, next), other: entry})
		}
		return entry
	case repeat:
		return c.repeat(n, next)
	default:
		for _, part := range slices.Backward(n.parts) {
			next = c.compile(part, next)
		}
		return next
	}
}

func (c *compiler) repeat(n *node, next int32) int32 {
	switch {
	case n.min == 1 && n.max == 1:
		return c.compile(n.parts[0], next)
	case n.min == 0 && n.max == 1:
		return c.emit(instruction{op: fork, next: c.compile(n.parts[0], next), other: next})
	case n.min <= 1 && n.max == unbounded:
		again := c.emit(instruction{op: fork, other: next})
		body := c.compile(n.parts[0], again)
		c.program[again].next = body
		if n.min == 0 {
			return again
		}
		return body
	case c.depth == maxCounters:
		c.err = fmt.Errorf("counted repeats are nested more than %d deep", maxCounters)
		return next
	}
	highest := n.max
	if highest == unbounded {
		highest = n.min // further turns change nothing
	}
	counter := c.depth
	c.minimums[counter] = n.min
	c.depth++
	head := c.emit(instruction{op: loop, counter: counter, max: n.max, other: next})
	body := c.compile(n.parts[0], c.emit(instruction{op: turn, counter: counter, max: highest, next: head}))
	c.program[head].next = body
	c.depth--
	c.minimums[counter] = 0
	return head
}
