package sftp

import "github.com/postroom-io/postroom/internal/adapter"

// Traits implements adapter.Config.
func (c *ReceiveConfig) Traits() adapter.Traits {
	traits := c.traits(c.Folder, c.Mask)
	traits.OneNode = true
	return traits
}

// Traits implements adapter.Config.
func (c *SendConfig) Traits() adapter.Traits { return c.traits(c.Folder, adapter.NamePattern(c.Name)) }

func (s *Server) traits(folder, names string) adapter.Traits {
	return adapter.Traits{
		Endpoint: adapter.Endpoint{Server: s.Username + "@" + s.hostPort(), Folder: folder, Names: names},
		Secrets:  []adapter.Secret{s.Password, s.Passphrase}, Files: []string{s.Key, s.KnownHosts},
	}
}
