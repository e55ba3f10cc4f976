package testkit

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

const sshdPath = "/usr/sbin/sshd"

// SSH is a real OpenSSH server on loopback that serves SFTP to the current user.
// It runs one sshd for each connection, behind a relay that a test can cut or freeze.
type SSH struct {
	Host string
	Port int
	User string
	// Key is the path of the user's private key.
	Key string
	// HostKeys holds the server's Ed25519 and ECDSA keys.
	HostKeys []ssh.PublicKey
	// Folder is an empty folder on the server.
	Folder string
	faultyNetwork

	config string
}

// StartSSH starts a server that is stopped and removed when the test ends. Any
// settings are lines of sshd_config, and come before the usual ones.
func StartSSH(t testing.TB, settings ...string) *SSH {
	t.Helper()
	if _, err := os.Stat(sshdPath); err != nil || runtime.GOOS == "windows" {
		Missing(t, "the OpenSSH server")
	}
	home := t.TempDir()
	s := &SSH{Host: "127.0.0.1", User: must(user.Current()).Username, Folder: filepath.Join(home, "files")}
	if err := s.configure(home, settings); err != nil {
		t.Fatal(err)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.Port = listener.Addr().(*net.TCPAddr).Port
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { conn.Close() })
			running.Go(func() { s.serve(t, conn) })
		}
	})
	t.Cleanup(func() { listener.Close(); running.Wait() })
	return s
}

func (s *SSH) configure(home string, settings []string) error {
	s.Key, s.config = filepath.Join(home, "user"), filepath.Join(home, "config")
	userKey := writeKey(s.Key, ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize]))
	s.HostKeys = []ssh.PublicKey{
		writeKey(filepath.Join(home, "ed25519"), ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])),
		writeKey(filepath.Join(home, "ecdsa"), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))),
	}
	config := strings.Join(settings, "\n") + "\n" + fmt.Sprintf(`HostKey %[1]s/ed25519
HostKey %[1]s/ecdsa
AuthorizedKeysFile %[1]s/authorized
StrictModes no
UsePAM no
PasswordAuthentication no
LogLevel ERROR
Subsystem sftp internal-sftp
ForceCommand internal-sftp
DisableForwarding yes
`, home)
	err := errors.Join(
		os.WriteFile(s.config, []byte(config), 0o644),
		os.WriteFile(filepath.Join(home, "authorized"), ssh.MarshalAuthorizedKey(userKey), 0o644),
		os.Mkdir(s.Folder, 0o777))
	if err == nil && os.Geteuid() == 0 {
		// Under root sshd needs this empty folder, which its service would have made.
		err = os.MkdirAll("/run/sshd", 0o755)
	}
	return err
}

func writeKey(path string, key any) ssh.PublicKey {
	must(0, os.WriteFile(path, pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))), 0o600))
	return must(ssh.NewSignerFromKey(key)).PublicKey()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *SSH) serve(t testing.TB, conn net.Conn) {
	defer conn.Close()
	cmd := exec.Command(sshdPath, "-i", "-e", "-f", s.config)
	cmd.Dir, cmd.Stderr = "/", t.Output()
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Errorf("starting sshd: %v", err)
		return
	}
	go func() {
		s.relay(in, conn)
		in.Close()
		out.Close()
	}()
	s.relay(conn, out)
	conn.Close()
	_ = cmd.Wait() // it exits with an error whenever a client hangs up
}

// HostKey is the fingerprint of the server's first key.
func (s *SSH) HostKey() string { return ssh.FingerprintSHA256(s.HostKeys[0]) }
