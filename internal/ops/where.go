package ops

import (
	"regexp"
	"strings"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
)

func (o *Operator) selectProperties(selection *box.Query, where string) error {
	if where == "" {
		return nil
	}
	if name, value, found := CutValue(where); found && len(Alternatives(value)) > 1 {
		// To guess could widen an action, or hide what is sought.
		return refuse(ErrInvalid, "the search %q can be read in two ways; for any of those values write %s, and for all of it as one value write %s",
			where, AnyEquals([]string{name}, Alternatives(value)), AnyEquals([]string{name}, []string{value}))
	}
	f, err := filter.ParseQuery(quoteValue(where), o.app().Scope)
	if err != nil {
		return refuse(ErrInvalid, "in the search %q: %v", where, err)
	}
	selection.AnyOf = f.Required()
	selection.Match = func(m *message.Message) bool { return f.Match(m) }
	return nil
}

// AllOf joins conditions on properties into one.
func AllOf(conditions ...string) string {
	if len(conditions) < 2 {
		return strings.Join(conditions, "")
	}
	parts := make([]string, len(conditions))
	for i, condition := range conditions {
		if _, value, _ := CutValue(condition); len(Alternatives(value)) > 1 {
			return condition // which is refused, with the reason
		}
		parts[i] = "(" + quoteValue(condition) + ")"
	}
	return strings.Join(parts, " and ")
}

// AnyEquals gives the condition that one of the properties has one of the values.
func AnyEquals(properties, values []string) string {
	var clauses []string
	for _, property := range properties {
		for _, value := range values {
			clauses = append(clauses, property+" == "+filter.Quote(value))
		}
	}
	return strings.Join(clauses, " or ")
}

var wordOr = regexp.MustCompile(`(?i)\s+or\s+`)

// Alternatives cuts "4711 or 4712" into its values.
func Alternatives(text string) []string { return wordOr.Split(text, -1) }

// CutValue reads Customer=Smith & Sons (UK), which people write with no quotes.
// It finds nothing in a condition with a second clause, which is a filter already.
func CutValue(condition string) (name, value string, found bool) {
	name, value, _ = strings.Cut(condition, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if value == "" || strings.ContainsAny(name, ` <>!("'`) || strings.ContainsAny(value[:1], `"'`) ||
		strings.ContainsAny(value, "=<>") || strings.Contains(strings.ToLower(value), "exists ") {
		return "", "", false
	}
	return name, value, true
}

func quoteValue(condition string) string {
	if name, value, found := CutValue(condition); found {
		return name + "=" + filter.Quote(value)
	}
	return condition
}
