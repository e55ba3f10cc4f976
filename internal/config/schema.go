package config

import (
	"encoding/json"
	"reflect"
)

// JSONSchema returns a JSON Schema for postroom.yaml, for editors to complete
// and check it with. It is derived from the structs that the file is read into.
func (parts Parts) JSONSchema() ([]byte, error) {
	schema := parts.schemaOf(reflect.TypeFor[File](), nil)
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["title"] = "postroom.yaml"
	text, err := json.MarshalIndent(schema, "", "  ")
	return append(text, '\n'), err
}

type object = map[string]any

func (parts Parts) schemaOf(t reflect.Type, choices []string) object {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Slice && !isScalar(t):
		item := parts.schemaOf(t.Elem(), choices)
		return object{"anyOf": []object{{"type": "array", "items": item}, item}}
	case choices != nil:
		return orVariable(object{"enum": choices})
	case t.Kind() == reflect.Map && !isChoice(t):
		return object{"type": []string{"object", "null"}, "additionalProperties": parts.schemaOf(t.Elem(), nil)}
	case !isScalar(t):
		return parts.schemaOfFields(t)
	case t.Kind() == reflect.Bool:
		return orVariable(object{"type": "boolean"})
	case zero.CanFloat():
		return orVariable(object{"type": "number", "minimum": 0})
	case t.PkgPath() == "" && (zero.CanInt() || zero.CanUint()):
		return orVariable(object{"type": "integer", "minimum": 0})
	}
	return object{"type": []string{"string", "number"}}
}

func (parts Parts) schemaOfFields(t reflect.Type) object {
	fields, properties := parts.fieldsOf(t), object{}
	forms := []object{{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}}
	for _, f := range fields {
		property := parts.schemaOf(f.typ, f.choices)
		if f.doc != "" {
			property["description"] = f.doc
		}
		if properties[f.name] = property; f.alone {
			forms = append(forms, property)
		}
	}
	if isChoice(t) {
		forms = append(forms, object{"enum": namesOf(fields)})
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return object{"anyOf": forms}
}

func orVariable(schema object) object {
	return object{"anyOf": []object{schema, {"type": "string", "pattern": `\$\{`}}}
}
