package adaptertest

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/postroom-io/postroom/internal/adapter"
)

// CertificateFiles writes a certificate for 127.0.0.1, which is its own authority.
func CertificateFiles(t testing.TB) adapter.ServerTLS {
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	Write(t, dir, "cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	Write(t, dir, "key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return adapter.ServerTLS{Cert: filepath.Join(dir, "cert"), Key: filepath.Join(dir, "key")}
}
