package sftp

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// parseFingerprint finds the fingerprint in a host_key setting, and spells it
// as package ssh does. It takes a public key, the output of ssh-keyscan or of
// ssh-keygen -l, and BizTalk's "ssh-rsa 2048 aa:bb:..." in MD5 or SHA-256.
func parseFingerprint(text string) (string, error) {
	if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil {
		return ssh.FingerprintSHA256(key), nil
	}
	if match := regexp.MustCompile(`(?:^|\s|SHA256:)([A-Za-z0-9+/]{43})=?(?:\s|$)`).FindStringSubmatch(text); match != nil {
		return "SHA256:" + match[1], nil
	}
	if match := regexp.MustCompile(`(?i)(?:^|\s|MD5:)((?:[0-9a-f]{2}:){15}[0-9a-f]{2})(?:\s|$)`).FindStringSubmatch(text); match != nil {
		return strings.ToLower(match[1]), nil
	}
	return "", errors.New(`host_key must be a fingerprint such as "SHA256:...", or a public key such as "ssh-ed25519 AAAA..."`)
}

// hostKeyError says that the server showed a key that is not the trusted one.
type hostKeyError struct{ key ssh.PublicKey }

func (e *hostKeyError) Error() string {
	return fmt.Sprintf("the server's %s key, %s, is not trusted; ask its owner whether that is right before you change host_key or known_hosts",
		e.key.Type(), ssh.FingerprintSHA256(e.key))
}

// checkHostKey is an ssh.HostKeyCallback. It reads known_hosts each time, so
// that a corrected file takes effect at once.
func (s *Server) checkHostKey(host string, remote net.Addr, key ssh.PublicKey) error {
	if s.KnownHosts != "" {
		check, err := knownhosts.New(s.KnownHosts)
		if err != nil {
			return err
		}
		if check(host, remote, key) == nil {
			return nil
		}
	} else if want, _ := parseFingerprint(s.HostKey); want == ssh.FingerprintSHA256(key) || want == ssh.FingerprintLegacyMD5(key) {
		return nil
	}
	return &hostKeyError{key}
}

// withoutKeyType removes the algorithms with which a server shows that type of key.
func withoutKeyType(algorithms []string, keyType string) []string {
	return slices.DeleteFunc(algorithms, func(algorithm string) bool {
		return strings.NewReplacer("rsa-sha2-256", "ssh-rsa", "rsa-sha2-512", "ssh-rsa").Replace(algorithm) == keyType
	})
}
