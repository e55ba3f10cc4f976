package route

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
)

// BatchRule says which messages make up a batch of the port.
func BatchRule(port *config.SendPort) *box.BatchRule {
	rule := &box.BatchRule{Count: port.Batch.Count, Bytes: int64(port.Batch.Size), Age: time.Duration(port.Batch.Age)}
	if port.Batch.ByInterchange || len(port.BatchBy) > 0 {
		rule.Key = (&batchGrouper{port: port}).key
	}
	return rule
}

// batchGrouper gives messages that may share a batch the same key. It works one
// out only when the values change, as a header's can be large.
type batchGrouper struct {
	port *config.SendPort
	// previous holds the values that digest is of. One that is missing is the zero Property.
	values, previous []message.Property
	digest           string
}

func (g *batchGrouper) key(m *message.Message) string {
	g.values = g.values[:0]
	for _, name := range g.port.BatchBy {
		property, _ := m.Lookup(name)
		g.values = append(g.values, property)
	}
	if !slices.Equal(g.values, g.previous) {
		var text []byte
		for _, property := range g.values {
			if property == (message.Property{}) {
				text = append(text, '-')
			} else {
				text = property.AppendKey(text)
			}
		}
		digest := sha256.Sum256(text)
		g.values, g.previous, g.digest = g.previous, g.values, string(digest[:])
	}
	if g.port.Batch.ByInterchange {
		return string(m.Interchange.ID[:]) + g.digest
	}
	return g.digest
}
