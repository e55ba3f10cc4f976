package httpx

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/postroom-io/postroom/internal/adapter"
)

// OAuth2 says how a port gets bearer tokens, by the client credentials grant.
type OAuth2 struct {
	TokenURL     string            `yaml:"token_url" doc:"The authorization server's token endpoint."`
	ClientID     string            `yaml:"client_id" doc:"The name under which Postroom is registered there."`
	ClientSecret adapter.Secret    `yaml:"client_secret" doc:"Its secret: ${NAME} or file:PATH."`
	Scopes       []string          `yaml:"scopes,omitempty" doc:"The scopes to ask for."`
	Parameters   map[string]string `yaml:"parameters,omitempty" doc:"Further values for the token request, such as audience or resource."`
}

func (o *OAuth2) prepare(setup adapter.Setup, problems *adapter.Problems) {
	o.ClientSecret.Prepare("oauth2.client_secret", setup, problems)
	if o.ClientID == "" || o.ClientSecret.IsZero() {
		problems.Errorf("oauth2", "oauth2 needs both client_id and client_secret")
	}
	if endpoint, err := parseURL(o.TokenURL); err != nil && !strings.Contains(o.TokenURL, "${") { // an unset variable is reported as that
		problems.Errorf("oauth2.token_url", "token_url must be a whole address that starts with https://, with no user name in it")
	} else if err == nil && isUnencrypted(endpoint) {
		problems.Warnf("oauth2.token_url", "the client secret will cross the network unencrypted; use https")
	}
}

// tokenSource keeps one token for all of a port's requests. The library's own
// cannot be stopped by a request's context, nor told that a token was refused.
type tokenSource struct {
	config clientcredentials.Config
	client *http.Client

	mu    sync.Mutex
	token *oauth2.Token
}

func (o *OAuth2) newTokenSource(transport http.RoundTripper) (*tokenSource, error) {
	secret, err := o.ClientSecret.Reveal()
	parameters := url.Values{}
	for name, value := range o.Parameters {
		parameters.Set(name, value)
	}
	return &tokenSource{
		config: clientcredentials.Config{ClientID: o.ClientID, ClientSecret: secret, TokenURL: o.TokenURL, Scopes: o.Scopes, EndpointParams: parameters},
		// The secret is for the configured address alone.
		client: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, err
}

func (s *tokenSource) get(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.token.Valid() {
		token, err := s.config.Token(context.WithValue(ctx, oauth2.HTTPClient, s.client))
		if err != nil {
			return "", fmt.Errorf("no OAuth 2 token: %.*s", quotedAnswer, oneLine(hiding([]string{s.config.ClientSecret, url.QueryEscape(s.config.ClientSecret)}).Replace(err.Error())))
		}
		s.token = token
	}
	return s.token.AccessToken, nil
}

// forget drops a token that a server has refused, unless it has been replaced already.
func (s *tokenSource) forget(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.token != nil && s.token.AccessToken == token {
		s.token = nil
	}
}
