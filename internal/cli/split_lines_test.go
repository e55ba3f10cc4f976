package cli

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func TestJSONStringsAgreeWithTheLibrary(t *testing.T) {
	characters := rapid.OneOf(rapid.RuneFrom([]rune("a !#[]<&\"\\\u0080\u00A2\u071C\u2028北😀")), rapid.Map(rapid.Int32Range(0, 0x7F), func(c int32) rune { return c }), rapid.Just('x'))
	for seed := range 5000 {
		text := rapid.StringOfN(characters, 0, 40, -1).Example(seed)
		want, err := jsontext.AppendQuote(nil, text)
		if got := appendJSONString(nil, text); err != nil || string(got) != string(want) {
			t.Fatalf("%q: got %s, want %s, %v", text, got, want, err)
		}
	}
}

// Our writer earns its place only while it is twice as fast as the library.
func BenchmarkJSONString(b *testing.B) {
	body := []byte(strings.Repeat(`<Line number="1"><Sku>AB-1234</Sku><Name>Café filter</Name><Quantity>12</Quantity><Price>3.50</Price></Line>`, 10))
	var out []byte
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			out = appendJSONText(out[:0], body)
		}
	})
	b.Run("jsontext", func(b *testing.B) {
		for b.Loop() {
			out, _ = jsontext.AppendQuote(out[:0], body)
		}
	})
}
