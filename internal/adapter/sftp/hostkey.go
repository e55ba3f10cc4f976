package sftp

import (
	"errors"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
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
