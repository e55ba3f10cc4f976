package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/format/json"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// The roots of the schemas for JSON.
const (
	itemRoot     = "Item"
	envelopeRoot = "Envelope"
)

const jsonConfigurationHead = upToTransport + `        file: {folder: ./in, mask: %s}
        pipeline:
          json: {root: Item%s}
          recoverable: true  # suspend a bad document alone, and publish the rest
          validate: false    # the schemas know only the sample: review them, then turn this on

# A document goes to every port whose filter it matches. To write JSON again, give a port pipeline: {json: {}}.
`

// InferJSON is Infer for JSON. items is the path of the documents' array, or
// empty, and the application takes files with that extension. A promotion is
// MEMBER, NAME=MEMBER or NAME=PATH.
func InferJSON(sample io.Reader, extension, items string, promotions []string) (App, error) {
	names, err := json.ParseItems(items)
	if err != nil {
		return nil, err
	}
	var s jsonSurvey
	var wishes Wishes
	for _, text := range promotions {
		if name, member, isNamed := strings.Cut(text, "="); !isNamed {
			text = fmt.Sprintf("%[1]s=/%[2]s/%[1]s", json.XMLName(text), itemRoot)
		} else if !strings.Contains(member, "/") {
			text = fmt.Sprintf("%s=/%s/%s", name, itemRoot, json.XMLName(member))
		}
		promote, err := ParsePromote(text)
		if err != nil {
			return nil, err
		}
		wishes.Promotes = append(wishes.Promotes, promote)
	}
	item, envelope := s.roots.add(xmlscan.NewName("", itemRoot)), new(shape)
	if names != nil {
		envelope = s.roots.add(xmlscan.NewName("", envelopeRoot))
	}
	source := stage.Source{Stream: sample, Size: -1}
	if err := json.Walk(source, names, s.reader(item), s.reader(envelope)); err != nil {
		return nil, err
	}
	if item.count == 0 {
		return nil, errors.New("the array holds no documents to learn from; give a sample that has some")
	}
	if names != nil {
		body, container := catalog.Path{{Local: envelopeRoot}}, envelope
		for _, name := range names {
			container = s.child(container, json.XMLName(name))
			body = append(body, catalog.Step{Local: container.name.Local()})
		}
		wishes.Bodies, container.container = []catalog.Path{body}, true
	}
	return s.infer(wishes, fmt.Sprintf(jsonConfigurationHead, quoted("*"+extension), when(names != nil, ", envelope: "+envelopeRoot)))
}

// jsonSurvey finds the shapes of the XML that JSON becomes. JSON says what is a
// number or an array, so neither is guessed, and the order of members counts for nothing.
type jsonSurvey struct {
	survey
	decoder jsontext.Decoder
}

func (s *jsonSurvey) reader(root *shape) func(text []byte) error {
	return func(text []byte) error {
		s.decoder.Reset(bytes.NewBuffer(text))
		return s.value(root)
	}
}

func (s *jsonSurvey) child(parent *shape, local string) *shape {
	child, isNew := s.shapeIn(&parent.children, xmlscan.NewName("", local))
	if isNew {
		child.slot = parent.slotFor(child, "")
	}
	return child
}

// value reads what becomes one element.
func (s *jsonSurvey) value(e *shape) error {
	if s.shapeCount > maxShapes || s.decoder.StackDepth() >= xmlscan.DefaultDepth {
		return fmt.Errorf("the sample has more than %d differently named members, or is nested more than %d deep; give a simpler sample", maxShapes, xmlscan.DefaultDepth)
	}
	e.count++
	switch s.decoder.PeekKind() {
	case '[':
		return s.array(s.child(e, e.name.Local()))
	case '{':
		return s.object(e)
	case 'n':
		e.nillable = true
		e.nils++
	}
	return s.scalar(&e.text)
}

func (s *jsonSurvey) array(item *shape) error {
	item.slot.repeats = true // with no run counted, it may also be empty
	_, err := s.decoder.ReadToken()
	for err == nil && s.decoder.PeekKind() != ']' {
		err = s.value(item)
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	return err
}

func (s *jsonSurvey) object(e *shape) error {
	_, err := s.decoder.ReadToken()
	if err == nil && s.decoder.PeekKind() == '}' {
		e.text.blank = true
	}
	for err == nil && s.decoder.PeekKind() != '}' {
		var name jsontext.Token
		if name, err = s.decoder.ReadToken(); err == nil {
			err = s.member(e, name.String())
		}
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	return err
}

func (s *jsonSurvey) member(e *shape, name string) error {
	kind := s.decoder.PeekKind()
	isScalar := kind != '{' && kind != '['
	switch local, isAttribute := json.AttributeName(name); {
	case isScalar && name == json.TextName:
		return s.scalar(&e.text)
	case isScalar && isAttribute:
		attribute, _ := s.shapeIn(&e.attributes, xmlscan.NewName("", local))
		return s.scalar(&attribute.text)
	}
	child := s.child(e, json.XMLName(name))
	if kind == '[' {
		return s.array(child)
	}
	child.slot.runs++
	return s.value(child)
}

func (s *jsonSurvey) scalar(into *values) error {
	token, err := s.decoder.ReadToken()
	found := datatype.String
	switch token.Kind() {
	case '"':
		if guess := typeOf([]byte(token.String())); slices.Contains([]datatype.Type{datatype.Date, datatype.DateTime}, guess) {
			found = guess
		}
	case '0':
		found = datatype.Decimal
	case 't', 'f':
		found = datatype.Boolean
	default:
		return err
	}
	into.merge(values{common: found, filled: true})
	return nil
}
