// Package adapter is the contract between the engine and its transports. A
// transport moves bytes and knows nothing of XML or of the store.
package adapter

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/postroom-io/postroom/internal/message"
)

// Config is one transport's section of postroom.yaml.
type Config interface {
	// Prepare fills in defaults, makes paths absolute and reports what is
	// wrong. It creates nothing and connects to nothing. Call it once, before
	// any other method.
	Prepare(setup Setup) []Problem
	// Transport is BizTalk's name for the adapter: FILE, HTTP or SFTP.
	Transport() string
	// Address says where messages come from or go to. It holds no secret.
	Address() string
	Traits() Traits
}

// ReceiveConfig describes a receive location's transport.
type ReceiveConfig interface {
	Config
	// NewReceiver reads the secrets, and fails if one is missing.
	NewReceiver(env Env) (Receiver, error)
}

// SendConfig describes a send port's transport.
type SendConfig interface {
	Config
	// NewSender reads the secrets, and fails if one is missing. It does not
	// connect: an unreachable destination shows in the results of Send.
	NewSender(env Env) (Sender, error)
}

// Setup is what a transport's settings are read against.
type Setup struct {
	// Dir is the absolute path of the folder that holds postroom.yaml.
	Dir string
	// Property resolves a name as a filter would, written properties included.
	Property func(name string) (message.Name, error)
	// Definition is like Property, and gives the type too.
	Definition func(name string) (message.Definition, error)
	// Declared lists the user's own properties: those of schemas and of promote.
	Declared func() []message.Definition
	// PathFault, if set, says why a path from a root can select nothing by the schemas, or returns "".
	PathFault func(path string) string
}

// Path resolves a path from the configuration. An empty path stays empty.
func (s Setup) Path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// Problem is a fault in a transport's settings.
type Problem struct {
	// Key is the dotted path of the setting within the transport's section,
	// such as "auth.token". The key may be one that is missing.
	Key     string
	Message string
	Warning bool
}

// Problems collects what Prepare finds.
type Problems []Problem

// Errorf records a fault that stops the configuration from loading.
func (p *Problems) Errorf(key, format string, args ...any) {
	*p = append(*p, Problem{Key: key, Message: fmt.Sprintf(format, args...)})
}

// Warnf records a fault that does not.
func (p *Problems) Warnf(key, format string, args ...any) {
	*p = append(*p, Problem{Key: key, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Env is what the engine lends to a running transport.
type Env struct {
	// Name is the location's or the port's name, the same on every node.
	Name string
	Log  *slog.Logger
	// TempDir takes bodies that are too large to spool in memory.
	TempDir string
	// StoreID is the same on all nodes of one store, and differs between stores.
	StoreID string
	// StateDir, if set, is a folder on this machine that outlasts a restart.
	StateDir string
	// Alone is set where no other engine uses the store, so that whatever an
	// earlier run left behind can be cleared at once.
	Alone bool
	// Destinations, if set, visits the Where of each delivery that is on record
	// for this send port and that interchange, on any node.
	Destinations func(ctx context.Context, interchange message.ID, visit func(where string)) error
	// Health, if set, is told when a receiver meets trouble that it keeps
	// retrying, such as an unreachable server, and is given nil when that ends.
	// A listener also gives it nil once its socket is open.
	Health func(trouble error)
}
