package folder

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/adapter"
)

const (
	// maxName is the longest name, in bytes, that common file systems take.
	maxName = 255
	// ownPrefix starts the name of every working file of a sender.
	ownPrefix = ".postroom-"
	// forbiddenCharacters are those that Windows refuses. They are kept out on
	// every system, since the folder may be a share.
	forbiddenCharacters = `/\:*?"<>|`
)

// forbidden includes the direction marks, which make a name read as another.
func forbidden(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || strings.ContainsRune(forbiddenCharacters, r)
}

var (
	// percentCode is what percentEncode writes.
	percentCode = regexp.MustCompile(`^%[0-9A-Fa-f]{2}`)
	// deviceName is what Windows takes for a device, whatever its extension.
	deviceName = regexp.MustCompile(`^(?i:CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|$)`)
)

func percentEncode(text string) (encoded string) {
	for _, b := range []byte(text) {
		encoded += fmt.Sprintf("%%%02X", b)
	}
	return encoded
}

// replaceRunes passes to encode the bytes that are not UTF-8, and the
// characters that unwanted picks. That is given the text from the character on.
func replaceRunes(text string, unwanted func(r rune, rest string) bool, encode func(string) string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unwanted(r, text) {
			out.WriteString(encode(text[:size]))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// escapeValue makes a value safe within a name. No two values give one result:
// A/1, A_1 and A%2F1 stay three files.
func escapeValue(value string) string {
	return replaceRunes(value, func(r rune, rest string) bool {
		return forbidden(r) || r == '.' && len(rest) == len(value) || r == '%' && percentCode.MatchString(rest)
	}, percentEncode)
}

// sourceName makes a received file's name into text, and no two names into the
// same. A backslash would pass for the end of a Windows folder.
func sourceName(name string) string {
	return replaceRunes(name, func(r rune, _ string) bool { return r == utf8.RuneError || r == '\\' }, func(bytes string) string {
		return strings.ReplaceAll(percentEncode(bytes), "%", string(utf8.RuneError))
	})
}

// fileName returns the message's name. It is complete if each reference has a value.
func (s *SendSettings) fileName(m *adapter.Outbound, now time.Time) (name string, complete bool, err error) {
	name, complete = s.template.Expand(m, now, escapeValue)
	if strings.Trim(name, ". ") != "" {
		if ending := path.Ext(name); m.Resends > 0 && s.Mode != Append { // it must not pass for a repeat, or replace a later file
			name = fmt.Sprintf("%s.resent-%d%s", strings.TrimSuffix(name, ending), m.Resends, ending)
		}
		if name[0] == '.' && s.Name[0] != '.' || deviceName.MatchString(name) {
			name = percentEncode(name[:1]) + name[1:]
		}
		if last := len(name) - 1; name[last] == '.' || name[last] == ' ' { // Windows would drop it
			name = name[:last] + percentEncode(name[last:])
		}
	}
	return name, complete, checkName(name)
}

// checkName refuses what escaping cannot prevent.
func checkName(name string) error {
	switch {
	case len(name) > maxName:
		return fmt.Errorf("the file name %.40q... is %d bytes long, and the limit is %d; use a shorter property in the port's name", name, len(name), maxName)
	case strings.Trim(name, ". ") == "" || IsWorkingFile(name) || !filepath.IsLocal(name):
		return fmt.Errorf("%q cannot be a file's name; add fixed text or %%MessageID%% to the port's name", name)
	}
	return nil
}

// IsWorkingFile reports whether a name is one that a Sender uses for itself.
func IsWorkingFile(name string) bool { return strings.HasPrefix(name, ownPrefix) }

// mask picks the files that a location takes.
type mask struct {
	text    string
	pattern *regexp.Regexp
}

func newMask(text string) mask {
	text = strings.ToLower(text)
	if text == "*.*" { // as on Windows, this needs no dot
		text = "*"
	}
	expr := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(text, "?")))
	return mask{text, regexp.MustCompile("(?s)^" + expr + "$")}
}

// matches passes over hidden files and the names that programs give to files in
// transit, unless the mask spells them out.
func (m mask) matches(name string) bool {
	name = strings.ToLower(name)
	if IsWorkingFile(name) || strings.HasPrefix(name, ".") && !strings.HasPrefix(m.text, ".") {
		return false
	}
	inTransit := []string{".tmp", ".part", ".partial", ".filepart", ".crdownload", ".bts-wip"}
	if ending := path.Ext(name); slices.Contains(inTransit, ending) && !strings.HasSuffix(m.text, ending) {
		return false
	}
	return m.pattern.MatchString(name)
}

// Matches reports whether the location would take a file of that name.
func (s *ReceiveSettings) Matches(name string) bool {
	return newMask(s.Mask).matches(name) && !s.isMarker(name)
}
