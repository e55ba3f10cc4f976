package biztalk

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// settings holds the properties of an adapter or a pipeline component. Reading
// one removes it, so that those left at the end can be reported.
type settings struct {
	port   *Port
	values map[string]*xmlscan.Element
}

// newSettings takes each child of e, which may be nil, as a property.
func newSettings(p *Port, e *xmlscan.Element) settings {
	s := settings{p, map[string]*xmlscan.Element{}}
	if e != nil {
		for _, child := range e.Children {
			s.values[child.Name.Local()] = child
		}
	}
	return s
}

func (s settings) element(name string) *xmlscan.Element {
	e := s.values[name]
	delete(s.values, name)
	return e
}

func (s settings) text(name string) string {
	e := s.element(name)
	if e == nil {
		return ""
	}
	s.port.refusePlaceholder(name, e.Text)
	return strings.TrimSpace(e.Text)
}

// flag reads -1 and 0 as well as true and false.
func (s settings) flag(name string, unset bool) bool {
	switch strings.ToLower(s.text(name)) {
	case "":
		return unset
	case "-1", "1", "true":
		return true
	case "0", "false":
		return false
	default:
		s.port.lack(badSetting, "%s is neither true nor false", name)
		return unset
	}
}

func (s settings) number(name string, unset int) int {
	written := s.text(name)
	if written == "" {
		return unset
	}
	n, err := strconv.ParseUint(written, 10, 31)
	if err != nil {
		s.port.lack(badSetting, "%s is not a whole number", name)
		return unset
	}
	return int(n)
}

func (s settings) duration(name string, unit time.Duration, unset int) quantity.Duration {
	const longest = 100 * 365 * 24 * time.Hour
	return quantity.Duration(min(int64(s.number(name, unset)), int64(longest/unit)) * int64(unit))
}

// window reads a service window. BizTalk exports its times in UTC, or with an offset.
func (s settings) window(enabled, from, to string) *config.Window {
	if !s.flag(enabled, false) {
		return nil
	}
	clock := func(name string) config.Clock {
		written := s.text(name)
		t, err := time.Parse(time.RFC3339, written)
		if err != nil {
			t, err = time.Parse("2006-01-02T15:04:05", written)
		}
		if err != nil {
			s.port.lack(badSetting, "%s is not a date and time", name)
		}
		hour, minute, second := t.UTC().Clock()
		return config.Clock(hour*3600 + minute*60 + second)
	}
	w := &config.Window{From: clock(from), To: clock(to)}
	s.port.note("its service window, %v, is in UTC as exported; check it, and change it if you set timezone", w)
	return w
}

// refuse disables the port if any of the named properties is in use.
func (s settings) refuse(why Cause, names ...string) {
	for _, name := range names {
		if inUse(s.element(name)) {
			s.port.lack(why, "it uses %s, which Postroom lacks", name)
		}
	}
}

// finish reports, by name alone, the unread properties that are in use. Those
// named as immaterial only tune how BizTalk itself does the work.
func (s settings) finish(owner string, immaterial ...string) {
	maps.DeleteFunc(s.values, func(name string, e *xmlscan.Element) bool { return !inUse(e) || slices.Contains(immaterial, name) })
	if len(s.values) > 0 {
		s.port.note("%s settings not carried over: %s", owner, strings.Join(slices.Sorted(maps.Keys(s.values)), ", "))
	}
}

func inUse(e *xmlscan.Element) bool {
	return e != nil && (len(e.Children) > 0 || !slices.Contains([]string{"", "0", "false", "none"}, strings.ToLower(strings.TrimSpace(e.Text))))
}

// refusePlaceholder disables a port whose value the Deployment Framework had yet to fill in.
func (p *Port) refusePlaceholder(what, value string) {
	if strings.Contains(value, "${") {
		p.lack(placeholder, "its %s holds a ${...} placeholder; fill it in, or export the bindings from the server", what)
	}
}

func mentionsSecret(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc([]string{"passw", "pwd", "secret", "token"}, func(word string) bool { return strings.Contains(lower, word) })
}

// variable invents an environment variable for a secret of p, and returns the reference to it.
func (im *importer) variable(p *Port, what string) string {
	words := regexp.MustCompile(`[A-Za-z0-9]+`).FindAllString(p.Name+" "+what, -1)
	stem := strings.ToUpper(strings.Join(words, "_"))
	if stem == "" || stem[0] <= '9' {
		stem = "_" + stem
	}
	name := stem
	for n := 2; im.variables[name]; n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	im.variables[name] = true
	p.await(secret, "set the environment variable %s to its %s", name, what)
	return "${" + name + "}"
}
