package httpx

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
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
	sink        adapter.Sink
	key, source string

	requests sync.WaitGroup
	// admitted and stopping are guarded by the intake's lock.
	admitted int
	stopping bool
	// warned is when a refusal was last logged.
	warned atomic.Pointer[time.Time]
}

func (r *receiver) Receive(ctx context.Context, sink adapter.Sink) error {
	l := &location{receiver: r, sink: sink, key: routeKey(r.config.Path), source: r.config.Address()}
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

func (l *location) serve(w http.ResponseWriter, r *http.Request) {
	if !l.checkHeaders(w, r) {
		return
	}
	u, err := l.intake.admit(l, w, r)
	if err != nil {
		l.refuseBody(w, err)
		return
	}
	defer l.intake.release(u)
	body := l.intake.newBuffer(l)
	defer body.Close()
	if err := l.readBody(w, r, u, body); err != nil {
		l.refuseBody(w, err)
		return
	}
	l.publish(w, r, body)
}

// publish hands a whole body to the engine, and answers the client.
func (l *location) publish(w http.ResponseWriter, r *http.Request, body *spool.Budgeted) {
	// A form that the pipeline cannot use is the client's mistake, and is not kept.
	form := strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/")
	item := adapter.Item{Source: l.source, SuspendFailed: l.config.SuspendFailed && !form, Context: headerProperties(r), Charset: charset(r)}
	item.Body, item.Size = body, body.Size()
	if key := r.Header.Get("Idempotency-Key"); key != "" {
		digest := sha256.New()
		if _, err := adapter.Copy(digest, item.Reader()); err != nil {
			l.fail(w, err)
			return
		}
		// Hashing the key keeps odd bytes out of the store.
		receipt := sha256.Sum256([]byte(l.env.Name + "\x00" + key))
		item.Receipt, item.Digest = "http:"+hex.EncodeToString(receipt[:16]), hex.EncodeToString(digest.Sum(nil)[:16])
	}
	switch answer, err := l.sink(r.Context(), &item); {
	case err != nil:
		l.fail(w, err)
	case form && !answer.Stored():
		refuse(w, http.StatusUnsupportedMediaType, "bad-request", "send the document itself as the body, not a multipart form; with curl, use --data-binary @FILE")
	case answer.Repeat && answer.Digest != "" && answer.Digest != item.Digest:
		refuse(w, http.StatusUnprocessableEntity, "key-reused",
			"this Idempotency-Key was used before with a different body; nothing was stored, so send it with a new key")
	default:
		reply(w, answer)
	}
}

// checkHeaders makes the checks that need no body, and answers a request that fails one.
func (l *location) checkHeaders(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case !l.authenticated(r):
		w.Header().Set("WWW-Authenticate", l.scheme+` realm="postroom"`)
		refuse(w, http.StatusUnauthorized, "unauthorized", "this location needs "+l.scheme+" authentication, and the credentials are missing or wrong")
	case r.Method != http.MethodPost && r.Method != http.MethodPut:
		w.Header().Set("Allow", "POST, PUT")
		refuse(w, http.StatusMethodNotAllowed, "method-not-allowed", "send the document as the body of a POST")
	case l.scheme != "Bearer" && fromWebPage(r):
		refuse(w, http.StatusForbidden, "cross-site", "web pages may not post to this location; send from a program, or give the location a bearer token")
	case len(r.Header.Get("Idempotency-Key")) > maxKeyLength:
		refuse(w, http.StatusBadRequest, "bad-request", fmt.Sprintf("an Idempotency-Key may have at most %d characters", maxKeyLength))
	default:
		return true
	}
	return false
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

func charset(r *http.Request) string {
	contentType := r.Header.Get("Content-Type")
	if !strings.Contains(contentType, ";") {
		return ""
	}
	_, parameters, _ := mime.ParseMediaType(contentType) // an unreadable type declares nothing
	return parameters["charset"]
}

// headerProperties keeps the headers as BizTalk does, but for those that may hold a secret.
func headerProperties(r *http.Request) message.Context {
	names := make([]string, 0, 16)
	for name := range r.Header {
		if name == "Idempotency-Key" || !isSecretHeader(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	lines := make([]byte, 0, 512)
	for _, name := range names {
		for _, value := range r.Header[name] {
			lines = append(append(append(append(lines, name...), ": "...), value...), "\r\n"...)
		}
	}
	properties := append(make(message.Context, 0, 10), message.HTTPInboundHeaders.With(strings.ToValidUTF8(string(lines), "?")))
	if contentType := r.Header.Get("Content-Type"); contentType != "" {
		properties = append(properties, message.HTTPContentType.With(strings.ToValidUTF8(contentType, "?")))
	}
	return properties
}

// fail tells the client only to try again, and the log why.
func (l *location) fail(w http.ResponseWriter, err error) {
	if errors.Is(err, adapter.ErrOverloaded) {
		unavailable(w, "the engine is overloaded")
		return
	}
	if !errors.Is(err, context.Canceled) {
		l.env.Log.Error("cannot store a request", "error", err)
	}
	unavailable(w, "the message could not be stored")
}
