package console

import (
	"cmp"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

type object = map[string]any

// describeAPI returns the OpenAPI description of the endpoints.
func describeAPI(endpoints []endpoint) object {
	d := describer{schemas: object{}}
	paths := map[string]object{}
	for _, e := range endpoints {
		if paths[e.path] == nil {
			paths[e.path] = object{}
		}
		paths[e.path][strings.ToLower(e.method)] = d.operation(e)
	}
	return object{
		"openapi":  "3.0.3",
		"info":     object{"title": "Postroom", "version": "1", "description": "What the console and the commands do, as JSON."},
		"servers":  []object{{"url": apiPrefix}},
		"security": []object{{"token": []string{}}},
		"paths":    paths,
		"components": object{
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
			"schemas":         d.schemas,
		},
	}
}

// describer gathers the named schemas that operations refer to.
type describer struct{ schemas object }

func (d describer) operation(e endpoint) object {
	parameters := []object{}
	for step := range strings.SplitSeq(e.path, "/") {
		if name := strings.Trim(step, "{}"); name != step {
			parameters = append(parameters, object{"name": name, "in": "path", "required": true, "schema": object{"type": "string"}})
		}
	}
	for _, p := range e.parameters {
		schema := object{"type": p.kind}
		if p.kind == "array" {
			schema["items"] = object{"type": "string"}
		}
		parameters = append(parameters, object{"name": p.name, "in": "query", "description": p.help, "schema": schema})
	}
	operation := object{
		"operationId": e.id, "summary": e.summary, "parameters": parameters,
		"responses": object{
			strconv.Itoa(http.StatusOK): object{"description": "Done.", "content": d.content(e.response, false)},
			"default": object{
				"description": "400 bad request, 401 no token, 403 read-only token, 404 not found, 409 not in a state for that, 413 too large, 500 the store failed.",
				"content":     d.content(reflect.TypeFor[apiError](), false),
			},
		},
	}
	if e.needs == operator {
		operation["description"] = "The read-only token cannot do this."
	}
	if e.request != nil {
		operation["requestBody"] = object{"required": true, "content": d.content(e.request, true)}
	}
	return operation
}

func (d describer) content(t reflect.Type, isRequest bool) object {
	if t == reflect.TypeFor[rawBody]() {
		return object{"application/octet-stream": object{"schema": object{"type": "string", "format": "binary"}}}
	}
	schema := d.schema(t)
	if isRequest { // a request may leave out what is zero
		delete(d.schemas[schemaName(t)].(object), "required")
	}
	return object{"application/json": object{"schema": schema}}
}

// schema describes what encoding/json makes of a type.
func (d describer) schema(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case reflect.TypeFor[message.ID]():
		return object{"type": "string", "format": "uuid"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.schema(t.Elem())
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return object{"type": "integer", "format": "int64"}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Slice:
		return object{"type": "array", "items": d.schema(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": d.schema(t.Elem())}
	case reflect.Struct:
		return d.named(t)
	}
	return object{}
}

func schemaName(t reflect.Type) string { return strings.ToUpper(t.Name()[:1]) + t.Name()[1:] }

func (d describer) named(t reflect.Type) object {
	name := schemaName(t)
	reference := object{"$ref": "#/components/schemas/" + name}
	if d.schemas[name] != nil {
		return reference
	}
	properties := object{}
	schema := object{"type": "object", "properties": properties}
	d.schemas[name] = schema // before its fields, which may refer to it
	var required []string
	for _, field := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || key == "-" || field.Anonymous && key == "" {
			continue
		}
		key = cmp.Or(key, field.Name)
		property := d.schema(field.Type)
		if !strings.Contains(options, "omit") {
			required = append(required, key)
			if field.Type.Kind() == reflect.Pointer && property["$ref"] == nil {
				property["nullable"] = true
			}
		}
		properties[key] = property
	}
	if required != nil {
		schema["required"] = required
	}
	return reference
}
