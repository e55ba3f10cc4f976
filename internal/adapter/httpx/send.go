package httpx

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/variable"
)

const (
	// quotedAnswer is how much of a refusal's body goes into the error.
	quotedAnswer = 512
	// shortestKey tells a query's keys from values such as v=2, whose hiding would garble an answer.
	shortestKey = 8
	// longestRetryAfter keeps a mistaken header from delaying a message for years.
	longestRetryAfter = 24 * time.Hour
)

type sender struct {
	config        *SendConfig
	url           *url.URL
	keyScope      []byte
	authorization string
	headers       map[string]*adapter.Template
	client        *client
	// slots has room for one entry for each request allowed at once.
	slots chan struct{}
	// secrets hides our credentials in what a server sends back.
	secrets *strings.Replacer
}

// NewSender implements adapter.SendConfig.
func (c *SendConfig) NewSender(env adapter.Env) (adapter.Sender, error) {
	address, err := variable.Expand(c.URL)
	if err != nil {
		return nil, err
	}
	target, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	s := &sender{
		config: c, url: target, keyScope: keyScope(env.Name, c),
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
	s.client, err = newClient(c, target)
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
	switch _, unanswered := errors.AsType[unansweredError](err); {
	case err == nil:
		return s.resultOf(answer)
	case ctx.Err() != nil:
		return adapter.Result{Status: adapter.Untried}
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
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.Duration(s.config.Timeout)
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("nothing happened within the timeout of %s", s.config.Timeout)) })
	defer timer.Stop()
	return s.client.do(ctx, request{
		method: s.config.Method, url: s.url, header: s.header(m, key),
		size: size, open: m.Open, onProgress: func() { timer.Reset(timeout) },
	})
}

func (s *sender) resultOf(answer *response) adapter.Result {
	status := answer.status
	if status/100 == 2 {
		return adapter.Result{Status: adapter.Done, Where: s.config.Address()}
	}
	reason := string(answer.body)
	if status/100 == 3 {
		target, _, _ := strings.Cut(answer.header.Get("Location"), "?")
		reason = "the redirect to " + target + " was not followed; if that address is right, make it the port's url"
	}
	reason = strings.Join(strings.Fields(escapeHeader(s.secrets.Replace(reason))), " ")
	text := fmt.Sprintf("%s answered %d %s: %.*s", s.config.Address(), status, http.StatusText(status), quotedAnswer, reason)
	result := adapter.Result{Status: adapter.Retry, Err: errors.New(strings.TrimSuffix(text, ": ")), After: retryAfter(answer.header)}
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		// These judge the message. Others, such as 401 and 404, come and go with deployments.
		if result.After == 0 {
			result.Status = adapter.Permanent
		}
	}
	return result
}

func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	if when, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(when), 0), longestRetryAfter)
	}
	return 0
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
