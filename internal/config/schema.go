package config

import (
	"encoding/json"
	"reflect"
)

// JSONSchema returns a JSON Schema for postroom.yaml, for editors to complete
// and check it with. It is derived from the structs that the file is read into.
func JSONSchema() ([]byte, error) {
	schema := schemaOf(reflect.TypeFor[File](), nil)
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["title"] = "postroom.yaml"
	text, err := json.MarshalIndent(schema, "", "  ")
	return append(text, '\n'), err
}

type object = map[string]any

func schemaOf(t reflect.Type, choices []string) object {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Slice && !isScalar(t):
		item := schemaOf(t.Elem(), choices)
		return object{"anyOf": []object{{"type": "array", "items": item}, item}}
	case choices != nil:
		return object{"enum": choices}
	case t.Kind() == reflect.Map:
		return object{"type": []string{"object", "null"}, "additionalProperties": schemaOf(t.Elem(), nil)}
	case !isScalar(t):
		properties := object{}
		for _, f := range fieldsOf(t) {
			property := schemaOf(f.typ, f.choices)
			if f.doc != "" {
				property["description"] = f.doc
			}
			properties[f.name] = property
		}
		return object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
	case t.Kind() == reflect.Bool:
		return object{"type": "boolean"}
	case zero.CanFloat():
		return object{"type": "number", "minimum": 0}
	case t.PkgPath() == "" && (zero.CanInt() || zero.CanUint()):
		return object{"type": "integer", "minimum": 0}
	}
	return object{"type": []string{"string", "number"}}
}
