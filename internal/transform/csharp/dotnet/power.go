package dotnet

import (
	"math"
	"math/big"
)

// Pow is Math.Pow. For a whole exponent it gives the nearest double, as Windows does; math.Pow can be several units
// of the last place away, which shows in 15 digits.
func Pow(x, y float64) float64 {
	estimate := math.Pow(x, y)
	switch {
	case math.IsNaN(x) || math.IsNaN(y) || x == -1 && math.IsInf(y, 0):
		return math.NaN()
	case y != math.Trunc(y) || math.Abs(y) > 1<<20 || estimate == 0 || math.IsInf(estimate, 0) || math.IsInf(x, 0):
		return estimate
	}
	result, square := big.NewFloat(1).SetPrec(128), big.NewFloat(x).SetPrec(128)
	for n := int(math.Abs(y)); n > 0; n >>= 1 {
		if n&1 == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	if y < 0 {
		result.Quo(big.NewFloat(1), result)
	}
	nearest, _ := result.Float64()
	return nearest
}

// Log10 is Math.Log10, which unlike math.Log10 is exact for powers of ten.
func Log10(x float64) float64 {
	log := math.Log10(x)
	if whole := math.Round(log); math.Abs(whole) < 23 && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}
