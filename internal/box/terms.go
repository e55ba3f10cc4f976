package box

import (
	"encoding/binary"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/message"
)

// A term is a hash of something that a search can ask for. Each chunk lists its
// messages' terms. They only narrow a search, so collisions cost time alone.
// How they are computed is part of the store's format.
type term uint32

// field stands for the name under which a value is indexed.
type field uint64

// The fields that are not properties.
const (
	interchangeField field = iota + 1
	messageField
	sourceField
	receivePortField
)

func propertyField(name message.Name) field { return field(xxhash.Sum64String(name.Local())) }

func (f field) term(value string) term {
	return term((xxhash.Sum64String(value) + uint64(f)) * 0x9E3779B97F4A7C15 >> 32)
}

// valueTerm is the same for every spelling of a decimal number.
func (f field) valueTerm(value string) term {
	for value != "" && (value[0] == '0' || value[0] == '+' || value[0] == '-') {
		value = value[1:]
	}
	if strings.HasSuffix(value, "0") && strings.Contains(value, ".") {
		value = strings.TrimRight(value, "0")
	}
	return f.term(strings.TrimSuffix(value, "."))
}

// interchangeTerm is the same for an interchange's ID and those of its messages.
func interchangeTerm(id message.ID) term { return interchangeField.term(string(id[:8])) }

// messageTerm is the same for 256 consecutive messages.
func messageTerm(id message.ID) term { return messageField.term(string(id[:15])) }

func sourceTerm(source string) term { return sourceField.term(baseName(source)) }

func baseName(source string) string { return source[strings.LastIndexAny(source, `/\`)+1:] }

// thin drops nearly all repeats, in place and far faster than sorting would.
func thin(terms []term) []term {
	var recent [2048]term
	kept := terms[:0]
	for _, t := range terms {
		if slot := &recent[t%term(len(recent))]; *slot != t || t == 0 {
			*slot = t
			kept = append(kept, t)
		}
	}
	return kept
}

func termsFrame(terms []term) []byte {
	terms = thin(terms)
	frame := make([]byte, frameHeader, frameHeader+4*len(terms))
	for _, t := range terms {
		frame = binary.LittleEndian.AppendUint32(frame, uint32(t))
	}
	return sealFrame(frame, codecPlain)
}

// appendTerms is the inverse of termsFrame.
func appendTerms(terms []term, frame []byte) ([]term, error) {
	data, err := openFrame(frame)
	for ; len(data) >= 4; data = data[4:] {
		terms = append(terms, term(binary.LittleEndian.Uint32(data)))
	}
	return terms, err
}
