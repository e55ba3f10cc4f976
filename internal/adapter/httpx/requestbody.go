package httpx

import (
	"errors"
	"io"
	"net/http"
	"sync"
)

var errClosedUnanswered = errors.New("the connection was closed")

// requestBody is a message's body as one request reads it. net/http may go on
// reading after the answer has come, but the message is ours only until Send
// returns, so Close waits for a read in progress and refuses any more.
type requestBody struct {
	// onRead is called before each read.
	onRead func()

	mu              sync.Mutex
	body            io.ReadCloser
	started, closed bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return 0, http.ErrBodyReadAfterClose
	}
	b.started = true
	b.onRead()
	return b.body.Read(p)
}

func (b *requestBody) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	return b.body.Close()
}

// hasStarted reports whether any of the body may have reached the server.
func (b *requestBody) hasStarted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.started
}

// ifUnread is the request's GetBody. When a reused connection closes without an
// answer, net/http takes an Idempotency-Key as leave to send the request again,
// on one idle connection after another. That is safe only if none of it has gone.
func (b *requestBody) ifUnread() (io.ReadCloser, error) {
	if b.hasStarted() {
		return nil, errClosedUnanswered
	}
	return io.NopCloser(b), nil
}
