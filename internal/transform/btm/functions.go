package btm

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/dotnet"
	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
)

// ErrNoFunction is Bind's error for a name that no functoid has.
var ErrNoFunction = errors.New("no functoid has the function")

// Bind returns the function of Namespace that BizTalk would generate for a functoid.
// culture is the one in which Add Days reads dates, and "" is en-US.
func Bind(local string, arguments int, culture string) (xpath.Function, error) {
	f, found := functions[local]
	if !found || arguments < f.least || arguments > f.most {
		return nil, fmt.Errorf("%w %s with %s", ErrNoFunction, local, wording.Count(arguments, "argument", "arguments"))
	}
	readsDates, found := dotnet.FindCulture(cmp.Or(culture, "en-US"))
	if !found {
		return nil, fmt.Errorf("the culture %q is not supported", culture)
	}
	return func(env *xpath.Env, args []xpath.Value) (xpath.Value, error) {
		return f.run(call{env, args, readsDates})
	}, nil
}

// call is one use of a function.
type call struct {
	env     *xpath.Env
	args    []xpath.Value
	culture *dotnet.Culture
}

type function struct {
	least, most int
	run         func(call) (xpath.Value, error)
}

// text returns an argument, and charges for its length.
func (c call) text(i int) string {
	text := c.args[i].String()
	c.env.Step(len(text) / 8)
	return text
}

func (c call) number(i int) (float64, bool) { return parseNumber(c.text(i)) }

// whole returns an argument as C# casts it to int.
func (c call) whole(i int) (int, bool) {
	f, ok := c.number(i)
	return truncate(f), ok
}

func givesText(least, most int, run func(call) (string, error)) function {
	return function{least, most, func(c call) (xpath.Value, error) {
		text, err := run(c)
		return xpath.StringValue(text), err
	}}
}

func givesTruth(least, most int, run func(call) bool) function {
	return function{least, most, func(c call) (xpath.Value, error) { return xpath.BooleanValue(run(c)), nil }}
}

func changesText(change func(string) string) function {
	return givesText(1, 1, func(c call) (string, error) { return change(c.text(0)), nil })
}

func testsText(test func(string) bool) function {
	return givesTruth(1, 1, func(c call) bool { return test(c.text(0)) })
}

// functions holds what the functoids call, and the helpers that BizTalk adds beside them.
var functions = map[string]function{
	"StringFind":      {2, 2, find},
	"StringSize":      {1, 1, size},
	"StringLeft":      givesText(2, 2, left),
	"StringRight":     givesText(2, 2, right),
	"StringSubstring": givesText(3, 3, extractText),
	"StringConcat":    givesText(1, many, concatenate),
	"StringLowerCase": changesText(dotnet.ToLower),
	"StringUpperCase": changesText(dotnet.ToUpper),
	"StringTrimLeft":  changesText(dotnet.TrimStart),
	"StringTrimRight": changesText(dotnet.TrimEnd),

	"LogicalGt":        compares(func(a, b float64) bool { return a > b }),
	"LogicalGte":       compares(func(a, b float64) bool { return a >= b }),
	"LogicalLt":        compares(func(a, b float64) bool { return a < b }),
	"LogicalLte":       compares(func(a, b float64) bool { return a <= b }),
	"LogicalEq":        compares(func(a, b float64) bool { return a == b }),
	"LogicalNe":        compares(func(a, b float64) bool { return a != b }),
	"LogicalIsString":  testsText(func(s string) bool { return s != "" }),
	"LogicalIsNumeric": testsText(isNumeric),
	"IsNumeric":        testsText(isNumeric),
	"LogicalIsDate":    {1, 1, isDate},
	"IsDate":           {1, 1, isDate},
	"ValToBool":        testsText(isTruthy),
	"LogicalNot":       testsText(func(s string) bool { return !isTruthy(s) }),
	"LogicalOr":        givesTruth(1, many, func(c call) bool { return anyIs(c, true) }),
	"LogicalAnd":       givesTruth(1, many, func(c call) bool { return !anyIs(c, false) }),
	"LogicalExistence": givesTruth(1, 1, func(c call) bool { return c.args[0].Boolean() }),

	"DateAddDays":         givesText(2, 2, addDays),
	"DateCurrentDate":     tellsTime("2006-01-02"),
	"DateCurrentTime":     tellsTime("15:04:05"),
	"DateCurrentDateTime": tellsTime("2006-01-02T15:04:05"),

	"ConvertAsc": changesText(characterCode),
	"ConvertChr": givesText(1, 1, character),
	"ConvertHex": writesBits(16),
	"ConvertOct": writesBits(8),

	"MathAbs":      computes(abs),
	"MathSqrt":     computes(squareRoot),
	"MathInt":      givesText(1, 1, floor),
	"MathRound":    givesText(1, 2, round),
	"MathAdd":      folds(many, add),
	"MathSubtract": folds(many, subtract),
	"MathMultiply": folds(many, multiply),
	"MathMax":      folds(many, larger),
	"MathMin":      folds(many, smaller),
	"MathDivide":   folds(2, divide),
	"MathMod":      folds(2, remainder),

	"SciArcTan": computes(arcTangent),
	"SciCos":    computes(cosine),
	"SciSin":    computes(sine),
	"SciTan":    computes(tangent),
	"SciExp":    computes(exponential),
	"SciLog":    computes(naturalLogarithm),
	"SciExp10":  computes(powerOfTen),
	"SciLog10":  computes(commonLogarithm),
	"SciPow":    folds(2, power),
	"SciLogn":   folds(2, logarithm),

	"InitCumulativeSum": starts(sum), "AddToCumulativeSum": adds(sum), "GetCumulativeSum": reports(sum),
	"InitCumulativeAvg": starts(average), "AddToCumulativeAvg": adds(average), "GetCumulativeAvg": reports(average),
	"InitCumulativeMin": starts(minimum), "AddToCumulativeMin": adds(minimum), "GetCumulativeMin": reports(minimum),
	"InitCumulativeMax": starts(maximum), "AddToCumulativeMax": adds(maximum), "GetCumulativeMax": reports(maximum),
	"InitCumulativeConcat": starts(joined), "AddToCumulativeConcat": adds(joined), "GetCumulativeConcat": reports(joined),
}

