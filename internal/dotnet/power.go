package dotnet

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"
)

// Windows all but always gives the nearest double for powers and logarithms. Package math can be a few units of the
// last place away, which shows in 15 digits, so its results are worked out again in decimal.

// Pow is Math.Pow.
func Pow(x, y float64) float64 {
	switch {
	case math.IsNaN(x) || math.IsNaN(y) || x == -1 && math.IsInf(y, 0):
		return math.NaN()
	case y == 2:
		return x * x
	case x == 10 && y == math.Trunc(y) && math.Abs(y) <= 22:
		return math.Pow10(int(y))
	case math.Abs(y) > 1e15:
		return math.Pow(x, y)
	}
	return refine(math.Pow(x, y), x, func(c *apd.Context, result, x *apd.Decimal) (apd.Condition, error) {
		return c.Pow(result, x, exactly(y))
	})
}

// Exp is Math.Exp.
func Exp(x float64) float64 { return refine(math.Exp(x), x, (*apd.Context).Exp) }

// Log is Math.Log.
func Log(x float64) float64 { return refine(math.Log(x), x, (*apd.Context).Ln) }

// Log10 is Math.Log10.
func Log10(x float64) float64 { return refine(math.Log10(x), x, (*apd.Context).Log10) }

func refine(estimate, x float64, f func(c *apd.Context, result, x *apd.Decimal) (apd.Condition, error)) float64 {
	if estimate == 0 || math.IsNaN(estimate) || math.IsInf(estimate, 0) || math.IsInf(x, 0) || x == 0 {
		return estimate
	}
	var result apd.Decimal
	if _, err := f(apd.BaseContext.WithPrecision(24), &result, exactly(x)); err != nil {
		return estimate
	}
	nearest, _ := result.Float64() // out of range gives infinity, which is right
	return nearest
}

// exactly keeps more digits than the shortest text of a finite double would.
func exactly(f float64) *apd.Decimal {
	d, _, _ := apd.NewFromString(strconv.FormatFloat(f, 'g', 40, 64))
	return d
}
