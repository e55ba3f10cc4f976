package ops

import (
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
)

// Node is an engine that uses the store.
type Node struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Config is the fingerprint of its configuration and schemas.
	Config  string    `json:"config"`
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
	Alive   bool      `json:"alive"`
	// Differs is set on a live node whose configuration is not the one here.
	Differs bool `json:"config_differs"`
}

func running(stored *box.Status) bool {
	for _, node := range stored.Nodes {
		if node.Alive {
			return true
		}
	}
	return false
}

func (o *Operator) nodes(app *config.App, stored *box.Status) []Node {
	nodes := []Node{}
	var here string
	if running(stored) {
		here = app.Fingerprint()
	}
	for _, n := range slices.Concat(stored.Nodes, unreplaced(stored)) {
		nodes = append(nodes, Node{n.Name, n.Version, n.ConfigHash, o.local(n.Started), o.local(n.Seen), n.Alive, n.Alive && n.ConfigHash != here})
	}
	return nodes
}

// unreplaced returns the crashed nodes in whose place none has started. A node
// stands in for one crash, or for all those under its own name. With no node
// left there is no crash to tell: the one that noticed it has stopped cleanly.
func unreplaced(stored *box.Status) (missing []box.NodeStatus) {
	successors := slices.Clone(stored.Nodes)
	named := map[string]bool{}
	for _, n := range stored.Nodes {
		named[n.Name] = true
	}
	for i, crash := range stored.Crashes {
		if named[crash.Name] {
			continue
		}
		named[crash.Name] = true
		follows := func(n box.NodeStatus) bool { return n.Started.After(crash.Seen) }
		if at := slices.IndexFunc(successors, follows); at >= 0 {
			successors = slices.Delete(successors, at, at+1)
		} else if len(stored.Nodes) > 0 && !slices.ContainsFunc(stored.Crashes[:i], follows) {
			missing = append(missing, crash)
		}
	}
	return missing
}

// trouble returns what a live node reports about a port or location, or with no name about any of that kind.
func trouble(stored *box.Status, kind, name string) string {
	for _, node := range stored.Nodes {
		for _, t := range node.Troubles {
			if node.Alive && t.Kind == kind && (name == "" || t.Name == name) {
				return t.Text
			}
		}
	}
	return ""
}
