package httpx

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/soap"
	"github.com/postroom-io/postroom/internal/spool"
)

const maxKeyLength = 255

// receiver is a location's settings, with its secrets read.
type receiver struct {
	config       *ReceiveConfig
	env          adapter.Env
	intake       *intake
	certificates []tls.Certificate
	scheme       string
	// credentials is a hash, so that a comparison takes the same time for any length.
	credentials [sha256.Size]byte
}

// NewReceiver implements adapter.ReceiveConfig.
func (c *ReceiveConfig) NewReceiver(env adapter.Env) (adapter.Receiver, error) {
	scheme, credentials, err := c.Auth.reveal()
	if err != nil {
		return nil, err
	}
	certificates, err := c.TLS.Load()
	if err != nil {
		return nil, err
	}
	return &receiver{c, env, processIntake, certificates, scheme, sha256.Sum256([]byte(credentials))}, nil
}

// location is a receiver while it runs.
type location struct {
	*receiver
	sink   adapter.Sink
	source string

	requests sync.WaitGroup
	// admitted and stopping are guarded by the intake's lock.
	admitted int
	stopping bool
	// warned is when a refusal was last logged.
	warned atomic.Pointer[time.Time]
}

func (r *receiver) Receive(ctx context.Context, sink adapter.Sink) error {
	l := &location{receiver: r, sink: sink, source: r.config.Address()}
	shared, err := addLocation(l)
	if err != nil {
		return err
	}
	r.env.Log.Info("listening", "url", r.config.urlAt(shared.socket.Addr().String()))
	if r.env.Health != nil {
		r.env.Health(nil)
	}
	<-ctx.Done()
	shared.removeLocation(l)
	return nil
}

func (l *location) serve(raw http.ResponseWriter, r *http.Request) {
	w := responder{ResponseWriter: raw}
	if l.config.SOAP != nil {
		w.soap = &soap.Wrapper{Version: versionOfRequest(r)}
	}
	if !l.checkHeaders(w, r) {
		return
	}
	u, err := l.intake.admit(l, raw, r)
	if err != nil {
		l.refuseBody(w, err)
		return
	}
	defer l.intake.release(u)
	if answer, stored := l.store(w, r, u); stored && l.config.Reply {
		(&caller{responder: w, location: l, request: r}).await(answer)
	} else if stored {
		w.acknowledge(answer)
	}
}

// store hands a request to the engine, and reports false if it has answered the client itself.
func (l *location) store(w responder, r *http.Request, u *upload) (_ adapter.Answer, stored bool) {
	body := l.intake.newBuffer(l)
	defer body.Close()
	if err := l.readBody(w.ResponseWriter, r, u, body); err != nil {
		l.refuseBody(w, err)
		return adapter.Answer{}, false
	}
	item, err := l.itemOf(r, body)
	if err != nil {
		w.refuse(http.StatusBadRequest, "bad-request", err.Error())
		return adapter.Answer{}, false
	}
	if w.soap != nil {
		document := l.intake.newBuffer(l)
		defer document.Close()
		if !l.unwrap(w, r, item, document) {
			return adapter.Answer{}, false
		}
	}
	return l.publish(w, r, item)
}

func (l *location) itemOf(r *http.Request, body *spool.Budgeted) (item *adapter.Item, err error) {
	item = &adapter.Item{
		Source: l.source, Body: body, Size: body.Size(), Bodiless: body.Size() == 0 && !hasBody(r.Method), Charset: charset(r.Header),
		// A form that the pipeline cannot use is the client's mistake, and is not kept.
		SuspendFailed: l.config.SuspendFailed && !isForm(r), Context: headerProperties(r.Header),
	}
	if len(l.config.Methods) > 0 {
		item.Context = append(item.Context, message.HTTPMethod.With(r.Method))
	}
	if l.config.Reply {
		item.Deadline = time.Now().Add(time.Duration(l.config.ReplyTimeout))
	}
	item.Context, err = l.config.pattern.appendValues(item.Context, r.URL)
	return item, err
}

func isForm(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/")
}

// unwrap puts the document in place of the item's envelope, or else answers the client.
func (l *location) unwrap(w responder, r *http.Request, item *adapter.Item, document *spool.Budgeted) bool {
	if isForm(r) {
		w.refuse(http.StatusUnsupportedMediaType, "bad-request", "send the envelope itself as the body; MTOM and attachments are not understood")
		return false
	}
	code, err := l.config.SOAP.unwrap(document, item, r, w.soap)
	if failure, failed := errors.AsType[*message.Failure](err); failed {
		w.writeFault(soap.FaultOf(code, failure))
	} else if err != nil {
		l.fail(w, err)
	}
	item.Body, item.Size = document, document.Size()
	return err == nil
}

