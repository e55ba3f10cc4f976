package xpath

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

// Function is an extension function. It may keep strings, but not args or nodes.
// An error ends the run.
type Function func(env *Env, args []Value) (Value, error)

// Limits bounds a run. Zero means the default for a small input.
type Limits struct {
	// Steps counts instructions, nodes visited and, by the eight, bytes of text.
	Steps int64
	// Bytes bounds the output, and also the values that are held at one time.
	Bytes int
}

// DefaultLimits returns the limits for an input of that size.
func DefaultLimits(size int) Limits {
	return Limits{Steps: 50_000_000 + 1000*int64(size), Bytes: int(min(64<<20+32*int64(size), math.MaxInt32))}
}

const (
	chunkSize = 32 << 10
	// checkEvery is the number of steps between looks at the context and the limit.
	checkEvery = 1 << 14
	// bytesPerStep makes work on long strings count.
	bytesPerStep = 8
	nodeSize     = 16
)

// Env is the state of one run. It is for one goroutine.
type Env struct {
	// Now is the run's clock, in the local zone. It stands still.
	Now time.Time
	// Seed decides the run's GUIDs.
	Seed [16]byte
	// Position and Size are those of the context node.
	Position, Size int
	// Slots holds variables, and Frame is where those of the current template start.
	Slots []Value
	Frame int
	// Host belongs to the language around XPath.
	Host any
	// Turn may be nil.
	Turn Turn

	ctx    context.Context
	limits Limits
	fuel   int   // steps until the next check
	spent  int64 // steps, including all of fuel
	held   int   // bytes of strings and fragments that may still be in use

	small   int // bytes that the run may take without calling Grow
	hasTurn bool

	nodes     []Node  // a stack of node-sets; see Mark
	arguments []Value // a stack of the arguments of extension functions
	scratch   []byte  // a stack of strings that are being made
	chunk     []byte  // finished strings; never overwritten, and left to the collector when full

	translation translation
	states      map[any]any
	guids       uint64
	documents   int
}

// Reset starts a run, in the memory of the last one.
func (e *Env) Reset(ctx context.Context, limits Limits) {
	defaults := DefaultLimits(0)
	e.ctx, e.limits = ctx, Limits{cmp.Or(limits.Steps, defaults.Steps), cmp.Or(limits.Bytes, defaults.Bytes)}
	e.Position, e.Size, e.Frame, e.small = 1, 1, 0, e.limits.Bytes/largeShare
	e.fuel, e.spent, e.held, e.guids, e.documents = 0, 0, 0, 0, 0
	e.Slots, e.nodes, e.arguments, e.scratch = e.Slots[:0], e.nodes[:0], e.arguments[:0], e.scratch[:0]
	clear(e.states)
}

// fault is what Fail panics with.
type fault struct{ error }

// Fail ends the run, if err is not nil.
func (e *Env) Fail(err error) {
	if err != nil {
		panic(fault{err})
	}
}

// Failf ends the run.
func (e *Env) Failf(format string, args ...any) { e.Fail(fmt.Errorf(format, args...)) }