func find(c call) (xpath.Value, error) {
	text, sought := c.text(0), c.text(1)
	if sought == "" {
		return xpath.NumberValue(0), nil
	}
	at, err := dotnet.IndexOf(text, sought)
	return xpath.NumberValue(float64(at + 1)), err
}

func size(c call) (xpath.Value, error) {
	return xpath.NumberValue(float64(dotnet.Length(c.text(0)))), nil
}

func left(c call) (string, error) {
	if n, ok := c.whole(1); ok && n > 0 {
		return dotnet.Substring(c.text(0), 0, n)
	}
	return "", nil
}

func right(c call) (string, error) {
	if n, ok := c.whole(1); ok && n > 0 {
		text := c.text(0)
		return dotnet.Substring(text, max(0, dotnet.Length(text)-n), n)
	}
	return "", nil
}

// extractText takes the first and the last position, and not a length.
func extractText(c call) (string, error) {
	first, firstOK := c.whole(1)
	last, lastOK := c.whole(2)
	if !firstOK || !lastOK || first < 1 || last < first {
		return "", nil
	}
	return dotnet.Substring(c.text(0), first-1, last-first+1)
}

func concatenate(c call) (string, error) {
	if len(c.args) == 1 {
		return c.text(0), nil
	}
	var text strings.Builder
	for i := range c.args {
		if err := c.appendTo(&text, i); err != nil {
			return "", err
		}
	}
	return text.String(), nil
}

func (c call) appendTo(text *strings.Builder, i int) error {
	more := c.text(i)
	if text.Len()+len(more) > c.env.MaxBytes() {
		return fmt.Errorf("the joined text is over the limit of %s bytes", wording.Number(c.env.MaxBytes()))
	}
	text.WriteString(more)
	return nil
}

// compares compares numbers if both arguments are, and otherwise UTF-16 units.
func compares(holds func(a, b float64) bool) function {
	return givesTruth(2, 2, func(c call) bool {
		first, second := c.text(0), c.text(1)
		if b, ok := parseNumber(second); ok {
			if a, ok := parseNumber(first); ok {
				return holds(a, b)
			}
		}
		return holds(float64(dotnet.CompareOrdinal(first, second)), 0)
	})
}

func isTruthy(text string) bool {
	if text = dotnet.Trim(text); strings.EqualFold(text, "true") {
		return true
	}
	f, ok := parseNumber(text)
	return ok && f > 0
}

func anyIs(c call, wanted bool) bool {
	for i := range c.args {
		if isTruthy(c.text(i)) == wanted {
			return true
		}
	}
	return false
}

// readsAsDate has an error only for text of which it is not known what .NET makes.
func readsAsDate(c call) (bool, error) {
	_, err := dotnet.ParseDateTime(c.text(0), dotnet.Invariant, 0, c.env.Now)
	if _, thrown := errors.AsType[*dotnet.Exception](err); thrown {
		return false, nil
	}
	return err == nil, err
}

func isDate(c call) (xpath.Value, error) {
	ok, err := readsAsDate(c)
	return xpath.BooleanValue(ok), err
}

// addDays tests its date in the invariant culture, but reads it in the host's, as BizTalk does.
func addDays(c call) (string, error) {
	days, isNumber := c.whole(1)
	if ok, err := readsAsDate(c); !ok || !isNumber {
		return "", err
	}
	date, err := dotnet.ParseDateTime(c.text(0), c.culture, 0, c.env.Now)
	if err == nil {
		date, err = date.AddDays(float64(days))
	}
	if err != nil {
		return "", err
	}
	return date.Clock().Format("2006-01-02"), nil
}

func tellsTime(layout string) function {
	return givesText(0, 0, func(c call) (string, error) { return c.env.Now.Format(layout), nil })
}

func characterCode(text string) string {
	if text == "" {
		return ""
	}
	unit, _ := dotnet.FirstUnit(dotnet.ToUnits(text))
	return strconv.Itoa(int(unit))
}

func character(c call) (string, error) {
	if code, ok := c.whole(0); ok && 1 <= code && code <= 127 {
		return string(rune(code)), nil
	}
	return "", nil
}

// writesBits writes a negative number as its 32 bits.
func writesBits(base int) function {
	return givesText(1, 1, func(c call) (string, error) {
		if n, ok := c.whole(0); ok {
			return strings.ToUpper(strconv.FormatUint(uint64(uint32(n)), base)), nil
		}
		return "", nil
	})
}
