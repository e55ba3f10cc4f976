package transform

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Set is the maps of one port, and implements stage.Transformers. Add them all before it is used.
type Set struct {
	// Zone is the local zone of the maps' clock. Nil means UTC.
	Zone   *time.Location
	Limits xmlscan.Limits
	// XMLOnly is set where a stage reads what the maps write.
	XMLOnly bool

	// byType holds under "" a map that takes every document.
	byType map[string]*transformer
}

// SourceType is the message type that a map takes, or "" if that cannot be told.
func (m *Map) SourceType() string { return typeName(m.Source) }

// TargetType is the message type that a map writes, or "" if that cannot be told.
func (m *Map) TargetType() string { return typeName(m.Target) }

func typeName(root xmlscan.Name) string {
	if root == (xmlscan.Name{}) {
		return ""
	}
	return root.String()
}

// Add has a map take one type of message, or with "" all that no other takes.
func (s *Set) Add(m *Map, messageType string) error {
	if other := s.byType[messageType]; other != nil {
		return fmt.Errorf("%s and %s both take %s, and maps do not follow each other; keep one", other, m.Name, cmp.Or(messageType, "any document"))
	}
	if s.XMLOnly && m.Method() != "xml" {
		return fmt.Errorf("%s writes %s, where XML is needed; put it on a send port whose pipeline does not assemble or validate", m.Name, m.Method())
	}
	if s.byType == nil {
		s.byType = map[string]*transformer{}
	}
	s.byType[messageType] = &transformer{m, s}
	return nil
}

// For implements stage.Transformers. What is not known to be XML has no type, and is never mapped.
func (s *Set) For(messageType string) stage.Transformer {
	if t := cmp.Or(s.byType[messageType], s.byType[""]); t != nil && messageType != "" {
		return t
	}
	return nil
}

// portsTurn is shared by all ports, since their memory is. They give a map a buffer to write to, which never waits.
var portsTurn = xpath.NewTurn()

type transformer struct {
	loaded *Map
	set    *Set
}

func (t *transformer) String() string { return t.loaded.Name }

func (t *transformer) Transform(ctx context.Context, w io.Writer, m *message.Message, final bool) (stage.Content, error) {
	content := stage.Content{MediaType: "application/xml", Charset: "UTF-8"}
	if final {
		content.Charset = strings.ToUpper(cmp.Or(t.loaded.Charset(), "UTF-8"))
	}
	switch t.loaded.Method() {
	case "html":
		content.MediaType = "text/html"
	case "text":
		content.MediaType = "text/plain"
	}
	received := m.Interchange.ID.Time().In(cmp.Or(t.set.Zone, time.UTC))
	return content, t.loaded.Run(ctx, w, &Document{Body: m.Body, Received: received, ID: m.ID(), Limits: t.set.Limits, OwnCharset: final, turn: portsTurn})
}
