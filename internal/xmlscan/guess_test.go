package xmlscan

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// A guess is compared by words and recalled by a few of its bytes, so each
// length is tried with a name that differs in each one place.
func TestNamesThatDifferInOneByteAreToldApart(t *testing.T) {
	for size := 1; size <= 2*literalSize+2; size++ {
		name := strings.Repeat("n", size)
		others := []string{name + "n", name + "\xFF", "\xFF" + name[1:]}
		for at := range size {
			others = append(others, name[:at]+"m"+name[at+1:])
		}
		for _, other := range others {
			fill := strings.NewReplacer("A", name, "B", other).Replace
			for _, c := range []struct {
				input      string
				wellFormed bool
			}{
				{`<r><A>1</A><A>2</A><B>3</B><A/><B/><B x=""/><A x=""/></r>`, true},
				{`<r><e A="1"/><e A='2'/><e B="3"/><e B='4' A="5"/><e A="6" B='>'/><e><A/></e></r>`, true},
				{`<r><A></A><A></B></r>`, false},
				{`<r><e A="1" B="2"/><e A="1" A="2"/></r>`, false},
				{`<r><e A="1"/><e A='1"/></r>`, false},
			} {
				input := fill(c.input)
				want := c.wellFormed && !strings.Contains(other, "\xFF")
				got, err := tokens(strings.NewReader(input), Options{readSize: blockSize}, false)
				if (err == nil) != want {
					t.Fatalf("%q: %v", input, err)
				}
				if !want {
					continue
				}
				if theirs, _ := encodingXMLTokens([]byte(input)); got != theirs {
					t.Fatalf("%q:\nwe give      %q\nencoding/xml %q", input, got, theirs)
				}
			}
		}
	}
}

// checkSkipTo requires SkipTo to find the same tags, in the same places, as a search with Next.
func checkSkipTo(t *testing.T, input []byte) {
	wanted := []Name{NewName("", "d"), NewName("", "b"), NewName("", "e"), NewName("v", "b")}
	visit := func(next func(*Scanner) Kind) string {
		s := New(bytes.NewReader(input), Options{readSize: 2 * blockSize})
		defer s.Close()
		var out strings.Builder
		for kind := s.Next(); kind != Done; {
			if fmt.Fprint(&out, kind, s.Name()); kind == Start {
				fmt.Fprint(&out, s.Where(), len(s.Attrs()), s.SelfClosed())
			}
			if kind == End && s.Depth() == 1 {
				kind = s.Next()
			} else {
				kind = next(s)
			}
		}
		return fmt.Sprint(&out, s.Err())
	}
	got := visit(func(s *Scanner) Kind { return s.SkipTo(wanted) })
	want := visit(func(s *Scanner) Kind {
		for depth := 0; ; {
			switch kind := s.Next(); {
			case kind == Done, depth == 0 && (kind == End || slices.Contains(wanted, s.Name())):
				return kind
			case kind == Start:
				depth++
			default:
				depth--
			}
		}
	})
	if got != want {
		t.Fatalf("%q:\nSkipTo: %s\nNext:   %s", input, got, want)
	}
}
