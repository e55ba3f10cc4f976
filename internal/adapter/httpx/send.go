package httpx

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
)

const (
	maxRedirects = 5
	// quotedAnswer is how much of a refusal's body goes into the error.
	quotedAnswer = 512
	// shortestKey tells a query's keys from values such as v=2, whose hiding would garble an answer.
	shortestKey = 8
	// longestRetryAfter keeps a mistaken header from parking a message for years.
	longestRetryAfter = 24 * time.Hour
)

type sender struct {
	config        *SendConfig
	url           string
	authorization string
	headers       map[string]*adapter.Template
	client        *http.Client
	// slots has room for one entry for each request allowed at once.
	slots chan struct{}
	// secrets hides our credentials in what a server sends back.
	secrets *strings.Replacer
}

// NewSender implements adapter.SendConfig.
func (c *SendConfig) NewSender(adapter.Env) (adapter.Sender, error) {
	s := &sender{config: c, headers: map[string]*adapter.Template{}, slots: make(chan struct{}, c.Concurrency)}
	var err error
	if s.url, err = adapter.ExpandEnv(c.URL); err != nil {
		return nil, err
	}
	target, err := parseURL(s.url)
	if err != nil {
		return nil, err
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
	secrets := append(adapter.EnvValues(c.URL), credentials, password, target.RawQuery)
	for _, values := range target.Query() {
		secrets = append(secrets, slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestKey })...)
	}
	for name, template := range c.headers {
		if s.headers[name], err = template.MapLiteral(adapter.ExpandEnv); err != nil {
			return nil, err
		}
		secrets = append(secrets, adapter.EnvValues(template.Literal())...)
		if isSecretHeader(name) {
			secrets = append(secrets, s.headers[name].Literal())
		}
	}
	s.secrets = hiding(secrets)
	s.client, err = c.newClient()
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

func (c *SendConfig) newClient() (*http.Client, error) {
	authorities, err := c.TLS.authorities()
	if err != nil {
		return nil, err
	}
	certificates, err := (&ServerTLS{c.TLS.Cert, c.TLS.Key}).load()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities, Certificates: certificates}
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = c.Concurrency, c.Concurrency
	return &http.Client{Transport: transport, CheckRedirect: c.checkRedirect}, nil
}

// checkRedirect follows only a redirect that keeps the body and stays on the
// same server. Credentials and configured headers are for the configured URL alone.
func (c *SendConfig) checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.Method != first.Method || len(via) > maxRedirects || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	if c.Auth.given() || first.URL.RawQuery != "" || len(c.headers) > 0 {
		return http.ErrUseLastResponse
	}
	return nil
}

func (s *sender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	results := make([]adapter.Result, len(batch))
	for i := range batch {
		select {
		case s.slots <- struct{}{}:
		case <-ctx.Done():
			return results
		}
		results[i] = s.post(ctx, &batch[i])
		<-s.slots
		if ordered && results[i].Status != adapter.Done {
			break
		}
	}
	return results
}

func (s *sender) post(parent context.Context, m *adapter.Outbound) adapter.Result {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	timeout := time.Duration(s.config.Timeout)
	watchdog := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no answer within the timeout of %s", s.config.Timeout)) })
	defer watchdog.Stop()

	body := &loan{message: m}
	defer body.end()
	request, err := s.newRequest(ctx, m, func() (io.ReadCloser, error) {
		reader, err := body.open()
		return progress{io.NopCloser(reader), func() error { watchdog.Reset(timeout); return nil }}, err
	})
	if err != nil {
		return adapter.Result{Status: adapter.Retry, Err: err}
	}
	response, err := s.client.Do(request)
	if err == nil {
		defer response.Body.Close()
		return s.judge(response)
	}
	if parent.Err() != nil {
		return adapter.Result{Status: adapter.Untried}
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL may hold a secret
	}
	return adapter.Result{Status: adapter.Retry, Err: fmt.Errorf("cannot reach %s: %w", s.config.Address(), err)}
}

func (s *sender) newRequest(ctx context.Context, m *adapter.Outbound, open func() (io.ReadCloser, error)) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, s.config.Method, s.url, http.NoBody)
	if err != nil {
		return nil, err
	}
	id := m.ID.String()
	request.Header = http.Header{
		"Content-Type": {s.contentType(m)}, "User-Agent": {"Postroom"},
		"Postroom-Message-Id": {id}, "Idempotency-Key": {id},
	}
	for name, template := range s.headers {
		if value, complete := template.Expand(m, time.Now(), escapeHeader); complete {
			request.Header[name] = []string{value}
		}
	}
	if s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}
	if m.Size != 0 {
		request.ContentLength, request.GetBody = m.Size, open
		request.Body, err = open()
	}
	return request, err
}

// contentType names the character set where the send pipeline chose one.
func (s *sender) contentType(m *adapter.Outbound) string {
	charset, found := m.Properties.Lookup(message.TargetCharset.Name)
	if !found || strings.Contains(strings.ToLower(s.config.ContentType), "charset=") {
		return s.config.ContentType
	}
	return s.config.ContentType + "; charset=" + escapeHeader(charset.Value)
}

// escapeHeader keeps a value on its own line.
func escapeHeader(value string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, value)
}

func (s *sender) judge(response *http.Response) adapter.Result {
	// Reading a short answer to its end lets the connection be reused.
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	status := response.StatusCode
	if status/100 == 2 {
		return adapter.Result{Status: adapter.Done, Where: s.config.Address()}
	}
	reason := string(answer)
	if status/100 == 3 {
		target, _, _ := strings.Cut(response.Header.Get("Location"), "?")
		reason = "the redirect to " + target + " was not followed; if that address is right, make it the port's url"
	}
	reason = strings.Join(strings.Fields(escapeHeader(s.secrets.Replace(reason))), " ")
	text := fmt.Sprintf("%s answered %d %s: %.*s", s.config.Address(), status, http.StatusText(status), quotedAnswer, reason)
	result := adapter.Result{Status: adapter.Retry, Err: errors.New(strings.TrimSuffix(text, ": ")), After: retryAfter(response)}
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		// These judge the message. Others, such as 401 and 404, come and go with deployments.
		if result.After == 0 {
			result.Status = adapter.Permanent
		}
	}
	return result
}

func retryAfter(response *http.Response) time.Duration {
	text := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	if when, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(when), 0), longestRetryAfter)
	}
	return 0
}

func (*sender) Settled(context.Context, []adapter.Outbound, []adapter.Result) {}

// Appetite asks for one message at a time, so that a request which hangs holds
// up no other, and for enough calls that the slots stay full while results are settled.
func (s *sender) Appetite() adapter.Appetite {
	return adapter.Appetite{Batch: 1, Calls: 2 * s.config.Concurrency}
}

func (s *sender) Close() error {
	s.client.CloseIdleConnections()
	return nil
}
