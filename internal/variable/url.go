package variable

import (
	"net/url"
	"regexp"
	"strings"
)

// ExpandURL is Expand for the address of a server. A password that is one reference, as in
// scheme://user:${PASSWORD}@host, is escaped, since it may hold characters such as @ and /.
func ExpandURL(text string) (string, error) {
	if parts := regexp.MustCompile(`^(\w+://(?:\$\{[^}]+\}|[^:@/])*:)(\$\{[^}]+\})(@.*)`).FindStringSubmatch(text); parts != nil {
		if password, err := Expand(parts[2]); err == nil {
			text = parts[1] + strings.ReplaceAll(url.QueryEscape(password), "+", "%20") + parts[3]
		}
	}
	return Expand(text)
}
