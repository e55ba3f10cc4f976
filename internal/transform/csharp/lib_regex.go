package csharp

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var (
	regexType   = newType("System.Text.RegularExpressions.Regex", referenceClass)
	groupType   = newType("System.Text.RegularExpressions.Group", referenceClass)
	matchType   = newType("System.Text.RegularExpressions.Match", referenceClass)
	groupsType  = newType("System.Text.RegularExpressions.GroupCollection", referenceClass)
	matchesType = newType("System.Text.RegularExpressions.MatchCollection", referenceClass)
)

// match is the data of a Match or a GroupCollection. A Group's is its span, as is the Match's first.
type match struct {
	pattern *regexp2.Regexp
	groups  []span // by number; nil if nothing matched
}

type span struct {
	text  value // null if the group took no part
	index int
}

func defineRegex() {
	texts := arrayOf(stringType, 1)
	for _, m := range []struct {
		result, name, more string
		run                func(r *Run, p *pattern, input, extra value) value
	}{
		{"bool", "IsMatch", "", func(r *Run, p *pattern, input, _ value) value {
			found := false
			r.search(p, input, func([]rune, *regexp2.Match) bool { found = true; return false })
			return boolValue(found)
		}},
		{"Match", "Match", "", func(r *Run, p *pattern, input, _ value) value {
			result := objectValue(matchType, &match{})
			r.search(p, input, func(units []rune, m *regexp2.Match) bool { result = r.newMatch(p, units, m); return false })
			return result
		}},
		{"MatchCollection", "Matches", "", func(r *Run, p *pattern, input, _ value) value {
			result := objectValue(matchesType, nil)
			r.search(p, input, func(units []rune, m *regexp2.Match) bool {
				r.appendItem(result.p, r.newMatch(p, units, m))
				return true
			})
			return result
		}},
		{"string[]", "Split", "", func(r *Run, p *pattern, input, _ value) value {
			return r.stringArray(texts, r.splitAtMatches(p, input))
		}},
		{"string", "Replace", ", string:replacement", (*Run).replaceMatches},
	} {
		regexType.define(table{
			m.result + " " + m.name + "(string" + m.more + ")": func(r *Run, a []value) value {
				return m.run(r, a[0].p.data.(*pattern), a[1], a[len(a)-1])
			},
			"static " + m.result + " " + m.name + "(string, string:pattern" + m.more + ", RegexOptions=)": func(r *Run, a []value) value {
				return m.run(r, r.pattern(a[1], a[len(a)-1]), a[0], a[2])
			},
		})
	}
	regexType.define(table{
		"new(string:pattern, RegexOptions=)": func(r *Run, a []value) value { return objectValue(regexType, r.pattern(a[0], a[1])) },
	})
	defineMatches()
}

func (r *Run) pattern(text, options value) *pattern {
	p, compiled, err := cachedPattern(r.notNull(text), options.int())
	if r.check(err); compiled {
		r.spend(2000 + 50*len(text.s))
	}
	return p
}

// search visits the matches in turn, until visit gives false. It matches UTF-16 units, as .NET does.
func (r *Run) search(p *pattern, input value, visit func(units []rune, m *regexp2.Match) bool) {
	units := dotnet.Units(r.notNull(input))
	if p.ignoresCase && strings.ContainsAny(input.s, oddlyCased) {
		r.check(dotnet.Refuse("matching %.40q without regard to case", input.s))
	}
	start := time.Now()
	m, err := p.FindRunesMatch(units)
	for ; m != nil && visit(units, m); m, err = p.FindNextMatch(m) {
		if r.spend(20); time.Since(start) > matchTimeout {
			err = regexp2.ErrMatchTimeout
			break
		}
	}
	if errors.Is(err, regexp2.ErrMatchTimeout) {
		r.fail("the regular expression %.60q took more than %v", p.String(), matchTimeout)
	}
	r.check(err)
	r.spend(int(time.Since(start) / (250 * time.Nanosecond))) // backtracking is work that only the clock sees
}

func (r *Run) newMatch(p *pattern, units []rune, m *regexp2.Match) value {
	result := &object{typ: matchType}
	data := &match{pattern: p.Regexp}
	for _, g := range m.Groups() {
		var s span
		if len(g.Captures) > 0 {
			s = span{r.newString(dotnet.JoinUnits(units[g.RuneIndex:][:g.RuneLength])), g.RuneIndex}
		}
		data.groups, result.items = append(data.groups, s), append(result.items, s.text)
	}
	result.data = data
	return value{p: result}
}

func spanOf(group value) span {
	if m, isMatch := group.p.data.(*match); isMatch {
		return m.group(0)
	}
	return group.p.data.(span)
}

