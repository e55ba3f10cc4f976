package folder

import (
	"crypto/rand"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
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

func forbidden(r rune) bool {
	return unicode.IsControl(r) || strings.ContainsRune(forbiddenCharacters, r)
}

// escapeValue makes a value safe within a name. It percent-encodes, so that
// A/1 and A_1 do not become one file.
func escapeValue(value string) string {
	var out strings.Builder
	for i, r := range value {
		if forbidden(r) || r == '.' && i == 0 {
			fmt.Fprintf(&out, "%%%02X", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// checkName refuses what escaping the values one by one cannot prevent.
func checkName(name string) error {
	switch {
	case len(name) > maxName:
		return fmt.Errorf("the file name %.40q... is %d bytes long, and the limit is %d; use a shorter property in the port's name", name, len(name), maxName)
	case strings.Trim(name, ". ") == "" || strings.HasPrefix(name, ownPrefix) || !filepath.IsLocal(name):
		return fmt.Errorf("%q cannot be a file's name; add fixed text or %%MessageID%% to the port's name", name)
	}
	return nil
}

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
	if strings.HasPrefix(name, ownPrefix) || strings.HasPrefix(name, ".") && !strings.HasPrefix(m.text, ".") {
		return false
	}
	inTransit := []string{".tmp", ".part", ".partial", ".filepart", ".crdownload", ".bts-wip"}
	if ending := path.Ext(name); slices.Contains(inTransit, ending) && !strings.HasSuffix(m.text, ending) {
		return false
	}
	return m.pattern.MatchString(name)
}

// Matches reports whether the location would take a file of that name.
func (s *ReceiveSettings) Matches(name string) bool { return newMask(s.Mask).matches(name) }

// A claimed file is named ORIGINAL.RECEIPT-TURN.postroom-wip. The receipt stays
// for the file's life. The turn changes whenever a node takes the file over,
// so that the previous holder can no longer give it back.
const (
	claimSuffix   = ".postroom-wip"
	receiptLength = 20
	turnLength    = 5
	claimLength   = len(".") + receiptLength + len("-") + turnLength + len(claimSuffix)
)

func randomText(length int) string { return strings.ToLower(rand.Text()[:length]) }

func claimName(original, receipt string) string {
	if room := maxName - claimLength; len(original) > room {
		// Both ends stay, so that the mask still matches.
		head, tail := original[:room/2-1], original[len(original)-room/2:]
		original = strings.ToValidUTF8(head+"~"+tail, "")
	}
	return original + "." + receipt + "-" + randomText(turnLength) + claimSuffix
}

// parseClaim returns name itself and no receipt if the file is not claimed.
func parseClaim(name string) (original, receipt string) {
	start := len(name) - claimLength
	if start < 1 || !strings.HasSuffix(name, claimSuffix) || name[start] != '.' || name[start+1+receiptLength] != '-' {
		return name, ""
	}
	return name[:start], name[start+1:][:receiptLength]
}
