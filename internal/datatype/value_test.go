package datatype

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// lexical gives valid and invalid texts, separated by bars.
var lexical = []struct {
	t              Type
	valid, invalid string
}{
	{Boolean, "true|false|1|0| true\n", "|True|yes|01|t rue"},
	{Decimal, "0|-0|+1.|.5|-.0|00012.3400| 1 |123456789012345678901234567890.1", "|.|+|-.|1e3|1,5|1 2|1.2.3|--1|١|\u00a01"},
	{Integer, "0|+5|-005|123456789012345678901234567890", "|1.|1.0|+-1"},
	{Long, "9223372036854775807|-9223372036854775808|000000000000000000000001", "9223372036854775808|-9223372036854775809"},
	{Int, "2147483647|-2147483648", "2147483648|-2147483649|10000000000"},
	{Short, "32767|-32768", "32768|-32769"},
	{Byte, "127|-128", "128|-129"},
	{UnsignedLong, "18446744073709551615|-0|+1", "18446744073709551616|-1"},
	{UnsignedInt, "4294967295", "4294967296|-1"},
	{UnsignedShort, "65535", "65536|-1"},
	{UnsignedByte, "255|0", "256|-1"},
	{PositiveInteger, "1|+01", "0|-0|-1"},
	{NegativeInteger, "-1", "0|-0|1"},
	{NonPositiveInteger, "0|+0|-1", "1"},
	{NonNegativeInteger, "0|-0|1", "-1"},
	{Double, "1|-1.5E-3|.5e+2|5.|INF|-INF|NaN|-0", "|+INF|inf|Infinity|-NaN|1e|e3|.e1|1e1.5|0x10|1_0|1f"},
	{Duration, "P1Y|-P1M|P0D|PT1H|PT1M|P1Y2M3DT4H5M6.70S|PT.5S|P99999999Y", "|P|PT|P1YT|P1|P1S|PT1D|P1M1Y|P-1Y|+P1Y|P1.5Y|PT1.5H|PT1.S|PTS|P1YT1HT1S|PY|P1W|P99999999999999999999Y"},
	{DateTime, "2024-02-29T23:59:59|2000-02-29T24:00:00.0Z|-0001-01-01T00:00:00.123456789012+14:00|12345-01-01T00:00:00-00:00",
		"|2023-02-29T00:00:00|1900-02-29T00:00:00|2024-04-31T00:00:00|0000-01-01T00:00:00|02024-01-01T00:00:00|+2024-01-01T00:00:00|" +
			"2024-01-01|2024-01-01 00:00:00|2024-01-01T00:00|2024-01-01T24:00:01|2024-01-01T24:00:00.1|2024-01-01T00:00:60|" +
			"2024-01-01T00:00:00.|2024-01-01T00:00:00+14:01|2024-01-01T00:00:00+0100|2024-01-01T00:00:00z|2024-01-01T00:00:00Z1"},
	{Date, "2024-12-31|2024-12-31Z|2024-12-31-05:00", "24-12-31|2024-13-01|2024-00-01|2024-1-1|2024-12-31T00:00:00|31/12/2024"},
	{Time, "00:00:00|24:00:00|13:20:00.5+01:00", "1:00:00|25:00:00|12:60:00|12:00"},
	{GYearMonth, "2024-12|2024-12-05:00", "2024|2024-13|2024-12-05"},
	{GYear, "2024|-0044|2024-05:00", "24|0000|2024-05"},
	{GMonthDay, "--02-29|--12-31Z", "--02-30|--04-31|-02-01|02-01"},
	{GDay, "---31|---01+01:00", "---32|---00|--01"},
	{GMonth, "--12|--05-05:00", "--13|--05--|05"},
	{HexBinary, "|0fB7", "0|0g|0f b7"},
	{Base64Binary, "|QQ==|QUI=|QUJD|QU\nJD Q Q = =", "Q|QQ|QQ=|QR==|QUJ=|====|Q===|QQ==QQ==|QU-D"},
	{AnyURI, "|http://a/b c?d#e|../a:b|urn:x:%2F|C:\\dir|#a|中文", ":a|1a:b|%|%2g|a#b#c"},
	{QName, "a|a:b|é:中", "|:a|a:|a:b:c|1a|a:1"},
	{Name, "a|:a|_1.-:|a·", "|1|-a|·a|a b|a×"},
	{NCName, "a1", "a:b"},
	{NMToken, "1|-:|·", "|a b|a,b"},
	{NMTokens, "1| a\tb  c ", "| |a ,"},
	{IDRefs, "a b", "a 1"},
	{Language, "en|en-GB|x-a1b2c3d4", "|en-|-en|e1|abcdefghi|en_GB"},
}

