package csharp

import (
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// The values of StringComparison. Adding 1 to any ignores case.
const (
	currentCulture   = 0
	invariantOrder   = 2
	ordinal          = 4
	stringComparison = 6 // how many there are
)

func defineStringSearch() {
	equals := func(r *Run, a []value) value {
		return boolValue(r.compareStrings(a[0], a[1], r.option(a[2], stringComparison), value{}) == 0)
	}
	stringType.define(table{
		"bool Equals(string, StringComparison=4)":                equals,
		"static bool Equals(string, string, StringComparison=4)": equals,
		"bool Equals(object)":                                    func(r *Run, a []value) value { return boolValue(r.equals(stringType.box(a[0]), a[1])) },
		"rehearsed int CompareTo(string)":                        func(r *Run, a []value) value { return intValue(r.compareStrings(a[0], a[1], currentCulture, value{})) },
		"static int CompareOrdinal(string, string)":              func(r *Run, a []value) value { return intValue(r.compareStrings(a[0], a[1], ordinal, value{})) },
		"rehearsed static int Compare(string, string, StringComparison)": func(r *Run, a []value) value {
			return intValue(r.compareStrings(a[0], a[1], r.option(a[2], stringComparison), value{}))
		},
		"rehearsed static int Compare(string, string, bool=, CultureInfo=)": func(r *Run, a []value) value {
			return intValue(r.compareStrings(a[0], a[1], currentCulture+a[2].int(), a[3]))
		},
		"bool Contains(string)": func(r *Run, a []value) value { return boolValue(strings.Contains(a[0].s, r.notNull(a[1]))) },
		"quick bool StartsWith(string, StringComparison=)": func(r *Run, a []value) value {
			return boolValue(strings.HasPrefix(r.searchable(a[0], a[1], a[2])))
		},
		"quick bool EndsWith(string, StringComparison=)": func(r *Run, a []value) value {
			return boolValue(strings.HasSuffix(r.searchable(a[0], a[1], a[2])))
		},
		"quick int IndexOf(string, int=, StringComparison=)": func(r *Run, a []value) value {
			return r.indexOf(a[0], a[1], a[2], value{n: absent}, a[3])
		},
		"quick int IndexOf(string, int, int, StringComparison=)": func(r *Run, a []value) value { return r.indexOf(a[0], a[1], a[2], a[3], a[4]) },
		"quick int IndexOf(char, int=)": func(r *Run, a []value) value {
			return r.indexOf(a[0], stringValue(unitString(a[1])), a[2], value{n: absent}, intValue(ordinal))
		},
		"int LastIndexOf(string, " + optionalInt + ", StringComparison=)": func(r *Run, a []value) value { return r.lastIndexOf(a[0], a[1], a[2], a[3]) },
		"int LastIndexOf(char, " + optionalInt + ")": func(r *Run, a []value) value {
			return r.lastIndexOf(a[0], stringValue(unitString(a[1])), a[2], intValue(ordinal))
		},
		"int IndexOfAny(char[])": func(r *Run, a []value) value {
			r.spend(len(a[0].s) * len(r.itemsOf(a[1])) / 64)
			set := r.unitsOf(a[1])
			return intValue(slices.IndexFunc(dotnet.Units(a[0].s), func(u rune) bool { return slices.Contains(set, u) }))
		},
	})
}

func (r *Run) compareStrings(a, b value, comparison int, culture value) int {
	if a.n == 0 || b.n == 0 {
		return int(min(a.n, 1) - min(b.n, 1))
	}
	ignoreCase := comparison%2 == 1
	if comparison < ordinal {
		if comparison >= invariantOrder {
			culture = invariantCulture
		}
		r.spend(8 + len(a.s) + len(b.s))
		return must(dotnet.Compare(a.s, b.s, ignoreCase, r.culture(culture))).in(r)
	}
	// An ordinal comparison gives the difference between the first units that differ, and not only its sign.
	for x, y := a.s, b.s; x != "" && y != ""; {
		u, uSize := dotnet.FirstUnit(x)
		v, vSize := dotnet.FirstUnit(y)
		if ignoreCase && u != v {
			u, v = dotnet.UpperUnit(u), dotnet.UpperUnit(v)
		}
		if u != v {
			return int(u - v)
		}
		x, y = x[uSize:], y[vSize:]
	}
	return a.length() - b.length()
}

// searchable gives two strings in which a search byte by byte finds what .NET would.
func (r *Run) searchable(text, sought, comparisonValue value) (string, string) {
	s, part, comparison := text.s, r.notNull(sought), r.option(comparisonValue, stringComparison)
	r.spend(len(part) / 16)
	if comparison%2 == 1 {
		r.spend(len(s) / 4)
		if comparison < ordinal {
			r.checkCasing(s+part, value{})
		}
		s, part = dotnet.ToUpper(s), dotnet.ToUpper(part)
	}
	if comparison >= ordinal {
		return s, part
	}
	if r.spend(len(s) / 1024); !text.isASCII() || !sought.isASCII() || strings.Contains(s, "\x00") || strings.Contains(part, "\x00") {
		r.spend(len(s))
		r.check(dotnet.CheckSearch(s, part))
	}
	return s, part
}

func (r *Run) indexOf(text, sought, start, count, comparison value) value {
	r.notNull(sought)
	within := r.slice(text, start.int(), r.countOrRest(text, start, count))
	s, part := r.searchable(within, sought, comparison)
	at := strings.Index(s, part)
	if at < 0 {
		r.spend(len(s) / 64)
		return intValue(-1)
	}
	r.spend(at / 32)
	return intValue(start.int() + dotnet.Length(s[:at]))
}

func (r *Run) lastIndexOf(text, sought, last, comparison value) value {
	if last.n == absent {
		last = intValue(text.length() - 1)
	}
	if r.notNull(sought) == "" || last.n != -1 && text.length() == 0 || last.int() == text.length() {
		r.check(dotnet.Refuse("LastIndexOf with an empty string, or from past the end,"))
	}
	if text.length() > 0 {
		r.checkRange(last.int(), 1, text.length())
	}
	s, part := r.searchable(r.slice(text, 0, last.int()+1), sought, comparison)
	if at := strings.LastIndex(s, part); at >= 0 {
		return intValue(dotnet.Length(s[:at]))
	}
	return intValue(-1)
}
