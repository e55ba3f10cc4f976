package ops

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/box"
)

// shellWord and shellQuoting undo wording.ShellWord.
var (
	shellWord    = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\\'|[^ '])+`)
	shellQuoting = regexp.MustCompile(`'([^']*)'|\\(')|"([^"]*)"`)
)

// ParseArguments is the inverse of Query.String, for the target of an audit
// entry. It returns the flags that are not conditions apart.
func ParseArguments(text string) (q Query, flags []string) {
	values, pending := url.Values{}, ""
	for _, word := range shellWord.FindAllString(text, -1) {
		name, isFlag := strings.CutPrefix(word, "--")
		switch word = shellQuoting.ReplaceAllString(word, "$1$2$3"); {
		case pending != "":
			values.Set(pending, word)
			pending = ""
		case !isFlag:
			values.Add("id", word)
		case slices.ContainsFunc(q.Fields(), func(f Field) bool { return f.Name == name }):
			pending = name
		default:
			flags = append(flags, word)
		}
	}
	return QueryFrom(values), flags
}

// FixPeriod spells out what times such as 2h and today meant at that moment.
func FixPeriod(since, until string, then time.Time) (string, string) {
	var period box.Query
	if selectTimes(&period, since, until, then) != nil {
		return since, until
	}
	if since != "" {
		since = period.Since.Format(time.RFC3339Nano)
	}
	return since, period.Until.Format(time.RFC3339Nano)
}
