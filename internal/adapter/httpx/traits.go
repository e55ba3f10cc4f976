package httpx

import (
	"strings"

	"github.com/postroom-io/postroom/internal/adapter"
)

// Traits implements adapter.Config.
func (c *ReceiveConfig) Traits() adapter.Traits {
	return adapter.Traits{
		Endpoint: endpoint(c.Address()), Listens: true, Replies: c.Reply,
		Secrets: []adapter.Secret{c.Auth.Token, c.Auth.Password}, Files: []string{c.TLS.Cert, c.TLS.Key},
		Conflict: func(other adapter.Config) error {
			if listener, ok := other.(*ReceiveConfig); ok {
				return c.Conflict(listener)
			}
			return nil
		},
	}
}

// Traits implements adapter.Config.
func (c *SendConfig) Traits() adapter.Traits {
	secrets := []adapter.Secret{c.Auth.Token, c.Auth.Password}
	if c.OAuth2 != nil {
		secrets = append(secrets, c.OAuth2.ClientSecret)
	}
	return adapter.Traits{Endpoint: endpoint(c.Address()), Replies: c.Reply, Secrets: secrets, Files: c.TLS.Files()}
}

// endpoint gives the same for each spelling of an address on this machine.
func endpoint(url string) adapter.Endpoint {
	local := strings.NewReplacer("//localhost:", "//127.0.0.1:", "//0.0.0.0:", "//127.0.0.1:", "//:", "//127.0.0.1:")
	return adapter.Endpoint{Server: local.Replace(strings.ToLower(strings.TrimSuffix(url, "/"))), Names: "*"}
}
