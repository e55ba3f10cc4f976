package httpx

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

var errDisplaced = errors.New("the body was arriving slowly, and its place was needed for another request")

// upload reads an admitted request's body, and holds the client to the least rate.
type upload struct {
	location *location
	body     io.ReadCloser
	// Setting a deadline fails only on a closed connection, which a read reports.
	control http.ResponseController
	// memory is its share of the budget, apart from the body.
	memory int64
	// released is set if a request waits for its place. The intake's lock guards it.
	released chan struct{}
	// received counts the bytes as they were sent.
	received int64

	mu sync.Mutex
	// lag grows while a read waits, and shrinks by the time that the bytes are
	// worth at min_rate. It is never negative, so a fast start buys no long stall.
	lag time.Duration
	// waitingSince is zero between reads: time that we spend is not the client's fault.
	waitingSince time.Time
	interrupted  error
}

func (u *upload) Read(p []byte) (int, error) {
	if err := u.beginRead(); err != nil {
		return 0, err
	}
	n, err := u.body.Read(p)
	return n, cmp.Or(u.endRead(n, err == io.EOF), err)
}

func (u *upload) Close() error { return u.body.Close() }

func (u *upload) beginRead() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.interrupted == nil {
		u.waitingSince = time.Now()
		_ = u.control.SetReadDeadline(u.waitingSince.Add(time.Duration(u.location.config.Timeout) - u.lag))
	}
	return u.interrupted
}

func (u *upload) endRead(n int, last bool) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.received += int64(n)
	worth := time.Duration(n) * time.Second / time.Duration(u.location.config.MinRate)
	u.lag, u.waitingSince = max(0, u.lag+time.Since(u.waitingSince)-worth), time.Time{}
	// The server goes on reading after the body, to notice a client that leaves, and
	// a deadline would cancel a long publication.
	if last && u.interrupted == nil {
		_ = u.control.SetReadDeadline(time.Time{})
	}
	return u.interrupted
}

// lagAt is zero unless the upload is waiting for its client, and can be interrupted.
func (u *upload) lagAt(now time.Time) time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.waitingSince.IsZero() || u.interrupted != nil {
		return 0
	}
	return u.lag + now.Sub(u.waitingSince)
}

// interrupt fails the read in progress and any later one. A body that has arrived whole is unaffected.
func (u *upload) interrupt(cause error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.interrupted = cause; !u.waitingSince.IsZero() {
		_ = u.control.SetReadDeadline(time.Now())
	}
}
