package adapter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// Template is text with %Macro% and %Property% references: a file name or a
// header's value. %% stands for one percent sign.
type Template struct {
	parts           []templatePart
	hasID, hasClock bool
	properties      []message.Name
}

type templatePart struct {
	// text is literal text, or else the reference as it was written.
	text  string
	value macro
	// trusted values are made by Postroom, not taken from a message.
	trusted bool
}

type macro func(m *Outbound, now time.Time) (value string, found bool)

// ParseTemplate resolves the references in text. BizTalk's macros, in any
// letter case, come before properties of the same name.
func ParseTemplate(text string, setup Setup) (*Template, error) {
	t := &Template{}
	end := 0
	for _, span := range regexp.MustCompile(`%[^%\s]*%`).FindAllStringIndex(text, -1) {
		part, err := t.reference(text[span[0]:span[1]], setup)
		if err != nil {
			return nil, err
		}
		t.parts = append(t.parts, templatePart{text: text[end:span[0]]}, part)
		end = span[1]
	}
	t.parts = append(t.parts, templatePart{text: text[end:]})
	return t, nil
}

// FindReference returns the first macro or property that text names, for a warning where it would not be filled in.
func FindReference(text string, setup Setup) string {
	for _, written := range regexp.MustCompile(`%[^%\s]+%`).FindAllString(text, -1) {
		if _, err := ParseTemplate(written, setup); err == nil {
			return written
		}
	}
	return ""
}

func (t *Template) reference(text string, setup Setup) (templatePart, error) {
	name := strings.Trim(text, "%")
	lower := strings.ToLower(name)
	if format := clockFormat(lower); format != nil {
		t.hasClock = true
		return templatePart{text, func(_ *Outbound, now time.Time) (string, bool) { return format(now), true }, true}, nil
	}
	switch lower {
	case "":
		return templatePart{text: "%"}, nil
	case "messageid":
		t.hasID = true
		return templatePart{text, func(m *Outbound, _ time.Time) (string, bool) { return m.ID.Braced(), true }, true}, nil
	case "sourcefilename":
		return templatePart{text: text, value: sourceFileName}, nil
	}
	for _, party := range []string{"SourceParty", "SourcePartyQualifier", "DestinationParty", "DestinationPartyQualifier"} {
		if strings.EqualFold(name, party) {
			return t.property(text, message.NewName(message.SystemNamespace, party)), nil
		}
	}
	property, err := setup.Property(name)
	if err != nil {
		return templatePart{}, fmt.Errorf("%s is not a macro such as %%MessageID%%, %%SourceFileName%% or %%datetime%%, nor a property: %w", text, err)
	}
	return t.property(text, property), nil
}

func (t *Template) property(text string, name message.Name) templatePart {
	t.properties = append(t.properties, name)
	return templatePart{text: text, value: func(m *Outbound, _ time.Time) (string, bool) {
		p, found := m.Properties.Lookup(name)
		return p.Value, found
	}}
}

func clockFormat(name string) func(time.Time) string {
	const date, clock = "2006-01-02T", "150405"
	switch name {
	case "datetime":
		return func(t time.Time) string { return t.UTC().Format(date + clock) }
	case "time":
		return func(t time.Time) string { return t.UTC().Format(clock) }
	case "datetime_bts2000":
		return func(t time.Time) string { return strings.Replace(t.UTC().Format("20060102150405.0"), ".", "", 1) }
	case "datetime.tz":
		return func(t time.Time) string { return t.Format(date+clock) + zoneOffset(t) }
	case "time.tz":
		return func(t time.Time) string { return t.Format(clock) + zoneOffset(t) }
	}
	return nil
}

// zoneOffset is BizTalk's spelling, whose hours have no padding: +800.
func zoneOffset(t time.Time) string {
	offset := t.Format("-0700")
	return offset[:1] + strings.TrimPrefix(offset[1:], "0")
}

func sourceFileName(m *Outbound, _ time.Time) (string, bool) {
	p, found := m.Properties.Lookup(message.FileReceivedFileName.Name)
	if !found {
		p, found = m.Properties.Lookup(message.SFTPReceivedFileName.Name)
	}
	return wording.BaseName(p.Value), found
}

// Expand fills in the references, passing each value that comes from the
// message through escape. A reference with no value stays as it was written, as
// in BizTalk, and complete is then false.
func (t *Template) Expand(m *Outbound, now time.Time, escape func(string) string) (text string, complete bool) {
	var out strings.Builder
	complete = true
	for _, part := range t.parts {
		text := part.text
		if part.value != nil {
			switch value, found := part.value(m, now); {
			case !found:
				complete = false
			case part.trusted:
				text = value
			default:
				text = escape(value)
			}
		}
		out.WriteString(text)
	}
	return out.String(), complete
}

// Literal returns the text outside the references.
func (t *Template) Literal() string {
	var out strings.Builder
	for _, part := range t.parts {
		if part.value == nil {
			out.WriteString(part.text)
		}
	}
	return out.String()
}

// MapLiteral returns a copy whose text outside the references has been replaced.
func (t *Template) MapLiteral(replace func(string) (string, error)) (*Template, error) {
	mapped := *t
	mapped.parts = nil
	for _, part := range t.parts {
		if part.value == nil {
			var err error
			if part.text, err = replace(part.text); err != nil {
				return nil, err
			}
		}
		mapped.parts = append(mapped.parts, part)
	}
	return &mapped, nil
}

// Identifies reports whether the text is the same on every attempt to send one
// message, and different for any other.
func (t *Template) Identifies() bool { return t.hasID && !t.hasClock }

// HasClock reports whether the text has the time of sending in it.
func (t *Template) HasClock() bool { return t.hasClock }

// TellsApart reports whether two documents of one interchange can give different
// texts. The time does not count, since many are sent within one tick.
func (t *Template) TellsApart(differs func(message.Name) bool) bool {
	return t.hasID || slices.ContainsFunc(t.properties, func(name message.Name) bool {
		return name == message.InterchangeSequenceNumber.Name || name != message.InterchangeID.Name && differs(name)
	})
}

// Overwriter is a SendConfig whose messages can take each other's place.
type Overwriter interface {
	// SplitProblems reports why two documents of one interchange would
	// overwrite each other, and what to do, or returns nil. It is asked where
	// the port can be sent such documents one by one. differs says whether a
	// property can have different values in them.
	SplitProblems(differs func(message.Name) bool) []Problem
}
