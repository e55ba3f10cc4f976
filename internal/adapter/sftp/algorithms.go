package sftp

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/postroom-io/postroom/internal/adapter"
)

// algorithms returns what the library counts secure, then the older ones that
// it offers by default, and last those that were asked for.
func (s *Server) algorithms() ssh.Config {
	var usual ssh.Config
	usual.SetDefaults()
	secure, older := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	join := func(secure, usual, older []string) []string {
		for _, name := range older {
			if slices.Contains(usual, name) || slices.Contains(s.AllowAlgorithms, name) {
				secure = append(secure, name)
			}
		}
		return secure
	}
	return ssh.Config{
		KeyExchanges: join(secure.KeyExchanges, usual.KeyExchanges, older.KeyExchanges),
		Ciphers:      join(secure.Ciphers, usual.Ciphers, older.Ciphers),
		MACs:         join(secure.MACs, usual.MACs, older.MACs),
	}
}

func olderAlgorithms() []string {
	older := ssh.InsecureAlgorithms()
	return slices.Concat(older.Ciphers, older.KeyExchanges, older.MACs)
}

func (s *Server) checkAlgorithms(problems *adapter.Problems) {
	offered := s.algorithms()
	for _, name := range s.AllowAlgorithms {
		if !slices.Contains(slices.Concat(offered.Ciphers, offered.KeyExchanges, offered.MACs), name) {
			problems.Errorf("allow_algorithms", "there is no algorithm %q; the older ones are %s", name, strings.Join(olderAlgorithms(), ", "))
		}
	}
}

// explainMismatch names the setting that would let the two sides agree, if there is one.
func explainMismatch(mismatch *ssh.AlgorithmNegotiationError) error {
	for _, name := range olderAlgorithms() {
		if slices.Contains(mismatch.RequestedAlgorithms, name) {
			return fmt.Errorf("the server has no %s that is still counted secure; ask its owner for one, or set allow_algorithms: [%s]", mismatch.What, name)
		}
	}
	return mismatch
}
