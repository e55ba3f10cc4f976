package httpx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
)

var errEncoding = errors.New("the only Content-Encoding understood is gzip")

// readBody spools the decoded body. The limit holds on both sides of the
// decompression.
func (l *location) readBody(w http.ResponseWriter, r *http.Request, to *spool.Buffer) error {
	limit := int64(l.config.MaxSize)
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: limit}
	}
	// Setting a deadline fails only on a closed connection, which a read reports.
	control := http.NewResponseController(w)
	interrupt := sync.OnceFunc(func() { _ = control.SetReadDeadline(time.Now()) })
	spare := context.AfterFunc(l.overdue, interrupt)
	defer func() {
		if !spare() {
			interrupt() // waits for it, since w must not be used after the handler returns
		}
	}()
	body := http.MaxBytesReader(w, progress{r.Body, func() error {
		_ = control.SetReadDeadline(time.Now().Add(time.Duration(l.config.Timeout)))
		return l.overdue.Err()
	}}, limit)
	switch strings.ToLower(strings.Join(r.Header["Content-Encoding"], ",")) {
	case "", "identity":
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return err
		}
		body = http.MaxBytesReader(w, unzipped, limit)
	default:
		return errEncoding
	}
	if _, err := adapter.Copy(to, body); err != nil {
		return err
	}
	// The server goes on reading, to notice a client that leaves, and a deadline
	// would cancel a long publication.
	_ = control.SetReadDeadline(time.Time{})
	return nil
}

// progress calls beforeRead ahead of each read, and stops if that fails.
type progress struct {
	io.ReadCloser
	beforeRead func() error
}

func (p progress) Read(buffer []byte) (int, error) {
	if err := p.beforeRead(); err != nil {
		return 0, err
	}
	return p.ReadCloser.Read(buffer)
}

func (l *location) refuseBody(w http.ResponseWriter, err error) {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, ourDisk := errors.AsType[*os.PathError](err)
	switch {
	case tooLarge:
		refuse(w, http.StatusRequestEntityTooLarge, message.LimitExceeded,
			fmt.Sprintf("the body is larger than this location's max_size of %s", l.config.MaxSize))
	case errors.Is(err, errEncoding):
		w.Header().Set("Accept-Encoding", "gzip")
		refuse(w, http.StatusUnsupportedMediaType, "bad-request", err.Error())
	case ourDisk:
		l.fail(w, err)
	case l.overdue.Err() != nil:
		unavailable(w, "the engine is stopping")
	case errors.Is(err, os.ErrDeadlineExceeded):
		refuse(w, http.StatusRequestTimeout, "timeout", fmt.Sprintf("no more of the body arrived for %s", l.config.Timeout))
	default:
		refuse(w, http.StatusBadRequest, "bad-request", fmt.Sprintf("the body is cut short or wrongly encoded: %v", err))
	}
}