// publish is store for an item that is ready.
func (l *location) publish(w responder, r *http.Request, item *adapter.Item) (_ adapter.Answer, stored bool) {
	if key := r.Header.Get("Idempotency-Key"); key != "" {
		if err := l.identify(item, key); err != nil {
			l.fail(w, err)
			return adapter.Answer{}, false
		}
	}
	switch answer, err := l.sink(r.Context(), item); {
	case err != nil:
		l.fail(w, err)
	case isForm(r) && !answer.Stored():
		w.refuse(http.StatusUnsupportedMediaType, "bad-request", "send the document itself as the body, not a multipart form; with curl, use --data-binary @FILE")
	case answer.Repeat && answer.Digest != "" && answer.Digest != item.Digest:
		w.refuse(http.StatusUnprocessableEntity, "key-reused",
			"this Idempotency-Key was used before with a different body or URL; nothing was stored, so send it with a new key")
	default:
		return answer, true
	}
	return adapter.Answer{}, false
}

// identify gives an item its receipt, and a digest of all that it asks for.
func (l *location) identify(item *adapter.Item, key string) error {
	digest := sha256.New()
	for _, p := range item.Context {
		if p.Promoted {
			fmt.Fprintf(digest, "%q %q\n", p.Name, p.Value)
		}
	}
	_, err := adapter.Copy(digest, item.Reader())
	// Hashing the key keeps odd bytes out of the store.
	receipt := sha256.Sum256([]byte(l.env.Name + "\x00" + key))
	item.Receipt, item.Digest = "http:"+hex.EncodeToString(receipt[:16]), hex.EncodeToString(digest.Sum(nil)[:16])
	return err
}

// checkHeaders makes the checks that need no body, and answers a request that fails one.
func (l *location) checkHeaders(w responder, r *http.Request) bool {
	switch {
	case !l.authenticated(r):
		w.Header().Set("WWW-Authenticate", l.scheme+` realm="postroom"`)
		w.refuse(http.StatusUnauthorized, "unauthorized", "this location needs "+l.scheme+" authentication, and the credentials are missing or wrong")
	case r.Method == http.MethodGet && l.config.SOAP != nil && l.config.SOAP.WSDL != "" && strings.EqualFold(r.URL.RawQuery, "wsdl"):
		l.serveWSDL(w)
	case !l.config.takes(r.Method):
		allowed := strings.Join(l.config.methods(), ", ")
		w.Header().Set("Allow", allowed)
		w.refuse(http.StatusMethodNotAllowed, "method-not-allowed", "this location takes only "+allowed)
	case r.Method == http.MethodGet && l.scheme == "" && !l.config.Anonymous && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		// A page whose name has been pointed at this machine names no origin on a GET.
		w.refuse(http.StatusForbidden, "cross-site", "this location answers only to localhost; behind a proxy, give it auth or anonymous: true")
	case l.scheme != "Bearer" && fromWebPage(r):
		w.refuse(http.StatusForbidden, "cross-site", "web pages may not post to this location; send from a program, or give the location a bearer token")
	case len(r.Header.Get("Idempotency-Key")) > maxKeyLength:
		w.refuse(http.StatusBadRequest, "bad-request", fmt.Sprintf("an Idempotency-Key may have at most %d characters", maxKeyLength))
	default:
		return true
	}
	return false
}

func (l *location) serveWSDL(w responder) {
	wsdl, err := os.ReadFile(l.config.SOAP.WSDL)
	if err != nil {
		l.env.Log.Error("cannot read the WSDL", "error", err)
		w.unavailable("the WSDL cannot be read")
		return
	}
	w.Header().Set("Content-Type", xmlType)
	_, _ = w.Write(wsdl) // a client that has left cannot be told
}

func (l *location) authenticated(r *http.Request) bool {
	if l.scheme == "" {
		return true
	}
	scheme, credentials, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(credentials)))
	return subtle.ConstantTimeCompare(given[:], l.credentials[:]) == 1 && strings.EqualFold(scheme, l.scheme)
}

// fromWebPage reports whether a page in a browser made the request. Browsers
// name the origin of every post. We serve no page, so even one that looks like
// our own is another site's, whose name has been pointed at this address.
func fromWebPage(r *http.Request) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	return origin != "" || site != "" && site != "none"
}

// fail tells the client only to try again, and the log why.
func (l *location) fail(w responder, err error) {
	if errors.Is(err, adapter.ErrOverloaded) {
		w.unavailable("the engine is overloaded")
		return
	}
	if !errors.Is(err, context.Canceled) {
		l.env.Log.Error("cannot store a request", "error", err)
	}
	w.unavailable("the message could not be stored")
}
