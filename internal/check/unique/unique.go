// Package unique is the check that an interchange has not been published
// before. It works out the interchange's identity, and the store keeps it.
package unique

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

// Settings say what makes two interchanges the same, and for how long.
type Settings struct {
	By  []string          `yaml:"by,omitempty" doc:"The properties that identify an interchange, such as [Sender, BatchId]. Default: its bytes."`
	For quantity.Duration `yaml:"for,omitempty" doc:"How long an interchange is remembered. Default: 30d."`
}

type check struct {
	by      []message.Name
	keepFor time.Duration
}

// NewCheck implements stage.CheckSettings.
func (s *Settings) NewCheck(setup stage.Setup) (stage.Check, error) {
	c := &check{keepFor: cmp.Or(time.Duration(s.For), 30*24*time.Hour)}
	for _, spelling := range s.By {
		name, err := setup.Property(spelling)
		if err != nil {
			return nil, fmt.Errorf("by: %w", err)
		}
		c.by = append(c.by, name)
	}
	return c, nil
}

// Check implements stage.Check. An interchange that lacks one of the values is
// known by its bytes, or else all such would pass for each other's repeats.
func (c *check) Check(ctx context.Context, interchange *stage.Disassembled) error {
	values, err := c.values(interchange.Documents)
	if err != nil {
		return err
	}
	digest, described := sha256.New(), "the same bytes"
	if values == nil {
		for _, source := range interchange.Sources {
			fmt.Fprintln(digest, "bytes", source.Size)
			if _, err := io.Copy(digest, source.Open()); err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
		}
	} else {
		var named []string
		for _, p := range values {
			fmt.Fprintf(digest, "%q %q\n", p.Name, p.AppendKey(nil))
			named = append(named, p.Name.Label()+" "+wording.Quote(p.Value))
		}
		described = strings.Join(named, " and ")
	}
	interchange.Identity = stage.Identity{Key: hex.EncodeToString(digest.Sum(nil)), For: c.keepFor, Described: described}
	return nil
}

// values are those that the first document has or inherits. It returns nil unless all are there.
func (c *check) values(documents stage.Documents) (values message.Context, _ error) {
	if len(c.by) == 0 {
		return nil, nil
	}
	for m, err := range documents.Messages() {
		if err != nil {
			return nil, err
		}
		for _, name := range c.by {
			p, _ := m.Lookup(name)
			if p.Value == "" {
				return nil, nil
			}
			values = append(values, p)
		}
		break
	}
	return values, nil
}
