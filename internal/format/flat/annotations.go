package flat

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// source is a place in a schema.
type source struct {
	file string
	line int
}

func (s source) problem(severity catalog.Severity, format string, args ...any) *catalog.Problem {
	return &catalog.Problem{Severity: severity, File: s.file, Line: s.line, Message: fmt.Sprintf(format, args...)}
}

// info reads one kind of annotation. Of several tags, the first that has a setting gives it.
type info struct {
	*compiler
	tags []*xmlscan.Element
	file string
}

func (c *compiler) info(kind, file string, on ...*xmlscan.Element) info {
	i := info{compiler: c, file: file}
	for _, e := range on {
		i.tags = append(i.tags, catalog.Annotations(e, kind)...)
	}
	return i
}

func (i info) lookup(name string) (value string, at source) {
	for _, tag := range i.tags {
		if value, found := tag.LookupAttr(name); found {
			return value, source{i.file, tag.Line}
		}
	}
	return "", source{}
}

func (i info) text(name string) string {
	value, _ := i.lookup(name)
	return value
}

// word returns one of the choices, or "" if the setting is absent.
func (i info) word(name string, choices ...string) string {
	value, at := i.lookup(name)
	word := strings.ToLower(strings.TrimSpace(value))
	if word != "" && !slices.Contains(choices, word) {
		i.fail(at, "%s is %q; write one of %s", name, value, strings.Join(choices, ", "))
		return ""
	}
	return word
}

func (i info) flag(name string, otherwise bool) bool {
	if word := i.word(name, "true", "false", "yes", "no"); word != "" {
		return word == "true" || word == "yes"
	}
	return otherwise
}

// maxPositions bounds every length and offset.
const maxPositions = 1 << 24

func (i info) number(name string) int {
	value, at := i.lookup(name)
	number, err := strconv.Atoi(cmp.Or(strings.TrimSpace(value), "0"))
	if err != nil || number < 0 || number > maxPositions {
		i.fail(at, "%s is %q; write a whole number from 0 to %d", name, value, maxPositions)
		return 0
	}
	return number
}

// special reads a delimiter or a special character, by its companion NAME_type.
// With no type it is absent.
func (i info) special(name, absent string) string {
	switch kind := i.word(name+"_type", "char", "hex", "default", "none"); kind {
	case "":
		return absent
	case "default":
		return i.schemaDefault(name)
	default:
		return i.spelled(name, kind)
	}
}

// schemaDefault reads default_NAME from the schemaInfo.
func (c *compiler) schemaDefault(name string) string {
	kind := c.schema.word(name+"_type", "char", "hex", "default", "none")
	if text := c.schema.spelled("default_"+name, kind); text != "" || name != "pad_char" || kind == "none" {
		return text
	}
	return " "
}

func (i info) spelled(name, kind string) string {
	value, at := i.lookup(name)
	switch kind {
	case "none":
		return ""
	case "hex":
		var characters []rune
		for digits := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(value), "0x", " ")) {
			code, err := strconv.ParseInt(digits, 16, 32)
			if err != nil || !utf8.ValidRune(rune(code)) {
				i.fail(at, "%s is %q, which is not hexadecimal; write it as 0x0D 0x0A, or make its type char", name, value)
				return ""
			}
			characters = append(characters, rune(code))
		}
		value = string(characters)
	}
	if strings.HasSuffix(name, "_char") && utf8.RuneCountInString(value) > 1 {
		i.fail(at, "%s is %q; give it one character", name, value)
		return ""
	}
	return value
}