// Catch runs f, and returns the error with which it failed.
func (e *Env) Catch(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case fault:
			err = r.error
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// Spend counts steps. It returns an error once there have been too many, or the run is cancelled.
func (e *Env) Spend(steps int) error {
	if e.fuel -= steps; e.fuel < 0 {
		return e.refuel()
	}
	return nil
}

// Step is Spend that fails the run.
func (e *Env) Step(steps int) {
	if e.fuel -= steps; e.fuel < 0 {
		e.mustRefuel()
	}
}

func (e *Env) mustRefuel() { e.Fail(e.refuel()) }

func (e *Env) refuel() error {
	if e.spent, e.fuel = e.Steps(), 0; e.spent > e.limits.Steps {
		return fmt.Errorf("the map took more than the limit of %s steps; look for a loop or recursion that never ends, or a search that xsl:key could replace",
			humanize.Comma(e.limits.Steps))
	}
	e.fuel = int(min(checkEvery, e.limits.Steps-e.spent))
	e.spent += int64(e.fuel)
	return e.ctx.Err()
}

// Steps is how many the run has taken.
func (e *Env) Steps() int64 { return e.spent - int64(e.fuel) }

// MaxBytes is the size of the largest value that a function may make.
func (e *Env) MaxBytes() int { return e.limits.Bytes }

// Hold counts memory until the next Release, and fails the run if there is too much.
func (e *Env) Hold(bytes int) {
	e.held += bytes
	e.CheckRoom(0)
}

// CheckRoom fails the run if there is no room for that much memory beside what is held.
func (e *Env) CheckRoom(bytes int) {
	if bytes += e.held + len(e.scratch) + len(e.nodes)*nodeSize; bytes > e.small {
		e.makeRoom(bytes)
	}
}

func (e *Env) makeRoom(bytes int) {
	if bytes > e.limits.Bytes {
		e.Failf("the map's values take more than the limit of %s; look for text or a variable that grows without end", humanize.IBytes(uint64(e.limits.Bytes)))
	}
	e.Fail(e.Grow(bytes))
}

// Mark is a point to which Release returns.
type Mark struct{ nodes, held int }

// Mark notes what is in use. Node-sets that are made later last until it is released.
func (e *Env) Mark() Mark { return Mark{len(e.nodes), e.held} }

// Release ends the life of the node-sets that were made since the mark.
func (e *Env) Release(m Mark) { e.nodes, e.held = e.nodes[:m.nodes], m.held }

// Detach returns v in a form that outlasts the release of the mark.
func (e *Env) Detach(v Value, m Mark) Value {
	if v.kind == NodeSet && len(v.nodes) <= len(e.nodes)-m.nodes { // a larger set lies elsewhere
		v.nodes = slices.Clone(v.nodes)
	}
	return v
}

// Push makes a node-set, which the caller may reorder.
func (e *Env) Push(nodes ...Node) []Node {
	start := len(e.nodes)
	e.nodes = append(e.nodes, nodes...)
	return e.nodes[start:]
}

// Union returns a node-set of all that fill passes to add.
func (e *Env) Union(fill func(add func(...Node))) []Node {
	start := len(e.nodes)
	fill(func(nodes ...Node) {
		e.Step(len(nodes))
		e.nodes = append(e.nodes, nodes...)
	})
	e.sortFrom(start)
	return e.nodes[start:]
}

// sortFrom puts the top of the stack in document order, without repeats.
func (e *Env) sortFrom(start int) {
	nodes := e.nodes[start:]
	for i := 1; i < len(nodes); i++ {
		if Compare(nodes[i-1], nodes[i]) >= 0 {
			e.Step(4 * len(nodes))
			slices.SortFunc(nodes, Compare)
			e.nodes = e.nodes[:start+len(slices.Compact(nodes))]
			return
		}
	}
}

// Keep returns a copy of b as a string.
func (e *Env) Keep(b []byte) string {
	e.Step(len(b) / bytesPerStep)
	e.Hold(len(b))
	if len(b) > chunkSize/8 {
		return string(b)
	}
	e.chunk = append(freshRoom(e.chunk, len(b)), b...)
	return view(e.chunk)
}

// keepScratch pops the string that starts at that index of scratch.
func (e *Env) keepScratch(start int) string {
	made := e.scratch[start:]
	e.scratch = e.scratch[:start]
	return e.Keep(made)
}

// NextOrder returns an Order for a document of this run. Those that outlast runs count down from -1.
func (e *Env) NextOrder() int {
	e.documents++
	return e.documents
}

// State returns what create made for that key in this run.
func (e *Env) State(key any, create func() any) any {
	state, made := e.states[key]
	if !made {
		if e.states == nil {
			e.states = map[any]any{}
		}
		state = create()
		e.states[key] = state
	}
	return state
}

// NewGUID returns the next of a series of version 4 UUIDs that depends only on Seed.
func (e *Env) NewGUID() [16]byte {
	e.guids++
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(e.Seed[:], e.guids))
	sum[6], sum[8] = sum[6]&0x0F|0x40, sum[8]&0x3F|0x80
	return [16]byte(sum[:16])
}
