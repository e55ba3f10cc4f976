package csharp

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"testing"
)

func mustMethod(t testing.TB, text string, argCount int) (*Script, *Method) {
	t.Helper()
	script, err := compileText(text)
	if err != nil {
		t.Fatal(err)
	}
	method, err := script.Method("F", argCount)
	if err != nil {
		t.Fatal(err)
	}
	return script, method
}

func text(s string) Value { return Value{Kind: String, String: s} }

func numeric(f float64) Value { return Value{Kind: Number, Number: f} }

func TestArgumentsAndResults(t *testing.T) {
	for _, c := range []struct {
		method    string
		arg, want Value
		failure   string
	}{
		{"int F(int n) { return n; }", numeric(2.5), numeric(2), ""},
		{"long F(long n) { return n; }", numeric(-3.5), numeric(-4), ""},
		{"int F(int n) { return n; }", numeric(math.NaN()), Value{}, "empty or not a number"},
		{"int F(int n) { return n; }", numeric(3e9), Value{}, "OverflowException"},
		{"string F(decimal d) { return d.ToString(); }", numeric(1.10), text("1.1"), ""},
		{"decimal F(float f) { return (decimal)f; }", numeric(0.1), numeric(0.1), ""},
		{"bool F(bool b) { return !b; }", Value{Kind: Boolean}, Value{Kind: Boolean, Boolean: true}, ""},
		{"void F(string s) { }", text(""), Value{}, ""},
		{"object F(string s) { return s.Length; }", text("😀"), numeric(2), ""},
		{"string F(string s) { return s; }", text("한😀"), text("한😀"), ""},
		{"string F(string s) { return s.Substring(1); }", text("😀"), Value{}, "middle of a character"},
		{"string F(string s) { return null; }", text(""), Value{}, "returned null"},
		{"DateTime F(DateTime d) { return d.AddDays(1); }", text("2024-02-28"), text("2024-02-29T00:00:00"), ""},
		{"DateTime F(DateTime d) { return d; }", text("2024-02-28T10:00:00.50Z"), text("2024-02-28T10:00:00.5Z"), ""},
		{"DateTime F(DateTime d) { return d; }", text("2024-02-28T10:00:00+01:00"), text("2024-02-28T04:00:00-05:00"), ""},
		{"DateTime F(DateTime d) { return d; }", text("2/28/2024"), Value{}, "no xs:date"},
		{`string F(string f) { return DateTime.Now.ToString(f) + DateTime.UtcNow.ToString(f) + DateTime.Today.Hour; }`, text("d HH K,"), text("4 22 -04:00,5 02 Z,0"), ""},
		{"string F(string f) { return Guid.NewGuid().ToString(f); }", text("N"), text("ab000000000000000000000000000001"), ""},
	} {
		script, method := mustMethod(t, "public "+c.method, 1)
		got, err := script.NewRun(testEnv(t)).Call(method, []Value{c.arg})
		if method.Params[0] != c.arg.Kind || got != c.want || (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s with %v: got %v, %v; want %v, %q", c.method, c.arg, got, err, c.want, c.failure)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for source, want := range map[string]string{
		"public string Test() {\n/*\n*/ return @\"\n\" + Other();\n}\nstring Other() {\nreturn Nope;\n}":      "refused: map.xslt:16: C#: there is no variable or field Nope",
		"public string Test() {\nint n = One();\nreturn \"\" + One() / (n - 1);\n}\nint One() {\nreturn 1; }": "fails: map.xslt:12: C#: DivideByZeroException",
		"int n =\n1;\nint m = int.Parse(\"x\");\npublic string Test() { return \"\"; }":                       "fails: map.xslt:12: C#: FormatException",
		"\nclass Helper { }":                                                "refused: map.xslt:11: C#: the keyword class is not supported",
		"\nint Count { get; set; }":                                         "refused: map.xslt:11: C#: the property Count",
		"#region a\n#if DEBUG\n":                                            "refused: map.xslt:11: C#: preprocessor",
		"\nSystem.Xml.XmlDocument d;":                                       "refused: map.xslt:11: C#: the type System.Xml.XmlDocument",
		"string Test() { return \"\"; }":                                    "refused: map.xslt:10: C#: XSLT calls the method Test, so it must be public",
		"public char Test() { return 'a'; }":                                "refused: map.xslt:10: C#: Test returns char",
		"public string Test() {\n":                                          "refused: map.xslt:10: C#: the method Test lacks its closing }",
		"public int Test() { return 1" + strings.Repeat("+1", 5000) + "; }": "refused: map.xslt:10: C#: the code is nested",
		"public int Test() { return " + strings.Repeat("(", 5000) + "; }":   "refused: map.xslt:10: C#: the code is nested",
	} {
		if got := outcomeOf(source, testEnv(t)); !strings.HasPrefix(got, want) {
			t.Errorf("%.80q\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestBlocksMakeOneClass(t *testing.T) {
	script, err := Compile([]Block{
		{Language: "C#", File: "a", Text: "public string F(string s)"},
		{Language: "csharp", File: "b", Text: "public string F(string s) { return s + price; } public int G(int a) { return 1; }"},
		{Language: "C#", File: "c", Line: 7, Text: `double price = 1.5; public string F(string t) { return "second"; }
			public int G(string a) { return 2; } public object H() { return CultureInfo.InvariantCulture; }`},
	}, "de-DE")
	if err != nil {
		t.Fatal(err)
	}
	method, err := script.Method("F", 1)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := script.NewRun(Env{}).Call(method, []Value{text("€")}); got != text("€1,5") {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := script.Method("F", 2); !errors.Is(err, ErrNoMethod) {
		t.Errorf("F with two arguments: %v", err)
	}
	if _, err := script.Method("G", 1); err == nil || !strings.HasPrefix(err.Error(), "c:8: C#: XSLT cannot choose") {
		t.Errorf("G: %v", err)
	}
	if _, err := script.Method("H", 0); err == nil || !strings.Contains(err.Error(), "write System.Globalization.CultureInfo") {
		t.Errorf("H: %v", err)
	}
}

func TestOtherLanguagesAndCultures(t *testing.T) {
	for language, want := range map[string]string{"VB": "m:3: VB.NET", "": "m:3: JScript", "javascript": "m:3: JScript"} {
		if _, err := Compile([]Block{{Language: language, File: "m", Line: 3}}, ""); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: %v", language, err)
		}
	}
	if _, err := Compile(nil, "tr-TR"); err == nil || !strings.Contains(err.Error(), "en-GB") {
		t.Errorf("tr-TR: %v", err)
	}
}

func TestEachRunHasItsOwnFields(t *testing.T) {
	script, method := mustMethod(t, `ArrayList seen = new ArrayList(); int total = 100;
		public int F(string s) { seen.Add(Regex.Replace(s, "a", "b")); return total += seen.Count; }`, 1)
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			run := script.NewRun(Env{})
			for _, want := range []float64{101, 103, 106} {
				if got, err := run.Call(method, []Value{text("a")}); got != numeric(want) {
					t.Errorf("got %v, %v; want %v", got, err, want)
				}
			}
		})
	}
	runs.Wait()
}

func TestSpendEndsARun(t *testing.T) {
	script, method := mustMethod(t, "public void F() { while (true) try { } catch { } }", 0)
	_, err := script.NewRun(Env{Spend: func(int) error { return context.Canceled }}).Call(method, nil)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkCall(b *testing.B) {
	for name, source := range map[string]string{
		"text":    `public string F(string s) { return s.Substring(0, 2) + "-" + s.Trim().ToUpper(); }`,
		"loop":    `public int F(string s) { int n = 0; for (int i = 0; i < 100; i++) n += i % 7; return n; }`,
		"decimal": `public string F(string s) { return Math.Round(decimal.Parse(s) * 1.19m / 3, 2).ToString("0.00"); }`,
		"date":    `public string F(string s) { return DateTime.Parse("2024-01-31").AddDays(1).ToString("yyyyMMdd"); }`,
		"regex":   `public string F(string s) { return Regex.Replace(s, "[^0-9]", ""); }`,
		"double": `public string F(string s) { double d = 0; return Read(s, ref d) ? (d * 1.1).ToString(CultureInfo.InvariantCulture) : ""; }
			bool Read(string s, ref double d) { return double.TryParse(s, NumberStyles.Float, CultureInfo.InvariantCulture, out d); }`,
	} {
		script, method := mustMethod(b, source, 1)
		args, run := []Value{text("1234.56")}, script.NewRun(testEnv(b))
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := run.Call(method, args); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkNewRun(b *testing.B) {
	script, method := mustMethod(b, "int n; public int F() { return ++n; }", 0)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := script.NewRun(Env{}).Call(method, nil); err != nil {
			b.Fatal(err)
		}
	}
}
