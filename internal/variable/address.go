package variable

import (
	"net/url"
	"regexp"
	"strings"
)

// ExpandAddress is Expand for a server's URL. A password that is one reference
// is escaped, since it may hold characters, such as @ and /, that mean something there.
func ExpandAddress(text string) (string, error) {
	if parts := regexp.MustCompile(`^(\w+://[^:@/]*:)(\$\{[^}]+\})(@.*)`).FindStringSubmatch(text); parts != nil {
		if password, err := Expand(parts[2]); err == nil {
			text = parts[1] + strings.ReplaceAll(url.QueryEscape(password), "+", "%20") + parts[3]
		}
	}
	return Expand(text)
}
