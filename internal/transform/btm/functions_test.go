package btm_test

import (
	"errors"
	"testing"

	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/transform/btm"
)

// TestFunctoids runs each by its number. The expected values follow from Microsoft's reference and from .NET's arithmetic.
func TestFunctoids(t *testing.T) {
	for functoid, want := range map[string]string{
		"101('abcb' 'b')": "2", "101('abc' 'x')": "0", "101('abc' '')": "0", "101('äb' 'b')": "2",
		"102('abc' '2.9')": "ab", "102('abc' '9')": "abc", "102('abc' '0')": "", "102('abc' 'x')": "", "102('abc' '1e10')": "",
		"104('abc' '2')": "bc", "104('abc' '9')": "abc", "104('abc' '-1')": "",
		"103('ÀB')": "àb", "110('àb')": "ÀB", "105('a😀')": "3", "105('')": "0",
		"106('abcde' '2' '4')": "bcd", "106('abc' '2' '9')": "bc", "106('abc' '0' '2')": "", "106('abc' '4' '5')": "", "106('abc' '3' '2')": "",
		"107('a' ' ' 'b')": "a b", "108(' a ')": "a ", "109(' a ')": " a",

		"111('-1.50')": "1.5", "111('x')": "",
		"112('2.7')": "2", "112('-2.1')": "-3", "112('3e9')": "",
		"113('2' '10' '-3')": "10", "114('2' '10' '-3')": "-3", "113('2' '')": "",
		"115('7' '3')": "1", "115('-7' '3')": "-1", "115('7' '0')": "",
		"116('2.5')": "2", "116('3.5')": "4", "116('1.256' '2')": "1.26", "116('1' '-1')": "", "116('-0.2')": "0",
		"117('2')": "1.4142135623731", "117('-1')": "",
		"118('0.1' '0.2')": "0.3", "118(' 1,000 ' '1e2' '1')": "1101", "118('1' 'x')": "", "118('999999999999999' '1')": "1E+15",
		"119('10' '3' '2')": "5", "120('0.001' '0.01')": "1E-05", "121('1' '3')": "0.333333333333333", "121('1' '0')": "",

		"122('2024-02-28' '2.9')": "2024-03-01", "122('2024-03-01T23:59:59' '-1')": "2024-02-29", "122('2023-02-29' '1')": "", "122('2024-01-01' 'x')": "",
		"123()": "2026-03-01", "124()": "09:05:07", "125()": "2026-03-01T09:05:07",

		"126('Ab')": "65", "126('')": "", "127('65')": "A", "127('128')": "",
		"128('255.9')": "FF", "128('-1')": "FFFFFFFF", "129('8')": "10", "129('x')": "",

		"130('1')": "0.785398163397448", "131('0')": "1", "132('1')": "0.841470984807897", "133('1')": "1.5574077246549",
		"134('1')": "2.71828182845905", "135('10')": "2.30258509299405", "135('0')": "",
		"136('3')": "1000", "137('1000')": "3", "138('2' '10')": "1024", "138('-8' '0.5')": "", "139('81' '3')": "4", "139('2' '1')": "",
	} {
		if got, err := run(sketch{links: "X <- " + functoid}.save(t), "", transform.Options{}); got != "<X>"+want+"</>" || err != nil {
			t.Errorf("%s gave %s, %v; want %q", functoid, got, err, want)
		}
	}
}

func TestLogicalFunctoids(t *testing.T) {
	for want, functoids := range map[string][]string{
		"true": {
			"311('10' '9')", "311('a' 'B')", "312('1.0' '01')", "313('10' '9a')", "314('a' 'a')", "315('01' ' 1.0')", "316('a' 'A')", "316('NaN' 'NaN')",
			"317(' ')", "318('2024-02-29')", "318('3/31/2024 1:00 PM')", "319('1,000.5')",
			"320('0' ' TRUE ')", "321('true' '0.5')", "705('-1')", "705('yes')", "701(A)",
		},
		"false": {
			"311('9' '10')", "312('A' 'a')", "313('2' '2')", "314('3' '2')", "315('a' 'a ')", "316('1' '1e0')",
			"317('')", "318('2023-02-29')", "318('')", "319('')", "319('0x1')",
			"320('0' 'false')", "321('true' '-1')", "705('1')", "701(B)", "706(A)",
		},
	} {
		for _, functoid := range functoids {
			if got, err := run(sketch{links: "X <- 107(" + functoid + ")"}.save(t), "<A/>", transform.Options{}); got != "<X>"+want+"</>" || err != nil {
				t.Errorf("%s gave %s, %v; want %s", functoid, got, err, want)
			}
		}
	}
}

func TestAddDaysReadsTheCulture(t *testing.T) {
	for culture, want := range map[string]string{"": "<X>2024-02-04</>", "en-GB": "<X>2024-03-03</>"} {
		if got, err := run(sketch{links: "X <- 122('02/03/2024' '1')"}.save(t), "", transform.Options{Culture: culture}); got != want || err != nil {
			t.Errorf("%q gave %s, %v; want %s", culture, got, err, want)
		}
	}
}

func TestBindKnowsNamesAndCounts(t *testing.T) {
	for name, arguments := range map[string]int{"StringLeft": 1, "MathDivide": 3, "stringleft": 2} {
		if _, err := btm.Bind(name, arguments, ""); !errors.Is(err, btm.ErrNoFunction) {
			t.Errorf("%s with %d: %v", name, arguments, err)
		}
	}
}
