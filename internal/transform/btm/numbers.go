package btm

import (
	"math"
	"strconv"

	"github.com/postroom-io/postroom/internal/dotnet"
)

func parseNumber(text string) (float64, bool) {
	f, err := dotnet.ParseDouble(text, dotnet.Float|dotnet.AllowThousands, dotnet.Invariant)
	return f, err == nil
}

func isNumeric(text string) bool {
	_, ok := parseNumber(text)
	return ok
}

// truncate is C#'s cast to int, which on x86 gives the least int for all that does not fit.
func truncate(f float64) int {
	if f = math.Trunc(f); math.MinInt32 <= f && f <= math.MaxInt32 {
		return int(f)
	}
	return math.MinInt32
}

// computes makes a function of one number. Text that is no number gives "", and so
// does one for which compute has no answer.
func computes(compute func(float64) (float64, bool)) function {
	return givesText(1, 1, func(c call) (string, error) {
		f, ok := c.number(0)
		if ok {
			f, ok = compute(f)
		}
		return numberText(f, ok), nil
	})
}

// folds is computes for several numbers, from left to right.
func folds(most int, combine func(a, b float64) (float64, bool)) function {
	least := 1
	if most == 2 {
		least = 2
	}
	return givesText(least, most, func(c call) (string, error) {
		result, ok := c.number(0)
		for i := 1; ok && i < len(c.args); i++ {
			var next float64
			if next, ok = c.number(i); ok {
				result, ok = combine(result, next)
			}
		}
		return numberText(result, ok), nil
	})
}

func numberText(f float64, ok bool) string {
	if !ok {
		return ""
	}
	return dotnet.DoubleString(f)
}

func add(a, b float64) (float64, bool)       { return a + b, true }
func subtract(a, b float64) (float64, bool)  { return a - b, true }
func multiply(a, b float64) (float64, bool)  { return a * b, true }
func divide(a, b float64) (float64, bool)    { return a / b, b != 0 }
func remainder(a, b float64) (float64, bool) { return math.Mod(a, b), b != 0 }
func larger(a, b float64) (float64, bool)    { return max(a, b), true }
func smaller(a, b float64) (float64, bool)   { return min(a, b), true }

func abs(f float64) (float64, bool)              { return math.Abs(f), true }
func squareRoot(f float64) (float64, bool)       { return math.Sqrt(f), f >= 0 }
func arcTangent(f float64) (float64, bool)       { return math.Atan(f), true }
func cosine(f float64) (float64, bool)           { return math.Cos(f), true }
func sine(f float64) (float64, bool)             { return math.Sin(f), true }
func tangent(f float64) (float64, bool)          { return math.Tan(f), true }
func exponential(f float64) (float64, bool)      { return dotnet.Exp(f), true }
func naturalLogarithm(f float64) (float64, bool) { return dotnet.Log(f), f > 0 }
func commonLogarithm(f float64) (float64, bool)  { return dotnet.Log10(f), f > 0 }
func powerOfTen(f float64) (float64, bool)       { return power(10, f) }

func power(a, b float64) (float64, bool) {
	result := dotnet.Pow(a, b)
	return result, !math.IsNaN(result)
}

func logarithm(f, base float64) (float64, bool) {
	return dotnet.Log(f) / dotnet.Log(base), f > 0 && base > 0 && base != 1
}

// floor gives "" for a number that does not round to an int.
func floor(c call) (string, error) {
	f, ok := c.number(0)
	if nearest := math.RoundToEven(f); !ok || float64(truncate(nearest)) != nearest {
		return "", nil
	}
	return strconv.Itoa(int(int32(int64(math.Floor(f))))), nil
}

func round(c call) (string, error) {
	f, ok := c.number(0)
	decimals := 0
	if ok && len(c.args) == 2 {
		decimals, ok = c.whole(1)
	}
	f, err := dotnet.RoundDouble(f, decimals, false)
	return numberText(f, ok && err == nil), nil
}
