package adapter

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// ServerTLS names the PEM files of a certificate chain and its key.
type ServerTLS struct {
	Cert string `yaml:"cert,omitempty" doc:"The PEM file of a certificate and its chain."`
	Key  string `yaml:"key,omitempty" doc:"The PEM file of the certificate's private key."`
}

// Prepare makes the paths absolute, and reports what is wrong under the key tls.
func (t *ServerTLS) Prepare(setup Setup, problems *Problems) {
	t.Cert, t.Key = setup.Path(t.Cert), setup.Path(t.Key)
	if (t.Cert == "") != (t.Key == "") {
		problems.Errorf("tls", "tls needs both cert and key")
	} else if _, err := t.Load(); err != nil {
		problems.Warnf("tls", "%v", err)
	}
}

// Load returns no certificates if none was configured.
func (t *ServerTLS) Load() ([]tls.Certificate, error) {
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

// Prepare makes the paths absolute, and reports what is wrong under the key tls.
func (t *ClientTLS) Prepare(setup Setup, problems *Problems) {
	pair := ServerTLS{t.Cert, t.Key}
	pair.Prepare(setup, problems)
	*t = ClientTLS{setup.Path(t.CA), pair.Cert, pair.Key}
	if _, err := t.authorities(); err != nil {
		problems.Warnf("tls.ca", "%v", err)
	}
}

// Files lists what Load reads.
func (t *ClientTLS) Files() []string { return []string{t.CA, t.Cert, t.Key} }

// Load reads the files.
func (t *ClientTLS) Load() (*tls.Config, error) {
	authorities, err := t.authorities()
	if err != nil {
		return nil, err
	}
	certificates, err := (&ServerTLS{t.Cert, t.Key}).Load()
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
