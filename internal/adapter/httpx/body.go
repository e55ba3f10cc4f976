package httpx

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
)

// freeExpansion is what gzip may yield whatever the ratio, since a little padding does no harm.
const freeExpansion = 4 << 20

var (
	errEncoding  = errors.New("the only Content-Encoding understood is gzip")
	errExpansion = errors.New("the gzip body expands too far")
)

// readBody spools the decoded body. The limit holds on both sides of the
// decompression.
func (l *location) readBody(w http.ResponseWriter, r *http.Request, u *upload, to io.Writer) error {
	limit := int64(l.config.MaxSize)
	body := http.MaxBytesReader(w, u, limit)
	switch strings.ToLower(strings.Join(r.Header["Content-Encoding"], ",")) {
	case "", "identity":
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return err
		}
		body = http.MaxBytesReader(w, &expansionLimit{ReadCloser: unzipped, compressed: u, ratio: int64(l.config.MaxExpansion)}, limit)
	default:
		return errEncoding
	}
	_, err := adapter.Copy(to, body)
	return err
}

// expansionLimit stops a decompressor as soon as it is too far ahead of its input.
type expansionLimit struct {
	io.ReadCloser
	compressed      *upload
	ratio, expanded int64
}

func (e *expansionLimit) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	if e.expanded += int64(n); (e.expanded-freeExpansion)/e.ratio > e.compressed.received {
		return 0, errExpansion
	}
	return n, err
}

// refuseBody answers a request that was not admitted, or whose body could not be read.
func (l *location) refuseBody(w responder, err error) {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, ourDisk := errors.AsType[*os.PathError](err)
	switch {
	case tooLarge:
		w.refuse(http.StatusRequestEntityTooLarge, message.LimitExceeded,
			fmt.Sprintf("the body is larger than this location's max_size of %s", l.config.MaxSize))
	case errors.Is(err, errExpansion):
		w.refuse(http.StatusRequestEntityTooLarge, message.LimitExceeded,
			fmt.Sprintf("the gzip body expands more than this location's max_expansion of %d times; send it uncompressed", l.config.MaxExpansion))
	case errors.Is(err, errEncoding):
		w.Header().Set("Accept-Encoding", "gzip")
		w.refuse(http.StatusUnsupportedMediaType, "bad-request", err.Error())
	case ourDisk:
		l.fail(w, err)
	case errors.Is(err, errStopping):
		w.unavailable(err.Error())
	case errors.Is(err, errTooMany), errors.Is(err, errDisplaced), errors.Is(err, spool.ErrOverBudget):
		l.warnOfRefusal(err.Error())
		w.unavailable(err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		reason := fmt.Sprintf("the body stalled, or fell behind this location's min_rate of %s a second, for %s", l.config.MinRate, l.config.Timeout)
		l.warnOfRefusal(reason)
		w.refuse(http.StatusRequestTimeout, "timeout", reason)
	default:
		w.refuse(http.StatusBadRequest, "bad-request", fmt.Sprintf("the body is cut short or wrongly encoded: %v", err))
	}
}

// warnOfRefusal logs at most a line a minute, however many requests are refused.
func (l *location) warnOfRefusal(reason string) {
	last, now := l.warned.Load(), time.Now()
	if (last == nil || now.Sub(*last) >= time.Minute) && l.warned.CompareAndSwap(last, &now) {
		l.env.Log.Warn("refusing requests", "reason", reason)
	}
}
