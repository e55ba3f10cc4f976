package httpx

import (
	"io"
	"net/http"
	"sync"

	"github.com/postroom-io/postroom/internal/adapter"
)

// loan lends a message's body to net/http, which may go on reading after the
// answer has come, and does not close a body opened for a redirect that is then
// declined. The message is ours only until Send returns.
type loan struct {
	message *adapter.Outbound

	mu     sync.Mutex
	opened []io.Closer
	ended  bool
}

func (l *loan) open() (io.Reader, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	body, err := l.message.Open()
	if err != nil {
		return nil, err
	}
	l.opened = append(l.opened, body)
	return lentReader{l, body}, nil
}

func (l *loan) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	for _, body := range l.opened {
		body.Close()
	}
}

type lentReader struct {
	*loan
	body io.Reader
}

func (r lentReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return 0, http.ErrBodyReadAfterClose
	}
	return r.body.Read(p)
}
