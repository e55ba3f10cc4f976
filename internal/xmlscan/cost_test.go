package xmlscan

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestBothSidesOfTheNamespaceLimit(t *testing.T) {
	longest := strings.Repeat("u", MaxNamespaceSize)
	for input, refused := range map[string]bool{
		`<a xmlns="` + longest + `"/>`:                                    false,
		`<a xmlns="` + longest + `u"/>`:                                   true,
		`<a xmlns:p="` + longest + `u"/>`:                                 true,
		`<!DOCTYPE a [<!ENTITY e "` + longest + `">]><a xmlns="&e;&e;"/>`: true,
	} {
		err := skipAll(strings.NewReader(input), Options{})
		if fault, ok := errors.AsType[*Error](err); refused && (!ok || fault.Fault != OverLimit) || !refused && err != nil {
			t.Errorf("%.30s: got %v", input, err)
		}
	}
}

func TestNamesShareTheirNamespace(t *testing.T) {
	cost := func(namespace string) uint64 {
		input := `<r xmlns:p="` + namespace + `">` + testkit.Numbered("<p:a%d/>", 5000) + "</r>"
		return testkit.Allocated(func() {
			if err := skipAll(strings.NewReader(input), Options{Limits: Limits{Depth: 2 + len(namespace)}}); err != nil { // new limits, so nothing is remembered
				t.Fatal(err)
			}
		})
	}
	if short, long := cost("u"), cost(strings.Repeat("u", MaxNamespaceSize)); long > 2*short {
		t.Errorf("a long namespace takes %d bytes, and a short one %d", long, short)
	}
}

func TestLongNamesAreForgotten(t *testing.T) {
	const nameSize, names = 1 << 20, 40
	s := New(strings.NewReader("<r>"+testkit.Numbered("<"+strings.Repeat("n", nameSize)+"%d/>", names)+"</r>"), Options{})
	defer s.Close()
	s.Next()
	root := s.cur
	if s.Skip(); s.Err() != nil || len(root.children) > names/2 {
		t.Errorf("%d names are remembered; %v", len(root.children), s.Err())
	}
}

func TestDeepPathsKeepTheirEnds(t *testing.T) {
	for depth, want := range map[int]string{
		2 * shownSteps:   "/r" + strings.Repeat("/a", 2*shownSteps-2) + "/z[2]",
		2*shownSteps + 1: "/r" + strings.Repeat("/a", shownSteps-1) + "/..." + strings.Repeat("/a", shownSteps-1) + "/z[2]",
		DefaultDepth:     "/r" + strings.Repeat("/a", shownSteps-1) + "/..." + strings.Repeat("/a", shownSteps-1) + "/z[2]",
	} {
		err := skipAll(strings.NewReader("<r>"+strings.Repeat("<a>", depth-2)+"<z/><z>&"), Options{})
		if fault, ok := errors.AsType[*Error](err); !ok || fault.Path != want {
			t.Errorf("depth %d: got %v", depth, err)
		}
	}
}

func TestMarksOutliveTheirElements(t *testing.T) {
	s := New(strings.NewReader("<r><a><b/></a>\n<a><b/><b/></a></r>"), Options{})
	defer s.Close()
	var marks []Mark
	for kind := s.Next(); kind != Done; kind = s.Next() {
		if kind == Start && s.Depth() == 3 {
			marks = append(marks, s.Mark())
		}
	}
	var got []Location
	for _, mark := range marks {
		got = append(got, mark.Location())
	}
	if want := "[{1 7 /r/a/b[1]} {2 4 /r/a[2]/b[1]} {2 8 /r/a[2]/b[2]}]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
