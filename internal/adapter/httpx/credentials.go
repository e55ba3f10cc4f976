package httpx

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"strings"

	"github.com/postroom-io/postroom/internal/adapter"
)

// Auth is a bearer token, or else a user name and password for basic authentication.
type Auth struct {
	Token    adapter.Secret `yaml:"token,omitempty" doc:"A bearer token, as a secret: ${NAME} or file:PATH."`
	Username string         `yaml:"username,omitempty" doc:"The user name for basic authentication."`
	Password adapter.Secret `yaml:"password,omitempty" doc:"Its password, as a secret: ${NAME} or file:PATH."`
}

func (a *Auth) given() bool { return *a != Auth{} }

func (a *Auth) prepare(setup adapter.Setup, problems *adapter.Problems) {
	a.Token.Prepare("auth.token", setup, problems)
	a.Password.Prepare("auth.password", setup, problems)
	switch {
	case !a.Token.IsZero() && (a.Username != "" || !a.Password.IsZero()):
		problems.Errorf("auth", "give either token, or username and password")
	case (a.Username == "") != a.Password.IsZero():
		problems.Errorf("auth", "basic authentication needs both username and password")
	case strings.Contains(a.Username, ":"):
		problems.Errorf("auth.username", "basic authentication allows no colon in a user name")
	}
}

// reveal returns the two halves of the Authorization header, which are empty
// if there is no authentication.
func (a *Auth) reveal() (scheme, credentials string, err error) {
	switch {
	case !a.given():
		return "", "", nil
	case !a.Token.IsZero():
		token, err := a.Token.Reveal()
		return "Bearer", token, err
	}
	password, err := a.Password.Reveal()
	return "Basic", base64.StdEncoding.EncodeToString([]byte(a.Username + ":" + password)), err
}

// ServerTLS names the PEM files of a certificate chain and its key.
type ServerTLS struct {
	Cert string `yaml:"cert,omitempty" doc:"The PEM file of a certificate and its chain."`
	Key  string `yaml:"key,omitempty" doc:"The PEM file of the certificate's private key."`
}

func (t *ServerTLS) prepare(setup adapter.Setup, problems *adapter.Problems) {
	t.Cert, t.Key = setup.Path(t.Cert), setup.Path(t.Key)
	if (t.Cert == "") != (t.Key == "") {
		problems.Errorf("tls", "tls needs both cert and key")
	} else if _, err := t.load(); err != nil {
		problems.Warnf("tls", "%v", err)
	}
}

// load returns no certificates if none was configured.
func (t *ServerTLS) load() ([]tls.Certificate, error) {
	if t.Cert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	if err != nil {
		return nil, fmt.Errorf("loading the certificate %s and its key, which must be PEM files: %w", t.Cert, err)
	}
	return []tls.Certificate{certificate}, nil
}

// ClientTLS names PEM files: the authorities to trust in place of the system's,
// and a client certificate with its key.
type ClientTLS struct {
	CA   string `yaml:"ca,omitempty" doc:"A PEM file of the authorities to trust, in place of the system's."`
	Cert string `yaml:"cert,omitempty" doc:"The PEM file of a certificate and its chain."`
	Key  string `yaml:"key,omitempty" doc:"The PEM file of the certificate's private key."`
}

func (t *ClientTLS) prepare(setup adapter.Setup, problems *adapter.Problems) {
	pair := ServerTLS{t.Cert, t.Key}
	pair.prepare(setup, problems)
	*t = ClientTLS{setup.Path(t.CA), pair.Cert, pair.Key}
	if _, err := t.authorities(); err != nil {
		problems.Warnf("tls.ca", "%v", err)
	}
}

func (t *ClientTLS) load() (*tls.Config, error) {
	authorities, err := t.authorities()
	if err != nil {
		return nil, err
	}
	certificates, err := (&ServerTLS{t.Cert, t.Key}).load()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: authorities}
	if certificates != nil {
		// Given as Certificates, it would be withheld from a server that lists other authorities.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificates[0], nil }
	}
	return config, nil
}

// authorities returns nil, which stands for the system's, if CA is not set.
func (t *ClientTLS) authorities() (pool *x509.CertPool, err error) {
	if t.CA == "" {
		return pool, nil
	}
	text, err := os.ReadFile(t.CA)
	if err != nil {
		return nil, fmt.Errorf("loading the certificate authorities: %w", err)
	}
	if pool = x509.NewCertPool(); !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", t.CA)
	}
	return pool, nil
}

// isSecretHeader goes by parts of words, since people write X-Api-Key, api_key
// and AccessToken alike. Hiding a harmless header costs less than showing a secret.
func isSecretHeader(name string) bool {
	name = strings.ToLower(name)
	for _, part := range []string{"auth", "cookie", "credential", "jwt", "key", "pass", "pwd", "secret", "session", "signature", "token"} {
		if strings.Contains(name, part) {
			return true
		}
	}
	return false
}
