package httpx

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// anySegment stands for a variable in a path's key. It sorts after any text, so the more literal of two keys is the lesser.
const anySegment = "\xff"

// pathPattern is a location's path, in which {Name} stands for a segment or for a value in the query.
type pathPattern struct {
	// key ignores letter case and a final slash, as BizTalk's web server does.
	key       string
	variables []pathVariable
}

type pathVariable struct {
	message.Definition
	// segment is its place in the path, unless it has a parameter in the query.
	segment   int
	parameter string
}

func routeKey(path string) string { return strings.ToLower(strings.TrimSuffix(path, "/")) }

func variableName(text string) (name string, isVariable bool) {
	name = strings.TrimSuffix(strings.TrimPrefix(text, "{"), "}")
	return name, len(name) == len(text)-2
}

// Promotes implements adapter.Promoter.
func (c *ReceiveConfig) Promotes() (names []string) {
	for _, match := range regexp.MustCompile(`\{([^{}]*)\}`).FindAllStringSubmatch(c.Path, -1) {
		names = append(names, match[1])
	}
	return names
}

func parsePath(text string, setup adapter.Setup) (p pathPattern, err error) {
	path, query, hasQuery := strings.Cut(text, "?")
	if strings.Contains(text, "#") {
		return p, fmt.Errorf("the path %q must have no fragment", text)
	}
	segments := strings.Split(strings.TrimSuffix(path, "/"), "/")
	for i, segment := range segments {
		if name, isVariable := variableName(segment); isVariable {
			segments[i], err = anySegment, p.add(name, pathVariable{segment: i}, setup)
		} else if segments[i] = strings.ToLower(segment); strings.ContainsAny(segment, "{}") {
			err = fmt.Errorf("in %q, a variable must be all that stands between two slashes, as in /items/{Sku}", text)
		}
		if err != nil {
			return p, err
		}
	}
	if p.key = strings.Join(segments, "/"); !hasQuery {
		return p, nil
	}
	for pair := range strings.SplitSeq(query, "&") {
		parameter, value, _ := strings.Cut(pair, "=")
		name, isVariable := variableName(value)
		if !isVariable || parameter == "" {
			return p, fmt.Errorf("the query of %q may hold only variables, as in ?currency={Currency}", text)
		}
		if err := p.add(name, pathVariable{parameter: parameter}, setup); err != nil {
			return p, err
		}
	}
	return p, nil
}

func (p *pathPattern) add(name string, v pathVariable, setup adapter.Setup) (err error) {
	switch v.Definition, err = setup.Definition(name); {
	case err != nil:
		return fmt.Errorf("{%s}: %w", name, err)
	case message.IsSystem(v.Name.Namespace()) && v.Name != message.Operation.Name:
		return fmt.Errorf("{%s} would let callers set a property that Postroom sets itself; choose another name", name)
	case slices.ContainsFunc(p.variables, func(other pathVariable) bool { return other.Name == v.Name }):
		return fmt.Errorf("{%s} stands twice in the path; rename one", name)
	}
	v.Promoted = true
	p.variables = append(p.variables, v)
	return nil
}

// segmentsOf splits a path before it unescapes it, so that %2F stays within its segment.
func segmentsOf(u *url.URL) []string {
	segments := strings.Split(strings.TrimSuffix(u.EscapedPath(), "/"), "/")
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // the server has refused a bad escape
	}
	return segments
}

// matches is given the routeKey of the request's path.
func (p *pathPattern) matches(key string, u *url.URL) bool {
	if !strings.Contains(p.key, anySegment) {
		return p.key == key
	}
	return slices.EqualFunc(strings.Split(p.key, "/"), segmentsOf(u), func(wanted, given string) bool {
		return wanted == anySegment && given != "" || wanted == strings.ToLower(given)
	})
}

// appendValues appends the properties that a matching URL gives. A parameter that it lacks gives none.
func (p *pathPattern) appendValues(dst message.Context, u *url.URL) (message.Context, error) {
	if len(p.variables) == 0 {
		return dst, nil
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("the query is wrongly escaped: %w", err)
	}
	segments := segmentsOf(u)
	for _, v := range p.variables {
		values := query[v.parameter]
		if v.parameter == "" {
			values = segments[v.segment:][:1]
		}
		switch {
		case len(values) == 0:
		case len(values) > 1:
			return nil, fmt.Errorf("the query gives %s more than once", v.parameter)
		case !utf8.ValidString(values[0]) || strings.ContainsFunc(values[0], unicode.IsControl):
			return nil, fmt.Errorf("%s in the URL must be one line of UTF-8", v.Name.Label())
		case !v.Type.ValidString(values[0]):
			return nil, fmt.Errorf("%s in the URL must be %s, and %s is not", v.Name.Label(), v.Type.Form(), wording.Quote(values[0]))
		default:
			dst = append(dst, v.With(values[0]))
		}
	}
	return dst, nil
}
