package csharp

import (
	"errors"
	"fmt"
	"time"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// Env is all that a script can see of the world.
type Env struct {
	Now     time.Time // its Location is the local time zone
	NewGUID func() [16]byte
	// Spend, if set, is told of the steps taken, in batches. An error from it ends the run.
	Spend func(steps int) error
	// Grow, if set, is told now and then how many bytes the script holds, and may likewise end the run.
	Grow func(bytes int) error
}

// Run holds a script's fields for one document. It is not safe for concurrent use.
type Run struct {
	script *Script
	env    Env
	fields []value // nil until the first call

	frames [][]value // each call in progress has one; those from depth on wait to be used again
	depth  int
	locals []value  // the frame of the method that is running
	refs   []*value // a ref or out argument is an index into this
	result value    // of the last return statement
	at     position
	thrown *object // the exception on its way to a catch

	budget
}

// NewRun starts a document.
func (s *Script) NewRun(env Env) *Run { return &Run{script: s, env: env} }

// fatal is the panic that ends a run, and that no catch sees.
type fatal struct{ err *Error }

// thrown is the panic that carries Run.thrown up the stack.
type thrown struct{}

// Call runs a method. The kinds of args must be m.Params. After an error, the run is over.
func (r *Run) Call(m *Method, args []Value) (result Value, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case fatal:
			err = p.err
		case thrown:
			err = r.script.errorAt(r.at, r.thrown.data.(*dotnet.Exception).Error())
		default:
			panic(p)
		}
	}()
	r.callSteps = 0
	if r.fields == nil {
		r.fields = make([]value, r.script.fieldCount)
		r.invoke(r.script.initialize, r.push(r.script.initialize.slots))
	}
	r.at = m.function.declaration.at
	frame := r.push(m.function.slots)
	for i, p := range m.parameters {
		frame[i] = r.fromXPath(args[i], p.typ)
	}
	return r.toXPath(r.invoke(m.function, frame), m.result), nil
}

// push reserves a frame, whose slots hold leftovers.
func (r *Run) push(slots int) []value {
	if r.depth == len(r.frames) || len(r.frames[r.depth]) < slots {
		r.growFrames(slots)
	}
	r.depth++
	return r.frames[r.depth-1][:slots]
}

func (r *Run) growFrames(slots int) {
	if r.depth == len(r.frames) {
		r.frames = append(r.frames, nil, nil, nil, nil)
	}
	r.frames[r.depth] = make([]value, max(slots, 4))
}

// invoke runs a function in the frame that was pushed last, and pops that.
func (r *Run) invoke(f *function, frame []value) value {
	if r.stack += f.stack; r.stack > maxStack {
		r.fail("methods call each other too deeply: is the recursion endless?")
	}
	locals, at := r.locals, r.at
	r.locals = frame
	f.body(r)
	r.locals, r.at = locals, at
	r.stack -= f.stack
	r.depth--
	return r.result
}

// try runs a block, and gives the exception that ended it, if any.
func (r *Run) try(block statement) (next flow, exception *object) {
	locals, depth, refs, stack := r.locals, r.depth, len(r.refs), r.stack
	defer func() {
		if r.thrown != nil {
			_ = recover()
			exception, r.thrown = r.thrown, nil
			r.locals, r.depth, r.refs, r.stack = locals, depth, r.refs[:refs], stack
		}
	}()
	return block(r), nil
}

func (r *Run) raise(exception *object) {
	r.spend(100 + r.stack)
	r.thrown = exception
	panic(thrown{})
}

// throw raises an exception whose Message in .NET's words is not known.
func (r *Run) throw(exceptionType, detail string, args ...any) {
	r.check(dotnet.Throw(exceptionType, "", detail, args...))
}

var errNull = &dotnet.Exception{Type: "NullReferenceException", Message: "Object reference not set to an instance of an object."}

func (r *Run) fail(message string, args ...any) {
	panic(fatal{r.script.errorAt(r.at, fmt.Sprintf(message, args...))})
}

// check throws an exception. Any other error ends the run.
func (r *Run) check(err error) {
	if err == nil {
		return
	}
	if e, ok := errors.AsType[*dotnet.Exception](err); ok {
		r.raise(&object{typ: exceptionTypes[e.Type], data: e})
	}
	r.fail("%v", err)
}

// succeeded is for TryParse: it swallows an exception about the text, but not a refusal.
func (r *Run) succeeded(err error) bool {
	if e, ok := errors.AsType[*dotnet.Exception](err); !ok || e.Type == "ArgumentException" {
		r.check(err)
	}
	return err == nil
}

// outcome lets a call with an error be used in an expression, as must(call()).in(r).
type outcome[T any] struct {
	result T
	err    error
}

func must[T any](result T, err error) outcome[T] { return outcome[T]{result, err} }

func (o outcome[T]) in(r *Run) T {
	r.check(o.err)
	return o.result
}

func (r *Run) zone() *time.Location { return r.env.Now.Location() }
