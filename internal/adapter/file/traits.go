package file

import "github.com/postroom-io/postroom/internal/adapter"

// Traits implements adapter.Config.
func (c *ReceiveConfig) Traits() adapter.Traits {
	return adapter.Traits{Endpoint: adapter.Endpoint{Folder: c.Folder, Names: c.Mask}, OneNode: true, Takes: c.Matches}
}

// Traits implements adapter.Config.
func (c *SendConfig) Traits() adapter.Traits {
	return adapter.Traits{Endpoint: adapter.Endpoint{Folder: c.Folder, Names: adapter.NamePattern(c.Name)}, Local: true}
}
