package dotnet

import (
	"strconv"
	"testing"
)

func TestCompareOrdersAsWindowsDoes(t *testing.T) {
	ordered := []string{"", " ", "!", "_", "+", "1", "10", "2", "-5", "a", "A", "á", "ä", "ab", "a-b", "Äb", "æ", "coop", "co-op", "ø", "z", "я"}
	for i, a := range ordered {
		for _, b := range ordered[i+1:] {
			forward, err := Compare(a, b, false, EnUS)
			backward, _ := Compare(b, a, false, EnUS)
			if forward != -1 || backward != 1 || err != nil {
				t.Errorf("%q and %q: got %d, %d, %v", a, b, forward, backward, err)
			}
		}
	}
}

func TestCompareIgnoringCase(t *testing.T) {
	for _, c := range [][3]string{{"Éa", "éA", "0"}, {"ЯБ", "яб", "0"}, {"STRASSE", "straße", "0"}, {"a€", "b", "-1"},
		{"a\u200B", "a", "unsupported"}, {"a-bc", "ab-c", "unsupported"}, {"я", "б", "unsupported"}} {
		order, err := Compare(c[0], c[1], true, EnUS)
		if got := outcome(strconv.Itoa(order), err); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestIndexOf(t *testing.T) {
	for _, c := range [][3]string{{"😀 straße", "e", "8"}, {"abc", "", "0"}, {"é", "e", "-1"},
		{"straße", "ss", "unsupported"}, {"a\u00ADb", "ab", "unsupported"}, {"e\u0301", "é", "unsupported"}} {
		at, err := IndexOf(c[0], c[1])
		if got := outcome(strconv.Itoa(at), err); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestTextIsCountedInUnits(t *testing.T) {
	const text = "é😀한"
	if got := Length(text); got != 4 {
		t.Errorf("Length: got %d", got)
	}
	for _, c := range []struct {
		start, count int
		want         string
	}{{1, 2, "😀"}, {3, 9, "한"}, {0, 2, "ArgumentException"}, {2, 2, "ArgumentException"}} {
		if got := outcome(Substring(text, c.start, c.count)); got != c.want {
			t.Errorf("Substring %v: got %q", c, got)
		}
	}
	if CompareOrdinal("😀", "\uFFFD") != -1 || ToUpper(text) != "É😀한" {
		t.Error("a surrogate pair sorts before U+FFFD, and has no case")
	}
}
