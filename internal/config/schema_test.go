package config_test

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
)

func readManual(t *testing.T, pages ...string) (text string) {
	t.Helper()
	for _, page := range pages {
		data, err := os.ReadFile("../../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	return text
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An independent validator must reach the loader's verdict on the shape of a file.
func TestJSONSchemaAgreesWithTheLoader(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("postroom.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(must(builtin.Parts.JSONSchema()))))); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("postroom.json"))
	validate := func(text string) error {
		return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(yaml.YAMLToJSON([]byte(text)))))))
	}
	for _, text := range []string{
		application, "schemas: schemas", "send: {p: {discard: {}, pipeline: {encode: [gzip, {zip: {name: a}}, {command: [cat]}]}}}",
		"receive: {p: {locations: {l: {file: {folder: a}, pipeline: {decode: zip, promote: {A: a, B: {path: /a/b}}, unique: {by: A}}}}}}",
		"send: {p: {discard: {}, pipeline: {encode: [rar]}}}", "receive: {p: {locations: {l: {discard: {}}}}}",
		"schemas: [schemas]", "retention: 7d\nlimits: {depth: 9, document_size: 1MB}",
		"shemas: []", "limits: {depth: deep}", "send: {p: {file: {folder: a}, state: paused}}", "send: {p: {file: {folder: a, mask: b}}}", "send: [a]",
	} {
		if _, err := config.Load(save(t, text), builtin.Parts); (err == nil) != (validate(text) == nil) {
			t.Errorf("for %q the loader says %v, and the schema says %v", text, err, validate(text))
		}
	}
	for _, example := range regexp.MustCompile("(?s)```yaml\n([^#].*?)```").FindAllStringSubmatch(readManual(t, "configuration", "alerts", "smtp", "amqp", "running"), -1) {
		if err := validate(example[1]); err != nil {
			t.Errorf("the manual's example does not fit: %v\n%s", err, example[1])
		}
	}
}

func TestEveryKeyIsInTheManual(t *testing.T) {
	manual := readManual(t, "configuration", "alerts", "smtp", "file", "http", "replies", "sftp", "sql", "amqp", "packing", "pipelines", "flat-files", "json", "maps")
	type node struct {
		Properties           map[string]json.RawMessage
		AdditionalProperties json.RawMessage
		AnyOf                []json.RawMessage
	}
	var visit func(schema json.RawMessage, path string)
	visit = func(schema json.RawMessage, path string) {
		var n node
		if json.Unmarshal(schema, &n) != nil {
			return // additionalProperties: false, or absent
		}
		visit(n.AdditionalProperties, path+"NAME.")
		for _, form := range n.AnyOf { // such as an entry of a list
			visit(form, path)
		}
		for name, child := range n.Properties {
			if !strings.Contains(manual, name+"`") && !strings.Contains(manual, name+":") {
				t.Errorf("%s%s is not in the manual", path, name)
			}
			visit(child, path+name+".")
		}
	}
	visit(must(builtin.Parts.JSONSchema()), "")
}
