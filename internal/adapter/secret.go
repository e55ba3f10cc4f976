package adapter

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/variable"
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
	return !strings.HasPrefix(*s.source, secretFilePrefix) && !variable.IsReference(*s.source)
}

// Prepare makes a file's path absolute, and warns of a secret that cannot be
// read now or that is spelled out in the configuration.
func (s *Secret) Prepare(key string, setup Setup, problems *Problems) {
	if s.IsZero() {
		return
	}
	if path, found := strings.CutPrefix(*s.source, secretFilePrefix); found {
		if expanded, err := variable.Expand(path); err == nil { // or else the file is not found, under the name as written
			path = expanded
		}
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
		value, err := variable.Expand(*s.source)
		if err == nil && value == "" {
			err = errors.New("the secret is empty")
		}
		return value, err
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
