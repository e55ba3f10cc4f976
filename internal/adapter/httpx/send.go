package httpx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/variable"
)

// shortestKey tells a query's keys from values such as v=2, whose hiding would garble an answer.
const shortestKey = 8

type sender struct {
	config *SendConfig
	// url is that of every request, unless template has references.
	url           *url.URL
	template      urlTemplate
	tempDir       string
	tokens        *tokenSource
	keyScope      []byte
	authorization string
	headers       map[string]*adapter.Template
	client        *client
	// slots has room for one entry for each request allowed at once.
	slots chan struct{}
	// secrets hides our credentials in what a server sends back. longSecrets
	// spares the short values of variables, for a body that has to stay readable.
	secrets, longSecrets *strings.Replacer
}

// NewSender implements adapter.SendConfig.
func (c *SendConfig) NewSender(env adapter.Env) (adapter.Sender, error) {
	template, err := c.url.withVariables()
	if err != nil {
		return nil, err
	}
	target, err := template.bare()
	if err != nil {
		return nil, err
	}
	s := &sender{
		config: c, url: target, template: template, tempDir: env.TempDir, keyScope: keyScope(env.Name, c),
		headers: map[string]*adapter.Template{}, slots: make(chan struct{}, c.Concurrency),
	}
	scheme, credentials, err := c.Auth.reveal()
	if err != nil {
		return nil, err
	}
	s.authorization = strings.TrimSpace(scheme + " " + credentials)
	password, err := c.Auth.Password.Reveal()
	if err != nil {
		return nil, err
	}
	secrets := append(variable.Values(c.URL), credentials, password, target.RawQuery)
	for _, values := range target.Query() {
		secrets = append(secrets, slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestKey })...)
	}
	for name, template := range c.headers {
		if s.headers[name], err = template.MapLiteral(variable.Expand); err != nil {
			return nil, err
		}
		secrets = append(secrets, variable.Values(template.Literal())...)
		if isSecretHeader(name) {
			secrets = append(secrets, s.headers[name].Literal())
		}
	}
	s.secrets = hiding(secrets)
	s.longSecrets = hiding(append(slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestKey }), credentials, password))
	if s.client, err = newClient(c, target, env.TempDir); err == nil && c.OAuth2 != nil {
		s.tokens, err = c.OAuth2.newTokenSource(s.client.unpooled)
	}
	return s, err
}

func hiding(secrets []string) *strings.Replacer {
	// The longest comes first, or one that starts another would leave the rest of that showing.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, "(hidden)")
		}
	}
	return strings.NewReplacer(pairs...)
}

func (s *sender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	results := make([]adapter.Result, len(batch))
	for i := range batch {
		select {
		case s.slots <- struct{}{}:
		case <-ctx.Done():
			return results
		}
		results[i] = s.attempt(ctx, &batch[i])
		<-s.slots
		if ordered && results[i].Status != adapter.Done {
			break
		}
	}
	return results
}

func (s *sender) attempt(ctx context.Context, m *adapter.Outbound) adapter.Result {
	answer, err := s.exchange(ctx, m)
	_, unsendable := errors.AsType[unsendableError](err)
	switch _, unanswered := errors.AsType[unansweredError](err); {
	case err == nil:
		return s.resultOf(answer)
	case ctx.Err() != nil:
		return adapter.Result{Status: adapter.Untried}
	case unsendable:
		return adapter.Result{Status: adapter.Permanent, Err: fmt.Errorf("sending to %s: %w", s.config.Address(), err)}
	case unanswered:
		err = fmt.Errorf("%s did not answer, and may have received the message: %w", s.config.Address(), err)
	default:
		err = fmt.Errorf("cannot send to %s: %w", s.config.Address(), err)
	}
	return adapter.Result{Status: adapter.Retry, Err: err}
}

func (s *sender) exchange(ctx context.Context, m *adapter.Outbound) (*response, error) {
	key, size, err := idempotencyKey(s.keyScope, m)
	if err != nil {
		return nil, err
	}
	r := request{method: s.config.Method, url: s.url, header: s.header(m, key), open: m.Open}
	if hasBody(r.method) {
		r.size = size
	}
	if len(s.template.references) > 0 {
		if r.url, err = s.template.expand(m); err != nil {
			return nil, unsendableError{err}
		}
	}
	if s.config.SOAP != nil {
		envelope := spool.New(s.tempDir)
		defer envelope.Close()
		if err := s.config.SOAP.wrap(envelope, m, r.header); err != nil {
			return nil, err
		}
		r.size, r.open = envelope.Size(), func() (io.ReadCloser, error) { return io.NopCloser(envelope.Reader()), nil }
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.Duration(s.config.Timeout)
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("nothing happened within the timeout of %s", s.config.Timeout)) })
	defer timer.Stop()
	r.onProgress = func() { timer.Reset(timeout) }
	if s.tokens == nil {
		return s.client.do(ctx, r)
	}
	answer, err := s.doWithToken(ctx, r)
	if err == nil && answer.status == http.StatusUnauthorized { // a token can be revoked before it expires
		answer, err = s.doWithToken(ctx, r)
	}
	return answer, err
}

func (s *sender) doWithToken(ctx context.Context, r request) (*response, error) {
	token, err := s.tokens.get(ctx)
	if err != nil {
		return nil, err
	}
	r.header = r.header.Clone()
	setHeader(r.header, "Authorization", "Bearer "+token)
	answer, err := s.client.do(ctx, r)
	if err != nil {
		return nil, err
	}
	if answer.token = token; answer.status == http.StatusUnauthorized {
		s.tokens.forget(token)
	}
	return answer, nil
}

func (*sender) Settled(context.Context, []adapter.Outbound, []adapter.Result) {}

// Capacity asks for one message at a time, so that a request which hangs holds
// up no other, and for enough calls that the slots stay full while results are settled.
func (s *sender) Capacity() adapter.Capacity {
	return adapter.Capacity{Batch: 1, Calls: 2 * s.config.Concurrency}
}

func (s *sender) Close() error {
	s.client.pooled.CloseIdleConnections()
	return nil
}
