package csharp

import (
	"slices"
	"strings"
	"unicode"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// absent is the default of an int parameter whose absence must be told from any value.
const (
	absent      = 1 << 40
	optionalInt = "int=1099511627776"
)

func defineString() {
	stringType.format = func(_ *Run, v value, _ string, _ value) string { return v.s }
	stringType.defineConstant("Empty", stringType, stringValue(""))
	stringType.define(table{
		"quick int Length":                        func(_ *Run, a []value) value { return value{n: a[0].n - 1} },
		"quick string ToString(IFormatProvider=)": func(_ *Run, a []value) value { return a[0] },
		"quick static bool IsNullOrEmpty(string)": func(_ *Run, a []value) value { return boolValue(a[0].s == "") },
		"static bool IsNullOrWhiteSpace(string)":  func(_ *Run, a []value) value { return boolValue(dotnet.Trim(a[0].s) == "") },
		"quick char get[](int)": func(r *Run, a []value) value {
			r.checkIndex(a[1].int(), a[0].length())
			return r.unitAt(a[0], a[1].int())
		},
		"quick string Substring(int, " + optionalInt + ")": func(r *Run, a []value) value {
			return r.slice(a[0], a[1].int(), r.countOrRest(a[0], a[1], a[2]))
		},
		"quick string Remove(int, " + optionalInt + ")": func(r *Run, a []value) value {
			if a[2].n == absent {
				r.checkRange(a[1].int(), 1, a[0].length())
			}
			return r.splice(a[0], a[1].int(), r.countOrRest(a[0], a[1], a[2]), value{})
		},
		"string Insert(int, string)": func(r *Run, a []value) value {
			r.notNull(a[2])
			r.checkRange(a[1].int(), 0, a[0].length())
			return r.splice(a[0], a[1].int(), 0, a[2])
		},
		"string Replace(string, string)": func(r *Run, a []value) value { return r.replace(a[0].s, a[1], a[2].s) },
		"string Replace(char, char)": func(r *Run, a []value) value {
			return r.replace(a[0].s, stringValue(unitString(a[1])), unitString(a[2]))
		},
		"string PadLeft(int, char=32)": func(r *Run, a []value) value {
			return r.join("", []value{r.padding(a[0], a[1], a[2]), a[0]})
		},
		"string PadRight(int, char=32)": func(r *Run, a []value) value {
			return r.join("", []value{a[0], r.padding(a[0], a[1], a[2])})
		},
		"string Trim(params char[])":      trim(true, true),
		"string TrimStart(params char[])": trim(true, false),
		"string TrimEnd(params char[])":   trim(false, true),
		"string Trim()":                   func(_ *Run, a []value) value { return stringValue(dotnet.Trim(a[0].s)) },
		"string ToUpperInvariant()":       func(r *Run, a []value) value { return r.newString(dotnet.ToUpper(a[0].s)) },
		"string ToLowerInvariant()":       func(r *Run, a []value) value { return r.newString(dotnet.ToLower(a[0].s)) },
		"string ToUpper(CultureInfo=)": func(r *Run, a []value) value {
			return r.newString(dotnet.ToUpper(r.checkCasing(a[0].s, a[1])))
		},
		"string ToLower(CultureInfo=)": func(r *Run, a []value) value {
			return r.newString(dotnet.ToLower(r.checkCasing(a[0].s, a[1])))
		},
		"new(char, int)": func(r *Run, a []value) value { return r.padding(value{}, a[1], a[0]) },
		"new(char[])":    func(r *Run, a []value) value { return r.newString(dotnet.JoinUnits(r.unitsOf(a[0]))) },
	})
	chars, texts := arrayOf(charType, 1), arrayOf(stringType, 1)
	splitAtUnits := func(r *Run, a []value) value {
		var separators []string
		for _, u := range r.unitsOf(a[1]) {
			separators = append(separators, unitString(value{n: int64(u)}))
		}
		return r.stringArray(texts, r.split(a[0].s, separators, len(a) > 2 && r.option(a[2], 2) == 1))
	}
	stringType.define(table{
		"char[] ToCharArray()": func(r *Run, a []value) value {
			items := r.newItems(a[0].length())
			for i, u := range dotnet.Units(a[0].s) {
				items[i].n = int64(u)
			}
			return value{p: &object{typ: chars, items: items}}
		},
		"string[] Split(params char[])":              splitAtUnits,
		"string[] Split(char[], StringSplitOptions)": splitAtUnits,
		"string[] Split(string[], StringSplitOptions)": func(r *Run, a []value) value {
			var separators []string
			if a[1].p != nil {
				for _, item := range a[1].p.items {
					separators = append(separators, item.s)
				}
			}
			return r.stringArray(texts, r.split(a[0].s, separators, r.option(a[2], 2) == 1))
		},
	})
}

// slice takes count units from start, which are within the string.
func (r *Run) slice(s value, start, count int) value {
	if s.isASCII() {
		return value{n: int64(count) + 1, s: r.part(s.s, start, start+count)}
	}
	from := dotnet.Offset(s.s, start)
	to := from + dotnet.Offset(s.s[from:], count)
	r.spend(to / 32)
	return value{n: int64(count) + 1, s: r.part(s.s, from, to)}
}

// part copies a short piece of a long string, which it would otherwise keep in memory uncounted.
func (r *Run) part(s string, from, to int) string {
	if len(s) < 1024 || to-from > len(s)/2 {
		return s[from:to]
	}
	r.allocate(to - from)
	return strings.Clone(s[from:to])
}

func (r *Run) unitAt(s value, index int) value {
	if s.isASCII() {
		return value{n: int64(s.s[index])}
	}
	r.spend(index / 32)
	u, _ := dotnet.FirstUnit(s.s[dotnet.Offset(s.s, index):])
	return value{n: int64(u)}
}

// countOrRest checks a range whose count may be absent.
func (r *Run) countOrRest(s, start, count value) int {
	if count.n == absent {
		count = intValue(max(s.length()-start.int(), 0))
	}
	r.checkRange(start.int(), count.int(), s.length())
	return count.int()
}

func (r *Run) splice(s value, start, count int, insert value) value {
	return r.join("", []value{r.slice(s, 0, start), insert, r.slice(s, start+count, s.length()-start-count)})
}

// join takes null for "".
func (r *Run) join(separator string, parts []value) value {
	gaps := max(len(parts)-1, 0)
	size, length := gaps*len(separator), gaps*dotnet.Length(separator)
	for _, part := range parts {
		size, length = size+len(part.s), length+part.length()
	}
	r.spend(len(parts))
	for _, part := range parts {
		if len(part.s) == size {
			return value{n: int64(length) + 1, s: part.s}
		}
	}
	r.allocate(size)
	var b strings.Builder
	b.Grow(size)
	for i, part := range parts {
		if i > 0 {
			b.WriteString(separator)
		}
		b.WriteString(part.s)
	}
	return value{n: int64(length) + 1, s: b.String()}
}

func (r *Run) replace(s string, old value, replacement string) value {
	if r.notNull(old) == "" {
		r.throw("ArgumentException", "the text to replace is empty")
	}
	r.allocate(len(s) + strings.Count(s, old.s)*(len(replacement)-len(old.s)))
	return stringValue(strings.ReplaceAll(s, old.s, replacement))
}

// padding is what s lacks of a width.
func (r *Run) padding(s, width, unit value) value {
	if width.n < 0 {
		r.throw("ArgumentOutOfRangeException", "the width %d is negative", width.n)
	}
	count, fill := max(width.int()-s.length(), 0), unitString(unit)
	r.allocate(count * len(fill))
	return value{n: int64(count) + 1, s: strings.Repeat(fill, count)}
}

// unitsOf takes a null char[] for an empty one.
func (r *Run) unitsOf(array value) (units []rune) {
	if array.p != nil {
		for _, item := range r.itemsOf(array) {
			units = append(units, rune(item.n))
		}
	}
	return units
}

func trim(start, end bool) native {
	return func(r *Run, a []value) value {
		units, set := dotnet.Units(a[0].s), r.unitsOf(a[1])
		r.spend(len(units) * len(set) / 64)
		trimmed := func(u rune) bool { return slices.Contains(set, u) || set == nil && unicode.IsSpace(u) }
		for start && len(units) > 0 && trimmed(units[0]) {
			units = units[1:]
		}
		for end && len(units) > 0 && trimmed(units[len(units)-1]) {
			units = units[:len(units)-1]
		}
		return r.newString(dotnet.JoinUnits(units))
	}
}

// checkCasing refuses the few letters whose case depends on the version of Windows, in any but the invariant culture.
func (r *Run) checkCasing(s string, culture value) string {
	if r.culture(culture) != dotnet.Invariant && strings.ContainsAny(s, "İıſςǅǈǋǲ\u2126\u212A\u212B") {
		r.check(dotnet.Refuse("changing the case of %.40q by culture; use ToUpperInvariant or ToLowerInvariant", s))
	}
	return s
}

// split cuts at white space if there are no separators.
func (r *Run) split(s string, separators []string, dropEmpty bool) (parts []string) {
	r.spend(len(s) * len(separators) / 8)
	start := 0
	add := func(end int) {
		if end > start || !dropEmpty {
			parts = append(parts, r.part(s, start, end))
			r.checkCount(len(parts))
		}
	}
	for i := 0; i < len(s); {
		u, size := dotnet.FirstUnit(s[i:])
		found := slices.IndexFunc(separators, func(separator string) bool { return separator != "" && strings.HasPrefix(s[i:], separator) })
		if found >= 0 {
			size = len(separators[found])
		}
		if found >= 0 || separators == nil && unicode.IsSpace(u) {
			add(i)
			start = i + size
		}
		i += size
	}
	add(len(s))
	return parts
}

func (r *Run) stringArray(typ *dataType, parts []string) value {
	items := r.newItems(len(parts))
	for i, part := range parts {
		items[i] = stringValue(part)
	}
	return value{p: &object{typ: typ, items: items}}
}
