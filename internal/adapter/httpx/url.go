package httpx

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/variable"
)

// urlTemplate is a port's url: literal text, with a reference between each two pieces.
type urlTemplate struct {
	literals   []string
	references []urlReference
}

type urlReference struct {
	written string
	value   *adapter.Template
}

// parseURLTemplate tells %Name% from the escapes that a URL has of its own, as in %C3%A9, by whether there is such a name.
func parseURLTemplate(text string, setup adapter.Setup) (t urlTemplate, err error) {
	escape, reference := regexp.MustCompile(`^%[[:xdigit:]]{2}`), regexp.MustCompile(`^%[^%\s&=?]+%`)
	start := 0
	for i := 0; i < len(text); i++ {
		written := reference.FindString(text[i:])
		isEscape := escape.MatchString(text[i:])
		if written == "" || isEscape && len(written) == len("%C3%") {
			continue
		}
		value, err := adapter.ParseTemplate(written, setup)
		if err != nil && !isEscape {
			return t, err
		} else if err == nil {
			t.literals, t.references = append(t.literals, text[start:i]), append(t.references, urlReference{written, value})
			start = i + len(written)
			i = start - 1
		}
	}
	t.literals = append(t.literals, text[start:])
	return t, nil
}

// withVariables returns a copy whose ${NAME} references are filled in.
func (t urlTemplate) withVariables() (_ urlTemplate, err error) {
	t.literals = slices.Clone(t.literals)
	for i, literal := range t.literals {
		if t.literals[i], err = variable.Expand(literal); err != nil {
			break
		}
	}
	return t, err
}

// bare is the URL without the messages' values.
func (t urlTemplate) bare() (*url.URL, error) {
	if _, rest, _ := strings.Cut(t.literals[0], "://"); len(t.references) > 0 && !strings.ContainsAny(rest, "/?") {
		return nil, errors.New("a message may not choose the server; put properties only in the url's path or query")
	}
	return parseURL(strings.Join(t.literals, ""))
}

// expand fails for a message whose values would name another resource than the one that is meant.
func (t urlTemplate) expand(m *adapter.Outbound) (*url.URL, error) {
	text, now := escapeLiteral(t.literals[0]), time.Now()
	for i, reference := range t.references {
		value, found := reference.value.Expand(m, now, func(value string) string { return value })
		if !found {
			return nil, fmt.Errorf("the message has no value for %s in the port's url", reference.written)
		}
		if !strings.Contains(text, "?") && (strings.Trim(value, ".") == "" || slices.Contains(strings.FieldsFunc(value, isSlash), "..")) {
			return nil, fmt.Errorf("%s is %q, which in the url's path would name another resource", reference.written, value)
		}
		text += strings.ReplaceAll(url.QueryEscape(value), "+", "%20") + escapeLiteral(t.literals[i+1])
	}
	return parseURL(text)
}

// isSlash finds what a server that unescapes before it routes would take for one.
func isSlash(r rune) bool { return r == '/' || r == '\\' }

// escapeLiteral escapes what may not stand in a URL. Given such a path, net/url
// would escape all of it afresh, and turn a value's %2F into a slash.
func escapeLiteral(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"<>\\^`{|}", b) >= 0 {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
