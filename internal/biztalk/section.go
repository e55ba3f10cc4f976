package biztalk

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// section is a part of postroom.yaml, with its keys in order. It stands in
// for the structs of package config, whose numbers cannot hold a variable.
type section []entry

// entry has a section, a list, an expression, text, or a value that prints as YAML reads it.
type entry struct {
	key   string
	value any
}

// expression is a value in which ${NAME} is a variable. Any other string is only ever text.
type expression string

func literal(text string) expression { return expression(strings.ReplaceAll(text, "${", "$${")) }

// set adds a key, or replaces its value. A zero or empty value is the default, and is left out.
func (s *section) set(key string, value any) {
	if v := reflect.ValueOf(value); v.IsValid() && !v.IsZero() && (v.Kind() != reflect.Slice || v.Len() > 0) {
		s.put(key, value)
	}
}

// put is set for a value that counts even when it is zero.
func (s *section) put(key string, value any) {
	if i := slices.IndexFunc(*s, func(e entry) bool { return e.key == key }); i >= 0 {
		(*s)[i].value = value
	} else {
		*s = append(*s, entry{key, value})
	}
}

// sectionOf sets each key that is followed by its value.
func sectionOf(keysAndValues ...any) (s section) {
	for pair := range slices.Chunk(keysAndValues, 2) {
		s.set(fmt.Sprint(pair[0]), pair[1])
	}
	return s
}

func (s section) get(key string) any {
	if i := slices.IndexFunc(s, func(e entry) bool { return e.key == key }); i >= 0 {
		return s[i].value
	}
	return nil
}

// lines is the section in YAML.
func (s section) lines() (lines []string) {
	for _, e := range s {
		var below []string
		if inner, isSection := e.value.(section); isSection {
			below = inner.lines()
		} else if list := reflect.ValueOf(e.value); list.Kind() == reflect.Slice {
			for _, item := range list.Seq2() {
				below = append(below, "- "+inOneLine(item.Interface()))
			}
		}
		if text := textValue(e.value); strings.ContainsAny(text, "\n\t") { // such as a statement of SQL
			lines = append(lines, quoted(e.key)+": |-")
			for line := range strings.Lines(text) {
				lines = append(lines, "  "+strings.TrimRight(line, "\r\n"))
			}
			continue
		}
		if below == nil {
			lines = append(lines, quoted(e.key)+": "+inOneLine(e.value))
			continue
		}
		lines = append(lines, quoted(e.key)+":")
		for _, line := range below {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

// textValue is what the file must hold for a value that is text, and otherwise empty.
func textValue(value any) string {
	if text, isLiteral := value.(string); isLiteral {
		return string(literal(text))
	}
	text, _ := value.(expression)
	return string(text)
}

func inOneLine(value any) string {
	switch value := value.(type) {
	case section:
		pairs := make([]string, len(value))
		for i, e := range value {
			pairs[i] = quoted(e.key) + ": " + inOneLine(e.value)
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	case string, expression:
		return quoted(textValue(value))
	default:
		return fmt.Sprint(value)
	}
}

var (
	plainWords = pattern(`^(\pL|\.?/)[\pL\pN_./-]*( [\pL\pN_./-]+)*$`)
	yamlWord   = pattern(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// quoted leaves off the quotes only where YAML can read nothing else into the text.
func quoted(text string) string {
	if plainWords().MatchString(text) && !yamlWord().MatchString(text) {
		return text
	}
	// Escapes are avoided, as the configuration takes them for slips in a Windows path.
	if strings.ContainsFunc(text, isUnwritable) {
		return strconv.Quote(text)
	} else if strings.ContainsAny(text, `"\`) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return `"` + text + `"`
}

// pattern compiles on first use, which spares every other command the time.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