func TestLexicalSpaces(t *testing.T) {
	for _, c := range lexical {
		for want, texts := range map[bool]string{true: c.valid, false: c.invalid} {
			for text := range strings.SplitSeq(texts, "|") {
				_, parsed := c.t.Parse([]byte(text))
				if valid := c.t.Valid([]byte(text)); valid != want || parsed != want {
					t.Errorf("%v %q: Valid %v, Parse %v, want %v", c.t, text, valid, parsed, want)
				}
			}
		}
	}
}

func TestParsingDoesNotAllocate(t *testing.T) {
	for _, c := range lexical {
		for text := range bytes.SplitSeq([]byte(c.valid+"|"+c.invalid), []byte("|")) {
			if n := testing.AllocsPerRun(5, func() { c.t.Parse(text) }); n != 0 {
				t.Errorf("%v %q: %v allocations", c.t, text, n)
			}
		}
	}
}

func mustParse(t rapid.TB, typ Type, text string) Value {
	t.Helper()
	v, ok := typ.ParseString(text)
	if !ok {
		t.Fatalf("%q is not a valid %v", text, typ)
	}
	return v
}

func checkOrder(t rapid.TB, typ Type, a, b string, want Order) {
	t.Helper()
	v, w := mustParse(t, typ, a), mustParse(t, typ, b)
	reverse := -want
	if want == Incomparable {
		reverse = want
	}
	if v.Compare(w) != want || w.Compare(v) != reverse {
		t.Errorf("%v %s against %s: %d and reversed %d, want %d", typ, a, b, v.Compare(w), w.Compare(v), want)
	}
	if same := bytes.Equal(v.AppendKey(nil), w.AppendKey(nil)); same != (want == Equal) {
		t.Errorf("%v %s against %s: same key is %v", typ, a, b, same)
	}
}

func TestOrder(t *testing.T) {
	orders := map[string]Order{"<": Less, "=": Equal, ">": Greater, "<>": Incomparable}
	for typ, comparisons := range map[Type]string{
		Decimal:      "-0 = +0.0, 10 > 9.99, -10 < -9.99, .5 > .49, -1 < 0, 9007199254740993 > 9007199254740992",
		Float:        "16777217 = 16777216, 1e39 = INF, -0 = 0",
		Double:       "16777217 > 16777216, NaN = NaN, NaN <> INF, -INF < -1e308, 1e2 = 100",
		Boolean:      "1 = true, 0 <> true",
		String:       "a = a, a <> A",
		HexBinary:    "0a = 0A, 0a <> 0b",
		Base64Binary: "QQ== = Q\tQ==, QQ== <> qQ==",
		Duration: "P1Y = P12M, P1D = PT24H, P1Y > P364D, P1Y <> P365D, P1Y <> P366D, P1Y < P367D, P1M > P27D, P1M <> P28D, " +
			"P1M <> P31D, P1M < P32D, P5M > P149D, P5M <> P153D, P5M < P154D, -P0D = PT0S, -P1M < -P27D, -PT0.1S < PT0S, " +
			"-PT1.2S < -PT1.1S, P400Y = P146097D",
		DateTime: "2000-01-15T12:00:00 < 2000-01-16T12:00:00Z, 2000-01-01T12:00:00 <> 1999-12-31T23:00:00Z, " +
			"2000-01-16T00:00:00 <> 2000-01-16T14:00:00Z, 2000-01-16T00:00:00 < 2000-01-16T14:00:00.1Z, " +
			"2000-01-01T00:00:00 <> 2000-01-01T00:00:00Z, 1999-12-31T24:00:00 = 2000-01-01T00:00:00, " +
			"2000-01-01T02:00:00.50+02:00 = 2000-01-01T00:00:00.5Z, -0001-12-31T24:00:00 = 0001-01-01T00:00:00",
		Time:  "24:00:00 = 00:00:00, 13:00:00+01:00 = 12:00:00Z, 00:00:00.1 > 00:00:00.09",
		Date:  "2000-01-02+12:00 = 2000-01-01-12:00, -9999999999-01-01 < 9999999999-12-31",
		GYear: "-0002 < -0001, 10000 > 9999",
	} {
		for comparison := range strings.SplitSeq(comparisons, ", ") {
			parts := strings.Split(comparison, " ")
			checkOrder(t, typ, parts[0], parts[2], orders[parts[1]])
		}
	}
	if !mustParse(t, Int, "1").Equal(mustParse(t, Decimal, "1.0")) || mustParse(t, Float, "1").Equal(mustParse(t, Double, "1")) {
		t.Error("values must be equal within a primitive type, and only there")
	}
	if QName.Qualified("urn:a", []byte("n")).Equal(QName.Qualified("urn:b", []byte("n"))) {
		t.Error("names in different namespaces are equal")
	}
}

