package testkit

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

// RabbitMQPassword is that of the user postroom. It has characters that a URL must escape.
const RabbitMQPassword = "s3cret/for@tests+="

// RabbitMQ is a real broker on loopback, with data of its own.
type RabbitMQ struct {
	// Address and TLSAddress are host:port.
	Address, TLSAddress string
	// Cert and Key are PEM files. Cert holds the authority, and a certificate for the broker that also logs a client in.
	Cert, Key string

	folder string
	shell  *exec.Cmd
	// leash ends the broker when it closes, as it does if the tests crash.
	leash io.Closer
	log   Log
}

var sharedRabbitMQ struct {
	sync.Mutex
	broker *RabbitMQ
}

// SharedRabbitMQ returns the one broker of this process, which is slow to start. Call CloseRabbitMQ at the end.
func SharedRabbitMQ(t testing.TB) *RabbitMQ {
	t.Helper()
	sharedRabbitMQ.Lock()
	defer sharedRabbitMQ.Unlock()
	if sharedRabbitMQ.broker == nil {
		if _, err := exec.LookPath("rabbitmq-server"); err != nil {
			Missing(t, "RabbitMQ")
		}
		sharedRabbitMQ.broker = new(RabbitMQ)
		sharedRabbitMQ.broker.start(t)
	}
	return sharedRabbitMQ.broker
}

// CloseRabbitMQ stops the shared broker, if it was started, and removes its data.
func CloseRabbitMQ() {
	sharedRabbitMQ.Lock()
	defer sharedRabbitMQ.Unlock()
	if r := sharedRabbitMQ.broker; r != nil {
		r.leash.Close()
		_ = r.shell.Wait() // what it started has been killed
		os.RemoveAll(r.folder)
		sharedRabbitMQ.broker = nil
	}
}

const rabbitMQSettings = `listeners.tcp.1 = %s
listeners.ssl.1 = %s
ssl_options.cacertfile = %[3]s
ssl_options.certfile = %[3]s
ssl_options.keyfile = %s
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
ssl_cert_login_from = common_name
auth_mechanisms.1 = PLAIN
auth_mechanisms.2 = EXTERNAL
distribution.listener.interface = 127.0.0.1
default_user = postroom
default_pass = %s
max_message_size = 4194304
`

func (r *RabbitMQ) start(t testing.TB) {
	t.Helper()
	r.folder = must(os.MkdirTemp("", "postroom-rabbitmq-"))
	path := func(name string) string { return filepath.Join(r.folder, name) }
	port := func() string { return strings.TrimPrefix(FreeAddress(t), "127.0.0.1:") }
	r.Address, r.TLSAddress = FreeAddress(t), FreeAddress(t)
	r.Cert, r.Key = path("cert.pem"), path("key.pem")
	writeCertificate(r.Cert, r.Key)
	WriteFile(t, r.folder, "rabbitmq.conf", fmt.Sprintf(rabbitMQSettings, r.Address, r.TLSAddress, r.Cert, r.Key, RabbitMQPassword))
	WriteFile(t, r.folder, "plugins", "[rabbitmq_auth_mechanism_ssl].")

	// Left to itself the broker would start an epmd that outlives it.
	r.shell = exec.Command("sh", "-c", `epmd & epmd=$!; rabbitmq-server & broker=$!; read _; kill -KILL $broker $epmd; wait`)
	r.shell.Env = append(os.Environ(), "HOME="+r.folder,
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT="+port(), "RABBITMQ_DIST_PORT="+port(), "RABBITMQ_NODENAME=postroom@localhost",
		"RABBITMQ_CONFIG_FILE="+path("rabbitmq.conf"), "RABBITMQ_CONF_ENV_FILE="+path("absent"), "RABBITMQ_ADVANCED_CONFIG_FILE="+path("absent.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+path("plugins"), "RABBITMQ_MNESIA_BASE="+path("data"), "RABBITMQ_LOG_BASE="+path("log"), "RABBITMQ_LOGS=-",
		"RABBITMQ_ALLOW_INPUT=1", // the script then becomes the broker, and does not fork
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput -start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none")
	r.shell.Stdout, r.shell.Stderr, r.shell.WaitDelay, r.leash = &r.log, &r.log, time.Second, must(r.shell.StdinPipe())
	must(0, r.shell.Start())
	for began := time.Now(); !strings.Contains(r.log.String(), "Server startup complete"); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > 3*time.Minute || strings.Contains(r.log.String(), "BOOT FAILED") {
			t.Fatalf("RabbitMQ did not start:\n%s", r.log.String())
		}
	}
}

func writeCertificate(certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "authority"}, NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "postroom"}, NotAfter: authority.NotAfter, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	var chain []byte
	for _, certificate := range []*x509.Certificate{leaf, authority} {
		signed := must(x509.CreateCertificate(rand.Reader, certificate, authority, key.Public(), key))
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})...)
	}
	must(0, os.WriteFile(certFile, chain, 0o600))
	must(0, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}), 0o600))
}

// Session opens a connection of the test's own. The caller must close it.
func (r *RabbitMQ) Session() (*amqp.Session, io.Closer) {
	ctx := context.Background()
	conn := must(amqp.Dial(ctx, "amqp://"+r.Address, &amqp.ConnOptions{SASLType: amqp.SASLTypePlain("postroom", RabbitMQPassword)}))
	return must(conn.NewSession(ctx, nil)), conn
}