func (m *match) group(number int) span {
	if number < 0 || number >= len(m.groups) {
		return span{}
	}
	return m.groups[number]
}

func defineMatches() {
	text := func(_ *Run, a []value) value { return stringValue(spanOf(a[0]).text.s) }
	groupType.format = func(_ *Run, v value, _ string, _ value) string { return spanOf(v).text.s }
	groupType.define(table{
		"string Value": text, "string ToString()": text,
		"bool Success": func(_ *Run, a []value) value { return boolValue(spanOf(a[0]).text.n != 0) },
		"int Index":    func(_ *Run, a []value) value { return intValue(spanOf(a[0]).index) },
		"int Length":   func(_ *Run, a []value) value { return intValue(spanOf(a[0]).text.length()) },
	})
	matchType.base, matchType.format = groupType, groupType.format
	matchType.define(table{"GroupCollection Groups": func(_ *Run, a []value) value { return objectValue(groupsType, a[0].p.data) }})
	groupsType.define(table{
		"int Count":        func(_ *Run, a []value) value { return intValue(max(len(a[0].p.data.(*match).groups), 1)) },
		"Group get[](int)": func(_ *Run, a []value) value { return objectValue(groupType, a[0].p.data.(*match).group(a[1].int())) },
		"Group get[](string)": func(_ *Run, a []value) value {
			m := a[0].p.data.(*match)
			if m.pattern == nil {
				return objectValue(groupType, span{})
			}
			return objectValue(groupType, m.group(slices.Index(m.pattern.GetGroupNames(), a[1].s)))
		},
	})
	matchesType.element = matchType
	matchesType.define(table{
		"int Count":        func(_ *Run, a []value) value { return intValue(len(a[0].p.items)) },
		"Match get[](int)": func(r *Run, a []value) value { return *r.listItem(a[0].p, a[1].int()) },
	})
}

func (r *Run) splitAtMatches(p *pattern, input value) (parts []string) {
	end := 0
	r.search(p, input, func(units []rune, m *regexp2.Match) bool {
		parts, end = append(parts, dotnet.JoinUnits(units[end:m.RuneIndex])), m.RuneIndex+m.RuneLength
		for _, text := range r.newMatch(p, units, m).p.items[1:] {
			if text.n != 0 {
				parts = append(parts, text.s)
			}
		}
		r.checkCount(len(parts))
		return true
	})
	return append(parts, r.slice(input, end, input.length()-end).s)
}

// replaceMatches does its own substitution, since the library's works on runes, and without a limit on size.
func (r *Run) replaceMatches(p *pattern, input, replacement value) value {
	r.notNull(replacement)
	var b []byte
	end := 0
	r.search(p, input, func(units []rune, m *regexp2.Match) bool {
		b, end = append(b, dotnet.JoinUnits(units[end:m.RuneIndex])...), m.RuneIndex+m.RuneLength
		for rest := replacement.s; rest != ""; {
			var text string
			text, rest = r.substitute(p, units, m, rest)
			r.spend(4)
			r.checkSize(len(b) + len(text))
			b = append(b, text...)
		}
		return true
	})
	return r.newString(string(b) + r.slice(input, end, input.length()-end).s)
}

func checkReplacement(replacement string) error {
	replacement = strings.ReplaceAll(replacement, "$$", "")
	for _, token := range []string{"$`", "$'", "$+", "$_"} {
		if strings.Contains(replacement, token) {
			return dotnet.Refuse("%s in a replacement; use a group, as in $1", token)
		}
	}
	return nil
}

// substitute expands the first piece of a replacement. A $ that names no group stands for itself.
func (r *Run) substitute(p *pattern, units []rune, m *regexp2.Match, replacement string) (text, rest string) {
	dollar := strings.IndexByte(replacement, '$')
	switch {
	case dollar < 0 || replacement == "$":
		return replacement, ""
	case dollar > 0:
		return replacement[:dollar], replacement[dollar:]
	}
	rest = strings.TrimLeft(replacement[1:], "0123456789")
	name := replacement[1 : len(replacement)-len(rest)]
	switch replacement[1] {
	case '$':
		return "$", rest[1:]
	case '`', '\'', '+', '_':
		r.check(checkReplacement(replacement))
	case '&':
		name, rest = "0", rest[1:]
	case '{':
		var closed bool
		if name, rest, closed = strings.Cut(rest[1:], "}"); !closed {
			name = ""
		}
	}
	if number, err := strconv.ParseUint(name, 10, 31); err == nil {
		name = p.GroupNameFromNumber(int(number))
	}
	number := slices.Index(p.GetGroupNames(), name)
	if number < 0 {
		return "$", replacement[1:]
	}
	g := m.GroupByNumber(number)
	return dotnet.JoinUnits(units[g.RuneIndex:][:g.RuneLength]), rest
}
