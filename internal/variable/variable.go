// Package variable replaces references to the environment: ${NAME}, and
// ${NAME:-default} for when that is unset or empty. $${ stands for ${ itself.
package variable

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
)

// Piece is literal text, or else the value of one reference.
type Piece struct {
	Text    string
	IsValue bool
}

// UnsetError reports a variable that has neither a value nor a default.
type UnsetError struct{ Name string }

func (e UnsetError) Error() string {
	return fmt.Sprintf("the environment variable %s is not set", e.Name)
}

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\$\{|\$\{(\w+)(:-[^}]*)?\}`) })

// Split takes text apart at its references. A value is never searched for further ones.
func Split(text string) (pieces []Piece, err error) {
	end := 0
	if strings.Contains(text, "${") {
		for _, at := range reference().FindAllStringSubmatchIndex(text, -1) {
			pieces, end = append(pieces, Piece{Text: text[end:at[0]]}), at[1]
			if at[2] < 0 {
				pieces = append(pieces, Piece{Text: "${"})
				continue
			}
			name := text[at[2]:at[3]]
			value := os.Getenv(name)
			if value == "" && at[4] >= 0 {
				value = text[at[4]+len(":-") : at[5]]
			} else if value == "" && err == nil {
				err = UnsetError{name}
			}
			pieces = append(pieces, Piece{Text: value, IsValue: true})
		}
	}
	return append(pieces, Piece{Text: text[end:]}), err
}

// Expand replaces the references in text.
func Expand(text string) (string, error) {
	pieces, err := Split(text)
	var expanded strings.Builder
	for _, p := range pieces {
		expanded.WriteString(p.Text)
	}
	return expanded.String(), err
}

// Values returns what Expand would put into text.
func Values(text string) (values []string) {
	pieces, _ := Split(text) // an unset variable has nothing to hide
	for _, p := range pieces {
		if p.IsValue {
			values = append(values, p.Text)
		}
	}
	return values
}

// IsReference reports whether text is one reference with no default, and so shows nothing of its value.
func IsReference(text string) bool {
	found := reference().FindStringSubmatch(text)
	return found != nil && found[0] == text && found[1] != "" && found[2] == ""
}

// Check refuses a ${ that starts no reference, which is more likely a slip than text.
func Check(text string) error {
	if strings.Contains(text, "${") && strings.Contains(reference().ReplaceAllString(text, ""), "${") {
		return errors.New("write a variable as ${NAME} or ${NAME:-default}, with letters, digits and _ in its name; for the text ${ itself, write $${")
	}
	return nil
}
