package variable

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SetFromFile sets the variables of a file with a NAME=value on each line. A
// value is taken as it stands, less a pair of quotes around it: passwords hold
// $, # and backslashes, which the common libraries would read as syntax.
func SetFromFile(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data)) // which replaces what it cannot read
	assignment := regexp.MustCompile(`^(?:export\s+)?(\w+)\s*=\s*(.*)$`)
	for i, line := range regexp.MustCompile(`\r\n?|\n`).Split(text, -1) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if strings.ContainsAny(line, "\x00\ufffd") { // which also matches bytes that are not UTF-8
			return fmt.Errorf("%s:%d: this line is not UTF-8 text; save the file as UTF-8", path, i+1)
		}
		parts := assignment.FindStringSubmatch(line)
		if parts == nil { // the line is not shown, as it may be a secret
			return fmt.Errorf("%s:%d: expected NAME=value, on one line", path, i+1)
		}
		value, err := unquote(parts[2])
		if err == nil {
			err = os.Setenv(parts[1], value)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %s: %w", path, i+1, parts[1], err)
		}
	}
	return nil
}

func unquote(value string) (string, error) {
	switch {
	case strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'"):
		if inner, closed := strings.CutSuffix(value[1:], value[:1]); closed {
			return inner, nil
		}
		return "", errors.New("the value starts with a quote, and the line does not end with one; close it, and put any comment on a line of its own")
	case strings.Contains(value, " #"):
		return "", errors.New("what follows the # may be a comment or part of the value; put the comment on a line of its own, or the value in quotes")
	}
	return value, nil
}
