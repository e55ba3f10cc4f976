package ops_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestOperationsReachEveryNode(t *testing.T) {
	s := newSite(t)
	address := testkit.StartPostgres(t).NewDatabase(t)
	s.configure("send:", "store: "+address+"\nsend:")
	_, stderr := s.exits(0, "status")
	s.says(stderr, "There is no store at")

	s.write("other.yaml", strings.Replace(s.read("postroom.yaml"), "Total > 1000", "Total > 2000", 1))
	s.startEngine("--node", "a")
	s.startEngine("--node", "b", "--config", "other.yaml")
	s.await("the second node", func() bool { return len(s.status().Nodes) == 2 })
	nodes := s.status().Nodes
	s.equal("nodes", []any{nodes[0].Name, nodes[0].Differs, nodes[1].Name, nodes[1].Differs}, []any{"a", false, "b", true})
	s.says(s.run("status"), "(differs)", "Node b runs a configuration or schemas that differ")

	s.write(filepath.Join("in", "alone", "a.xml"), batch(badOrder))
	s.await("the suspension", func() bool { return s.status().Suspended == 1 })
	s.write("fixed.xml", euOrder)
	s.run("resume", s.suspended(), "--body", "fixed.xml")
	s.await("the delivery", func() bool { return s.status().Delivered == 1 })
	s.equal("sent", s.sent("eu"), []string{euOrder})
	s.equal("found", s.orderIDs("Sender=acme", "--state", "delivered"), "1")
}