func TestDecimalsAgreeWithBigRationals(t *testing.T) {
	decimal := rapid.StringMatching(`[+-]?[019]{1,25}(\.[019]{1,4})?`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := decimal.Draw(t, "a"), decimal.Draw(t, "b")
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		checkOrder(t, Decimal, a, b, Order(x.Cmp(y)))
	})
}

func TestInstantsAgreeWithPackageTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := rapid.Int64Range(-62e9, 253e9).Draw(t, "seconds")
		zone := time.FixedZone("", 60*rapid.IntRange(-840, 840).Draw(t, "zone"))
		text := time.Unix(seconds, 0).In(zone).Format(time.RFC3339)
		if got := mustParse(t, DateTime, text).number; got != seconds {
			t.Errorf("%s is second %d, want %d", text, got, seconds)
		}
	})
}

func TestInGivesAZoneOnlyWhereNoneIsWritten(t *testing.T) {
	want := mustParse(t, DateTime, "2024-06-01T04:00:00Z")
	for _, text := range []string{"2024-06-01T12:00:00", "2024-06-01T05:00:00+01:00"} {
		if !mustParse(t, DateTime, text).In(time.FixedZone("", 8*hour)).Equal(want) {
			t.Errorf("%s is not 04:00 UTC", text)
		}
	}
}

func TestMeasures(t *testing.T) {
	for text, want := range map[string][2]int{"0": {1, 0}, "-0012.340": {4, 2}, "0.001": {3, 3}, "1000": {4, 0}} {
		v := mustParse(t, Decimal, text)
		if got := [2]int{v.TotalDigits(), v.FractionDigits()}; got != want {
			t.Errorf("%s has digits %v, want %v", text, got, want)
		}
	}
	for typ, text := range map[Type]string{String: "中😀", HexBinary: "0a0b", Base64Binary: "QU I=", NMTokens: "ab cd"} {
		if got, ok := mustParse(t, typ, text).Length(); got != 2 || !ok {
			t.Errorf("%v %q has length %d, want 2", typ, text, got)
		}
	}
}

func TestCloneOutlivesItsText(t *testing.T) {
	text := []byte("12.5")
	v, _ := Decimal.Parse(text)
	v = v.Clone()
	copy(text, "99.9")
	if !v.Equal(mustParse(t, Decimal, "12.5")) {
		t.Error("the clone changed with the text")
	}
}

func TestNormalize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[ab \t\r\n]{0,12}`).Draw(t, "text")
		var scratch []byte
		for w, want := range []string{
			Preserve: text,
			Replace:  strings.NewReplacer("\t", " ", "\r", " ", "\n", " ").Replace(text),
			Collapse: strings.Join(strings.Fields(text), " "),
		} {
			if got := string(WhiteSpace(w).Normalize([]byte(text), &scratch)); got != want {
				t.Errorf("treatment %d gives %q, want %q", w, got, want)
			}
		}
	})
}

func TestHierarchy(t *testing.T) {
	for typ := range Count {
		root := typ
		for root.Base() != AnySimpleType {
			root = root.Base()
		}
		if root != typ.Primitive() {
			t.Errorf("%v descends from %v, but its primitive is %v", typ, root, typ.Primitive())
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range lexical {
		f.Add(strings.Split(c.valid, "|")[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		var scratch []byte
		for typ := range Count {
			v, ok := typ.ParseString(text)
			normal := typ.WhiteSpace().Normalize([]byte(text), &scratch)
			if slices.Contains([]bool{typ.ValidString(text), typ.Valid(normal)}, !ok) || ok && !v.Equal(v.Clone()) {
				t.Errorf("%v disagrees with itself about %q", typ, text)
			}
		}
	})
}

func BenchmarkValid(b *testing.B) {
	for typ, text := range map[Type]string{
		Int: "123456", Decimal: "1234.50", Double: "1234.5e3", Boolean: "false", Date: "2024-12-31",
		DateTime: "2024-12-31T23:59:00Z", NCName: "order-123456", AnyURI: "http://example.org/a/b",
	} {
		b.Run(fmt.Sprint(typ), func(b *testing.B) {
			text := []byte(text)
			for b.Loop() {
				typ.Valid(text)
			}
		})
	}
}
