package adapter

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const secretFilePrefix = "file:"

// Secret is a password, token or passphrase. It is written as ${NAME}, for an
// environment variable, or as file:PATH. Printing it never shows the value.
type Secret struct {
	// source is a pointer so that fmt shows an address even where it reaches
	// the field by reflection.
	source *string
}

// NewSecret returns the secret that source would give in postroom.yaml.
func NewSecret(source string) Secret {
	if source == "" {
		return Secret{}
	}
	return Secret{&source}
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Secret) UnmarshalText(text []byte) error {
	*s = NewSecret(string(text))
	return nil
}

// MarshalText implements encoding.TextMarshaler, with the text of String.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// IsZero reports whether no secret was given.
func (s Secret) IsZero() bool { return s.source == nil }

// String says where the secret comes from.
func (s Secret) String() string {
	switch {
	case s.IsZero():
		return ""
	case s.literal():
		return "(hidden)"
	}
	return *s.source
}

func (s Secret) literal() bool {
	return !strings.HasPrefix(*s.source, secretFilePrefix) && variablePattern().FindString(*s.source) != *s.source
}

// Prepare makes a file's path absolute, and warns of a secret that cannot be
// read now or that is spelled out in the configuration.
func (s *Secret) Prepare(key string, setup Setup, problems *Problems) {
	if s.IsZero() {
		return
	}
	if path, found := strings.CutPrefix(*s.source, secretFilePrefix); found {
		*s = NewSecret(secretFilePrefix + setup.Path(strings.TrimSpace(path)))
	}
	if _, err := s.Reveal(); err != nil {
		problems.Warnf(key, "%v", err)
	} else if s.literal() {
		problems.Warnf(key, `the secret is spelled out in the configuration; write "${NAME}" to read it from the environment, or "file:PATH"`)
	}
}

// Reveal returns the value, or "" if no secret was given. One that was given
// and turns out empty is an error, so that it never stands for "no password".
func (s Secret) Reveal() (string, error) {
	if s.IsZero() {
		return "", nil
	}
	path, found := strings.CutPrefix(*s.source, secretFilePrefix)
	if !found {
		return ExpandEnv(*s.source)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("reading a secret: %w", err)
	}
	// Editors add a line end, and on Windows a byte order mark.
	value, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if value = strings.TrimRight(value, "\r\n"); err != nil || value == "" {
		return "", fmt.Errorf("the file %s holds no secret", path)
	}
	return value, nil
}

// ExpandEnv replaces each ${NAME} in text. An unset or empty variable is an error.
func ExpandEnv(text string) (expanded string, err error) {
	expanded = variablePattern().ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[2 : len(reference)-1]
		value := os.Getenv(name)
		if value == "" {
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return value
	})
	return expanded, err
}

func variablePattern() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+\}`) }

// EnvValues returns the values that ExpandEnv would put into text.
func EnvValues(text string) (values []string) {
	for _, reference := range variablePattern().FindAllString(text, -1) {
		value, _ := ExpandEnv(reference) // an unset variable has nothing to hide
		values = append(values, value)
	}
	return values
}
