// Package pattern matches the regular expressions of XSD's pattern facet, in
// time linear in the text.
//
// Compiling only parses. A deterministic automaton is then built as texts need
// it, and kept, so that a byte usually costs one look-up in a table. Where the
// automaton would outgrow its budget, matching goes on without it.
package pattern

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

const (
	// tableBudget is roughly the most bytes that one pattern's automaton may take.
	tableBudget = 4 << 20
	// longRun is the count above which a state for each character is a waste.
	longRun = 100
)

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	expr    string
	program []instruction
	start   int32
	// run is set for one class repeated very often, as in .{1,65535}, which is
	// matched as .* and a length.
	run *node

	// table has a row for each state: for each class of the alphabet, the offset
	// of the next state's row, and then 1 if the state accepts. Readers take no
	// lock. A full table is replaced by a larger copy, and stays valid.
	table    atomic.Pointer[[]atomic.Uint32]
	alphabet alphabet
	prepare  sync.Once

	mutex   sync.Mutex // guards the rest
	machine *machine
	states  [][]thread
	rows    map[string]uint32
	budget  int
}

// These stand in the table in place of a row's offset. The first row, which
// spans both, is left unused.
const (
	// unknown marks a transition that has not been worked out.
	unknown = iota
	// dead marks one after which nothing can match.
	dead
)

// Compile parses the value of a pattern facet. An error gives the position of
// the fault, but does not repeat the expression.
func Compile(expr string) (*Pattern, error) {
	root, err := parse(expr)
	if err != nil {
		return nil, err
	}
	program, start, err := compile(root)
	if err != nil {
		return nil, err
	}
	p := &Pattern{expr: expr, program: program, start: start, budget: tableBudget}
	if root.kind == repeat && root.parts[0].kind == character && (root.min > longRun || root.max > longRun && root.max != unbounded) {
		p.run = root
		p.program, p.start, err = compile(&node{kind: repeat, parts: root.parts, max: unbounded})
	}
	return p, err
}

// String returns the expression as it was written.
func (p *Pattern) String() string { return p.expr }

// Match reports whether the whole of text, which is UTF-8, matches.
func (p *Pattern) Match(text []byte) bool {
	if p.run != nil {
		if length := utf8.RuneCount(text); length < int(p.run.min) || length > int(p.run.max) {
			return false
		}
	}
	p.prepare.Do(p.startTable)
	table, classes := *p.table.Load(), p.alphabet.size
	row := classes + 1 // the second row is the start
	for i := 0; i < len(text); {
		var class uint32
		r, size := rune(text[i]), 1
		if r < utf8.RuneSelf {
			class = p.alphabet.ascii[r]
		} else {
			r, size = utf8.DecodeRune(text[i:])
			class = p.alphabet.class(r)
		}
		next := table[row+class].Load()
		if next <= dead {
			var threads []thread
			if next == unknown {
				next, threads = p.learn(row, r)
			}
			if next <= dead {
				return next == unknown && newMachine(p.program).finish(threads, text[i+size:])
			}
			table = *p.table.Load()
		}
		row, i = next, i+size
	}
	return table[row+classes].Load() == 1
}

func (p *Pattern) startTable() {
	p.alphabet, p.machine, p.rows = newAlphabet(p.program), newMachine(p.program), map[string]uint32{}
	p.table.Store(new([]atomic.Uint32))
	p.addState(nil, "")
	p.rows[""] = dead
	p.machine.pending = []thread{{at: p.start}}
	threads := p.machine.settle(nil)
	p.addState(threads, stateKey(threads))
}

// learn works out where r leads from a row, and writes that in the table. If
// the state is new and the budget is spent, it returns the threads alone.
func (p *Pattern) learn(row uint32, r rune) (next uint32, threads []thread) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	threads = p.machine.step(nil, p.states[row/(p.alphabet.size+1)], r)
	key := stateKey(threads)
	next, known := p.rows[key]
	if !known && p.budget > 0 {
		next = p.addState(threads, key)
	}
	(*p.table.Load())[row+p.alphabet.class(r)].Store(next)
	return next, threads
}

func (p *Pattern) addState(threads []thread, key string) (row uint32) {
	width := p.alphabet.size + 1
	row = uint32(len(p.states)) * width
	p.states, p.rows[key] = append(p.states, threads), row
	p.budget -= 8*int(width) + 48*len(threads) + 64

	table := *p.table.Load()
	if int(row+width) > len(table) {
		larger := make([]atomic.Uint32, 2*(row+width))
		for i := range table {
			larger[i].Store(table[i].Load())
		}
		table = larger
		p.table.Store(&larger)
	}
	if accepts(threads) {
		table[row+width-1].Store(1)
	}
	return row
}

func stateKey(threads []thread) string {
	var key []byte
	for _, t := range threads {
		key = binary.AppendVarint(key, int64(t.at))
		for _, count := range t.counts {
			key = binary.AppendVarint(key, int64(count))
		}
	}
	return string(key)
}
