package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
)

func TestSetPipelineSwitch(t *testing.T) {
	const head = "# Kept.\nreceive:\n  p:\n    locations:\n      other: {file: {folder: a}, pipeline: &shared {validate: true}}\n      l:"
	const tail = "\n\n# Sending.\nsend:   {}\n"
	const file = "\n        file: {folder: 订单}  # here"
	for name, c := range map[string]struct{ before, after string }{
		"block value":    {file + "\n        pipeline:\n          recoverable:  no   # why", file + "\n        pipeline:\n          recoverable:  true   # why"},
		"block addition": {file + "\n        pipeline:\n          documents:\n          - A\n          # last", file + "\n        pipeline:\n          documents:\n          - A\n          recoverable: true\n          # last"},
		"flow value":     {" {file: {folder: 订单}, pipeline: {recoverable: false}}", " {file: {folder: 订单}, pipeline: {recoverable: true}}"},
		"flow addition":  {file + "\n        pipeline: {validate: true} # c", file + "\n        pipeline: {recoverable: true, validate: true} # c"},
		"empty flow":     {file + "\n        pipeline: {}", file + "\n        pipeline: {recoverable: true}"},
		"empty block":    {file + "\n        pipeline: # none", file + "\n        pipeline: # none\n          recoverable: true"},
		"commented out":  {file + "\n        pipeline:\n            # validate: true", file + "\n        pipeline:\n            recoverable: true\n            # validate: true"},
		"comment inside": {"\n        file:\n          folder: in\n          # mask: x", "\n        file:\n          folder: in\n          # mask: x\n        pipeline: {recoverable: true}"},
		"spaced flow":    {file + "\n        pipeline: { 'validate': true }", file + "\n        pipeline: { recoverable: true, 'validate': true }"},
		"tall flow":      {file + "\n        pipeline: { # c\n          validate: true\n        }", file + "\n        pipeline: { # c\n          recoverable: true,\n          validate: true\n        }"},
		"closing brace":  {"\n        file: {\n          folder: in\n      }", "\n        file: {\n          folder: in\n      }\n        pipeline: {recoverable: true}"},
		"tagged value":   {file + "\n        pipeline: {recoverable: !!bool false}", file + "\n        pipeline: {recoverable: !!bool true}"},
		"aliased value":  {file + "\n        pipeline: {validate: &no false, recoverable: *no}", file + "\n        pipeline: {validate: &no false, recoverable: true}"},
		"merged flow":    {file + "\n        pipeline: {<<: *shared}", file + "\n        pipeline: {recoverable: true, <<: *shared}"},
		"null":           {file + "\n        pipeline: ~", file + "\n        pipeline: {recoverable: true}"},
		"absent":         {file, file + "\n        pipeline: {recoverable: true}"},
		"absent in flow": {" {file: {folder: in}}", " {pipeline: {recoverable: true}, file: {folder: in}}"},
		"alias":          {file + "\n        pipeline: *shared", file + "\n        pipeline: {<<: *shared, recoverable: true}"},
		"already so":     {file + "\n        pipeline: {recoverable: yes}", file + "\n        pipeline: {recoverable: yes}"},
	} {
		for form, saved := range map[string]func(string) string{
			"plain":   func(text string) string { return text },
			"marked":  func(text string) string { return "\ufeff" + text },
			"CRLF":    func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
			"mixed":   func(text string) string { return strings.Replace(text, "\n", "\r\n", 2) },
			"Windows": func(text string) string { return utf16(strings.ReplaceAll(text, "\n", "\r\n"), unicode.LittleEndian) },
		} {
			t.Run(name+"/"+form, func(t *testing.T) {
				path := save(t, saved(head+c.before+tail))
				if err := appAt(path).SetPipelineSwitch("p", "l", "recoverable", true); err != nil {
					t.Fatal(err)
				}
				got, _ := os.ReadFile(path)
				if diff := cmp.Diff(saved(head+c.after+tail), string(got)); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
	}

	unended := save(t, head+file)
	err := appAt(unended).SetPipelineSwitch("p", "l", "recoverable", true)
	if got, _ := os.ReadFile(unended); string(got) != head+file+"\n        pipeline: {recoverable: true}" {
		t.Errorf("a file with no last line end gave %v, and became %q", err, got)
	}

	text := head + file + "\n        pipeline: *shared" + tail
	for _, c := range []struct{ location, setting, want string }{
		{"other", "recoverable", "a YAML anchor shares this setting"},
		{"gone", "recoverable", "has no location p/gone"},
		{"l", "body", "not a pipeline switch"},
	} {
		path := save(t, text)
		err := appAt(path).SetPipelineSwitch("p", c.location, c.setting, true)
		if got, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), c.want) || string(got) != text {
			t.Errorf("setting %s of %s gave %v, and left:\n%s", c.setting, c.location, err, got)
		}
	}
}

// appAt loads a file that may have errors, which SetPipelineSwitch must then find for itself.
func appAt(path string) *config.App {
	app, _ := config.Load(path, builtin.Parts)
	return app
}
