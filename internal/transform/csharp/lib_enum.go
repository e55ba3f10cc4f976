package csharp

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// enums lists the members that are supported. One without a number follows the one before it.
var enums = map[string]string{
	"System.DayOfWeek":          "Sunday Monday Tuesday Wednesday Thursday Friday Saturday",
	"System.DateTimeKind":       "Unspecified Utc Local",
	"System.MidpointRounding":   "ToEven AwayFromZero",
	"System.StringSplitOptions": "None RemoveEmptyEntries",
	"System.StringComparison": `CurrentCulture CurrentCultureIgnoreCase InvariantCulture InvariantCultureIgnoreCase
		Ordinal OrdinalIgnoreCase`,
	"System.Globalization.CalendarWeekRule": "FirstDay FirstFullWeek FirstFourDayWeek",
	"System.Globalization.DateTimeStyles": `None AllowLeadingWhite AllowTrailingWhite AllowInnerWhite=4 AllowWhiteSpaces=7
		NoCurrentDateDefault AdjustToUniversal=16 AssumeLocal=32 AssumeUniversal=64 RoundtripKind=128`,
	"System.Globalization.NumberStyles": `None AllowLeadingWhite AllowTrailingWhite AllowLeadingSign=4 Integer=7
		AllowTrailingSign AllowParentheses=16 AllowDecimalPoint=32 AllowThousands=64 Number=111 AllowExponent=128 Float=167
		AllowCurrencySymbol=256 Currency=383 Any=511 AllowHexSpecifier HexNumber=515`,
	"System.Text.RegularExpressions.RegexOptions": `None IgnoreCase Multiline ExplicitCapture=4 Compiled=8 Singleline=16
		IgnorePatternWhitespace=32 CultureInvariant=512`,
}

func compareIntegers(a, b value) int { return cmp.Compare(a.n, b.n) }

func defineEnums() {
	for fullName, members := range enums {
		t, names := newType(fullName, enumClass), map[int64]string{}
		t.bits, t.lowest, t.highest, t.compare = 32, math.MinInt32, math.MaxInt32, compareIntegers
		var n int64
		for text := range strings.FieldsSeq(members) {
			name, number, numbered := strings.Cut(text, "=")
			if numbered {
				n, _ = strconv.ParseInt(number, 10, 64)
			}
			t.defineConstant(name, t, value{n: n})
			names[n] = name
			n++
		}
		t.format = func(r *Run, v value, format string, _ value) string {
			if strings.EqualFold(format, "d") {
				return strconv.FormatInt(v.n, 10)
			}
			if format != "" || names[v.n] == "" {
				r.check(dotnet.Refuse("printing %s %d in the format %q", t, v.n, format))
			}
			return names[v.n]
		}
		t.defineValue(formattedToString)
	}
}

// option gives an enum argument that must be one of its first count values.
func (r *Run) option(v value, count int) int {
	if v.n < 0 || v.int() >= count {
		r.check(dotnet.Refuse("the enum value %d", v.n))
	}
	return v.int()
}
