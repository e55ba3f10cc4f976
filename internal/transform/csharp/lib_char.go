package csharp

import (
	"unicode"

	"github.com/postroom-io/postroom/internal/dotnet"
)

func unitString(v value) string { return string(dotnet.AppendUnit(nil, rune(v.n))) }

func (r *Run) parseChar(s value) value {
	if r.notNull(s); s.length() != 1 {
		r.check(dotnet.Throw("FormatException", "String must be exactly one character long.", "%.40q is not one character", s.s))
	}
	return r.unitAt(s, 0)
}

func defineChar() {
	charType.compare = compareIntegers
	charType.format = func(_ *Run, v value, _ string, _ value) string { return unitString(v) }
	charType.defineValue("string ToString(IFormatProvider=)")
	charType.defineConstant("MinValue", charType, value{})
	charType.defineConstant("MaxValue", charType, value{n: charType.highest})
	for name, test := range map[string]func(rune) bool{
		"IsDigit": unicode.IsDigit, "IsLetter": unicode.IsLetter, "IsNumber": unicode.IsNumber, "IsWhiteSpace": unicode.IsSpace,
		"IsUpper": unicode.IsUpper, "IsControl": unicode.IsControl,
		"IsLetterOrDigit": func(u rune) bool { return unicode.IsLetter(u) || unicode.IsDigit(u) },
		// .NET's table for Latin-1 is older than Unicode's.
		"IsLower":       func(u rune) bool { return unicode.IsLower(u) || u == 'ª' || u == 'º' },
		"IsPunctuation": func(u rune) bool { return unicode.IsPunct(u) && u != '§' && u != '¶' || u == 0xAD },
	} {
		charType.define(table{
			"quick static bool " + name + "(char)": func(_ *Run, a []value) value { return boolValue(test(rune(a[0].n))) },
			"quick static bool " + name + "(string, int)": func(r *Run, a []value) value {
				r.notNull(a[0])
				r.checkRange(a[1].int(), 1, a[0].length())
				return boolValue(test(rune(r.unitAt(a[0], a[1].int()).n)))
			},
		})
	}
	for name, change := range map[string]func(rune) rune{"ToUpper": dotnet.UpperUnit, "ToLower": dotnet.LowerUnit} {
		charType.define(table{
			"static char " + name + "Invariant(char)": func(_ *Run, a []value) value { return value{n: int64(change(rune(a[0].n)))} },
			"static char " + name + "(char, CultureInfo=)": func(r *Run, a []value) value {
				r.checkCasing(unitString(a[0]), a[1])
				return value{n: int64(change(rune(a[0].n)))}
			},
		})
	}
	charType.define(table{
		"static char Parse(string)":    func(r *Run, a []value) value { return r.parseChar(a[0]) },
		"static string ToString(char)": func(_ *Run, a []value) value { return stringValue(unitString(a[0])) },
	})
}
