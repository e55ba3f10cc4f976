package httpx

import (
	"errors"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/spool"
)

const (
	// requestMemory covers a request's connection, goroutine and copy buffer, and gzipMemory its decompressor.
	requestMemory = 80 << 10
	gzipMemory    = 96 << 10
	// streamWindow is how much of a body HTTP/2 takes in before it is read.
	streamWindow = 256 << 10
	// displaceLag is how far an upload must be behind min_rate to lose its place to a new request.
	displaceLag = 2 * time.Second
)

var (
	errTooMany  = errors.New("too many requests are in progress")
	errStopping = errors.New("the engine is stopping")
)

// processIntake serves every location, since they share one machine's memory and disk.
var processIntake = newIntake(128<<20, 2<<30)

// intake admits requests, and bounds what they hold between them.
type intake struct {
	memory, disk           spool.Budget
	memoryLimit, diskLimit int64

	mu      sync.Mutex
	uploads map[*upload]struct{}
}

func newIntake(memoryLimit, diskLimit int64) *intake {
	return &intake{memoryLimit: memoryLimit, diskLimit: diskLimit, uploads: map[*upload]struct{}{}}
}

// admit counts a request in, until the upload is released. If there is no room
// it makes some by ending slow uploads, which could otherwise keep everyone out.
func (in *intake) admit(l *location, w http.ResponseWriter, r *http.Request) (*upload, error) {
	switch limit := int64(l.config.MaxSize); {
	case r.ContentLength > limit:
		return nil, &http.MaxBytesError{Limit: limit}
	case r.ContentLength > in.memoryLimitForBodies() && r.ContentLength > in.diskLimitFor(l)-in.disk.Used():
		// Nothing is reserved for a declared length, which costs a client nothing to claim.
		return nil, spool.ErrOverBudget
	}
	u := &upload{location: l, body: r.Body, control: *http.NewResponseController(w), memory: memoryFor(r)}
	for {
		displaced, err := in.add(u)
		if displaced == nil {
			return u, err
		}
		<-displaced
	}
}

// add counts u in, or fails, or interrupts another upload and returns a channel that closes when that has gone.
func (in *intake) add(u *upload) (displaced <-chan struct{}, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	l := u.location
	locationFull := l.admitted >= l.config.Concurrency
	switch {
	case l.stopping:
		return nil, errStopping
	case !locationFull && in.memory.Take(u.memory, in.memoryLimit):
		l.admitted++
		in.uploads[u] = struct{}{}
		return nil, nil
	}
	var slowest *upload
	worst, now := displaceLag, time.Now()
	for other := range in.uploads {
		if lag := other.lagAt(now); lag > worst && (!locationFull || other.location == l) {
			slowest, worst = other, lag
		}
	}
	if slowest == nil {
		return nil, errTooMany
	}
	slowest.released = make(chan struct{})
	slowest.interrupt(errDisplaced)
	return slowest.released, nil
}

func (in *intake) release(u *upload) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.uploads, u)
	u.location.admitted--
	in.memory.Release(u.memory)
	if u.released != nil {
		close(u.released)
	}
}

// interruptAll ends those of a location's requests whose bodies are still arriving.
func (in *intake) interruptAll(l *location) {
	in.mu.Lock()
	defer in.mu.Unlock()
	l.stopping = true
	for u := range in.uploads {
		if u.location == l {
			u.interrupt(errStopping)
		}
	}
}

func (in *intake) newBuffer(l *location) *spool.Budgeted {
	return spool.NewBudgeted(l.env.TempDir,
		spool.Quota{Budget: &in.memory, Limit: in.memoryLimitForBodies()}, spool.Quota{Budget: &in.disk, Limit: in.diskLimitFor(l)})
}

// memoryLimitForBodies leaves room to admit requests. A body can go to disk instead.
func (in *intake) memoryLimitForBodies() int64 { return in.memoryLimit / 2 }

// diskLimitFor leaves room for a location's largest body beside another.
func (in *intake) diskLimitFor(l *location) int64 {
	return max(in.diskLimit, 2*min(int64(l.config.MaxSize), math.MaxInt64/2))
}

// memoryFor estimates what a request holds besides its body.
func memoryFor(r *http.Request) int64 {
	size := int64(requestMemory)
	for name, values := range r.Header {
		for _, value := range values {
			size += 2 * int64(len(name)+len(value)+32) // they are copied into a property
		}
	}
	if r.Header["Content-Encoding"] != nil {
		size += gzipMemory
	}
	if r.ProtoMajor > 1 && r.ContentLength < 0 {
		size += streamWindow
	} else if r.ProtoMajor > 1 {
		size += min(r.ContentLength, streamWindow)
	}
	return size
}
