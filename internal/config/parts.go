package config

import (
	"reflect"
	"slices"
	"strings"
)

// Part is a transport or a stage, under the key that it has in postroom.yaml.
type Part struct {
	key, doc string
	settings []reflect.Type
}

// Parts are all that a file may name.
type Parts []Part

// NewPart takes a pointer to a struct for each section that the part has, such
// as an adapter.ReceiveConfig and an adapter.SendConfig. Their tags give the keys.
func NewPart(key, doc string, settings ...any) Part {
	part := Part{key: key, doc: doc}
	for _, s := range settings {
		part.settings = append(part.settings, reflect.TypeOf(s))
	}
	return part
}

// Choice holds, by key, the settings that a file gives for parts of one kind. T is their contract.
type Choice[T any] map[string]T

// One returns the first, which is the only one where the file is in order.
func (c Choice[T]) One() (key string, settings T) {
	for k, s := range c {
		if key == "" || k < key {
			key, settings = k, s
		}
	}
	return key, settings
}

func isChoice(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Interface
}

// field is one key of a settings struct, as its tags describe it, or of a Choice.
type field struct {
	name string
	// index leads to the struct's field. If ofPart is set, that is the Choice which takes the value.
	index   []int
	ofPart  bool
	typ     reflect.Type
	doc     string
	choices []string
	// variables says how ${NAME} is read there; see decoder.expand.
	variables string
	// alone is set where the value may stand for the whole struct, without its key.
	alone bool
}

func (parts Parts) fieldsOf(t reflect.Type) (fields []field) {
	if isChoice(t) {
		for _, part := range parts {
			if i := slices.IndexFunc(part.settings, func(s reflect.Type) bool { return s.Implements(t.Elem()) }); i >= 0 {
				fields = append(fields, field{name: part.key, ofPart: true, typ: part.settings[i], doc: part.doc})
			}
		}
		return fields
	}
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		if strings.Contains(options, "inline") {
			for _, inner := range parts.fieldsOf(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
		} else if name != "" && name != "-" {
			found := field{name: name, index: f.Index, typ: f.Type, doc: f.Tag.Get("doc"), variables: f.Tag.Get("variables"), alone: f.Tag.Get("alone") != ""}
			if choices := f.Tag.Get("enum"); choices != "" {
				found.choices = strings.Split(choices, ",")
			}
			fields = append(fields, found)
		}
	}
	return fields
}

func namesOf(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}
