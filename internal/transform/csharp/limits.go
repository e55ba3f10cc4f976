package csharp

const (
	maxSteps  = 20_000_000 // in one call from XSLT; a step is about one statement
	maxStack  = 100_000    // the sum of function.stack over the calls in progress
	maxMemory = 128 << 20  // bytes that fields and variables can reach
	maxObject = 64 << 20   // bytes in one string or array

	valueSize = 32
	stepBatch = 4096
)

type budget struct {
	steps     int // since the last batch
	callSteps int
	stack     int
	allocated int // bytes since memory was last measured
	held      int // bytes at that time
}

func (r *Run) spend(steps int) {
	if r.steps += steps; r.steps >= stepBatch {
		r.settle()
	}
}

func (r *Run) settle() {
	if r.callSteps += r.steps; r.callSteps > maxSteps {
		r.fail("one call took more than %d million steps: is a loop endless?", maxSteps/1_000_000)
	}
	r.report(r.env.Spend, r.steps)
	r.steps = 0
}

func (r *Run) report(to func(int) error, amount int) {
	if to == nil {
		return
	}
	if err := to(amount); err != nil {
		failure := r.script.errorAt(r.at, err.Error())
		failure.Err = err
		panic(fatal{failure})
	}
}

func (r *Run) checkSize(bytes int) {
	if bytes > maxObject {
		r.fail("a string or a collection would take more than %d MB", maxObject>>20)
	}
}

func (r *Run) checkCount(items int) { r.checkSize(items * valueSize) }

// allocate accounts for a string or an array, if possible before it is made.
func (r *Run) allocate(bytes int) {
	r.checkSize(bytes)
	r.spend(bytes / 64)
	if r.allocated += bytes; r.allocated > min(r.held+maxMemory/32, maxMemory/4) {
		r.measureMemory()
	}
}

// measureMemory adds up what is still in use, since most of what a long document allocates is soon dropped.
func (r *Run) measureMemory() {
	total, seen := 0, map[*object]bool{}
	for pending := append([][]value{r.fields}, r.frames[:r.depth]...); len(pending) > 0; {
		values := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		r.spend(len(values) / 16)
		for _, v := range values {
			if total += valueSize + len(v.s); v.p == nil || v.p == v.p.typ.tag || seen[v.p] {
				continue
			}
			seen[v.p], pending = true, append(pending, v.p.items)
			total += 3 * valueSize
			switch data := v.p.data.(type) {
			case *builder:
				total += data.text.Len()
			case map[key]int:
				total += 2 * valueSize * len(data)
			}
		}
	}
	if r.allocated, r.held = 0, total; total > maxMemory {
		r.fail("the script holds more than %d MB", maxMemory>>20)
	}
	r.report(r.env.Grow, total)
}

// newString accounts for a string that the library has made.
func (r *Run) newString(s string) value {
	r.allocate(len(s))
	return stringValue(s)
}

func (r *Run) newItems(count int) []value {
	r.allocate((count + 3) * valueSize)
	return make([]value, count)
}
