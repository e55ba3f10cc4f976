package httpx

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/soap"
	"github.com/postroom-io/postroom/internal/spool"
)

// caller is a client that waits for the reply to its request.
type caller struct {
	responder
	location *location
	request  *http.Request
	// answered is set once the status has been written.
	answered bool
}

// await gives the client its reply, or the reason why there is none.
func (c *caller) await(a adapter.Answer) {
	if a.Stored() {
		c.Header().Set("Postroom-Interchange", a.Interchange.String())
	}
	if a.Await == nil {
		c.fail(http.StatusUnprocessableEntity, cmp.Or(a.Failure, message.Failf("not-found", "the request was stored, but this location no longer replies")))
		return
	}
	ctx, cancel := context.WithTimeout(c.request.Context(), time.Duration(c.location.config.ReplyTimeout))
	defer cancel()
	err := a.Await(ctx, c.respond)
	failure, failed := errors.AsType[*message.Failure](err)
	switch {
	case err != nil && c.answered:
		panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
	case err == nil || c.request.Context().Err() != nil:
	case failed && failure.Code == message.ReplyRemoved:
		c.fail(http.StatusGone, failure)
	case failed:
		told := message.Failf(failure.Code, "%s", failure.Message)
		if c.location.config.FaultDetail && len(failure.More) > 0 {
			told.Message += ": " + failure.More[0].Error()
		}
		c.fail(http.StatusBadGateway, told)
	case ctx.Err() != nil:
		c.refuse(http.StatusGatewayTimeout, "reply-timeout", fmt.Sprintf("no reply came within %s; the request is stored, and may yet be carried out; %s", c.location.config.ReplyTimeout, howToAskAgain))
	default:
		if !errors.Is(err, adapter.ErrOverloaded) {
			c.location.env.Log.Error("cannot read a reply", "error", err)
		}
		c.Header().Set("Retry-After", "1")
		c.refuse(http.StatusServiceUnavailable, "reply-unavailable", "the request is stored, but this engine cannot wait for its reply; "+howToAskAgain)
	}
}

const howToAskAgain = "a repeat with the same Idempotency-Key gets the reply"

func (c *caller) respond(r *adapter.Response) error {
	switch {
	case c.request.Context().Err() != nil:
		return c.request.Context().Err()
	case r.Fault != "":
		return c.respondWithFault(r)
	case c.soap != nil:
		return c.respondWithEnvelope(http.StatusOK, func(w io.Writer) error {
			_, err := c.soap.Wrap(w, r.Body, r.Charset)
			return err
		})
	case r.Body == nil:
		c.WriteHeader(http.StatusNoContent)
		return nil
	}
	contentType := cmp.Or(c.location.config.ContentType, contentTypeOf(r.MediaType), typeAsReceived(r))
	if r.Charset != "" {
		contentType = withCharset(contentType, escapeHeader(r.Charset))
	}
	return c.write(http.StatusOK, contentType, r.Body, r.Size)
}

func typeAsReceived(r *adapter.Response) string {
	received, _ := r.Properties.Lookup(message.HTTPContentType.Name)
	return cmp.Or(escapeHeader(received.Value), xmlType)
}

// respondWithFault passes a destination's fault on, in the form that this client can read.
func (c *caller) respondWithFault(r *adapter.Response) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, longestRefusal))
	if err != nil {
		return err
	}
	received, _ := r.Properties.Lookup(message.HTTPStatus.Name)
	status, _ := strconv.Atoi(received.Value)
	if status/100 != 4 {
		status = http.StatusBadGateway
	}
	fault, version, isSOAP := soap.ReadFault(body)
	failure := message.Failf("fault", "%s", r.Fault)
	switch {
	case c.soap == nil && (len(body) == 0 || int64(len(body)) < r.Size):
		c.fail(status, failure)
		return nil
	case c.soap == nil:
		if isSOAP && fault.Code == soap.Sender {
			status = http.StatusBadRequest
		}
		return c.write(status, typeAsReceived(r), bytes.NewReader(body), r.Size)
	case !isSOAP:
		fault = soap.FaultOf(faultCodeOf(status), failure)
	}
	return c.respondWithEnvelope(c.statusOf(fault), func(w io.Writer) error {
		if !isSOAP || version != c.soap.Version {
			return c.soap.WrapFault(w, fault)
		}
		_, err := c.soap.Wrap(w, bytes.NewReader(body), "UTF-8") // with the service's own codes
		return err
	})
}

// respondWithEnvelope spools it first, as what is not XML must be found out before the status is sent.
func (c *caller) respondWithEnvelope(status int, wrap func(io.Writer) error) error {
	envelope := spool.New(c.location.env.TempDir)
	defer envelope.Close()
	if err := wrap(envelope); err != nil {
		return err
	}
	return c.write(status, c.envelopeType(), envelope.Reader(), envelope.Size())
}

func (c *caller) write(status int, contentType string, body io.Reader, size int64) error {
	h := c.Header()
	h.Set("Content-Type", contentType)
	h.Set("Content-Length", strconv.FormatInt(size, 10))
	// The body is another system's, and a browser is not to run it.
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Content-Security-Policy", "sandbox")
	c.WriteHeader(status)
	c.answered = true
	control := http.NewResponseController(c.ResponseWriter)
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // it fails only on a closed connection
	if _, err := adapter.Copy(deadlineWriter{c, control, time.Duration(c.location.config.Timeout)}, body); err != nil {
		return err
	}
	return control.Flush()
}

// deadlineWriter gives up on a client that has stopped reading.
type deadlineWriter struct {
	to      io.Writer
	control *http.ResponseController
	timeout time.Duration
}

func (w deadlineWriter) Write(p []byte) (int, error) {
	_ = w.control.SetWriteDeadline(time.Now().Add(w.timeout)) // the write reports a closed connection
	return w.to.Write(p)
}
