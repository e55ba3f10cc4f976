package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/variable"
)

// unsetVariable is judged once the ports are known.
type unsetVariable struct {
	key         key
	err         error
	inTransport bool
}

// expand replaces the variables in a value, and reports false if it cannot. A field's variables tag may be:
//
//	late    It may hold a secret, and keeps its references until it is used, as an adapter.Secret does.
//	filter  A value within quotes is only ever text.
//	prose   It may speak of a ${...} that is no variable.
func (d *decoder) expand(node ast.Node, text string, into reflect.Value, k key, f field) (string, bool) {
	if f.variables == "late" || into.Type() == reflect.TypeFor[adapter.Secret]() {
		return text, true
	}
	pieces, err := variable.Split(text)
	switch slip := variable.Check(text); {
	case f.variables == "prose" && cmp.Or(err, slip) != nil:
		return text, true
	case slip != nil:
		d.faultf(node, k, "%v", slip)
		return "", false
	case err != nil:
		d.undecoded, d.unset = append(d.undecoded, k), append(d.unset, unsetVariable{k, err, d.inTransport})
		if d.inTransport && into.Kind() == reflect.String {
			into.SetString(text) // for the status, and so that two unknown folders are not taken for one
		}
		return "", false
	}
	var expanded strings.Builder
	for _, p := range pieces {
		if p.IsValue && f.variables == "filter" {
			p.Text = filter.EscapeAfter(expanded.String(), p.Text)
		}
		expanded.WriteString(p.Text)
	}
	return expanded.String(), true
}

// resolveUnset has a variable that a transport lacks keep only its own port or
// location from starting. Any other would change where messages go or what they
// hold, and is an error unless it belongs to something that is disabled.
func (l *loader) resolveUnset(v unsetVariable) {
	var unready *error
	disabled := ""
	switch k := v.key; {
	case len(k) < 2:
	case k[0] == "send":
		port := l.app.SendPort(k[1])
		unready, disabled = &port.Unready, port.Disabled
	case k[0] == "alerts":
		unready = &l.app.Alerts[slices.IndexFunc(l.app.Alerts, func(a *Alert) bool { return a.Name == k[1] })].Unready
	case k[0] == "groups":
		disabled = l.app.Group(k[1]).Disabled
	case k[0] == "receive" && len(k) > 4 && k[2] == "locations":
		location := l.app.Locations[slices.IndexFunc(l.app.Locations, func(location *Location) bool { return slices.Equal(k[:4], location.key()) })]
		unready, disabled = &location.Unready, location.Disabled
	case k[0] == "receive":
		disabled = l.reason(k[:2], l.settings.Receive[k[1]].Disabled)
	}
	switch {
	case disabled != "":
	case v.inTransport && unready != nil:
		*unready = v.err
		l.warnf(v.key, "%v", v.err)
	default:
		l.errorf(v.key, "%v; set it, give it a default as in ${NAME:-default}, or write $${ for the text ${", v.err)
	}
}
