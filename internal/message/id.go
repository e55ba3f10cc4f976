package message

import (
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
)

// ID identifies an interchange or a message. An interchange's ID is a
// time-ordered UUID, and a message's is that number plus its sequence. So
// message IDs take no room in the store, and a message belongs to the
// interchange with the greatest ID that is not above its own.
type ID [16]byte

// NewID returns the ID for a new interchange.
func NewID() ID {
	id := ID(uuid.Must(uuid.NewV7()))
	id[8] &^= 0x20 // adding a sequence can then never carry into the variant bits
	return id
}

// NewIDAt is NewID for what was received at the same time as id.
func NewIDAt(id ID) ID {
	other := NewID()
	copy(other[:6], id[:])
	return other
}

// FixedID returns an interchange's ID that is the same for the same time and number, as a test needs.
func FixedID(received time.Time, number uint16) (id ID) {
	binary.BigEndian.PutUint64(id[:], uint64(received.UnixMilli())<<16|0x7000)
	binary.BigEndian.PutUint64(id[8:], 1<<63|uint64(number)<<40)
	return id
}

// ParseID reads an ID in either letter case, with or without braces.
func ParseID(text string) (ID, error) {
	id, err := uuid.Parse(text)
	if err != nil {
		return ID{}, fmt.Errorf("%q is not a message ID; give one as `postroom messages` prints it", text)
	}
	return ID(id), nil
}

// Message returns the ID of the interchange's message at that position.
func (id ID) Message(sequence int) ID {
	binary.BigEndian.PutUint64(id[8:], binary.BigEndian.Uint64(id[8:])+uint64(sequence))
	return id
}

// SequenceIn is the inverse of Message. It reports false if id cannot belong
// to that interchange.
func (id ID) SequenceIn(interchange ID) (int, bool) {
	sequence := binary.BigEndian.Uint64(id[8:]) - binary.BigEndian.Uint64(interchange[8:])
	return int(sequence), [8]byte(id[:8]) == [8]byte(interchange[:8]) && sequence < 1<<40
}

// String returns the usual lower-case form.
func (id ID) String() string { return uuid.UUID(id).String() }

// Braced returns BizTalk's form: upper case, in braces.
func (id ID) Braced() string { return "{" + strings.ToUpper(id.String()) + "}" }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// Time is when the interchange was received, to the millisecond.
func (id ID) Time() time.Time { return time.Unix(uuid.UUID(id).Time().UnixTime()).UTC() }
