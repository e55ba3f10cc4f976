package console

import (
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// excerptColumn gives the place of the fault in the faulty line as it is shown, or 0.
func excerptColumn(f *message.Failure, lines []ops.Line) int {
	i := slices.IndexFunc(lines, func(l ops.Line) bool { return l.Faulty })
	switch {
	case i < 0 || f == nil:
		return 0
	case lines[i].CutStart:
		return shownWidth/2 + 1 // an excerpt is centred on the fault
	}
	return placeFault(f, lines[i].Text).Column
}

// place is a position in a body, from 1. Any part is 0 if it is not known.
type place struct{ Line, Column, Length int }

// placeFault locates a failure in a body, given the body's start.
func placeFault(f *message.Failure, start string) place {
	if line, column := f.InBody(); f.BodyLine != 1 || column > 0 {
		return place{line, column, f.Length}
	}
	// A document's first line has lost what stood before it in the envelope,
	// so the column is of no use. The end of the path is.
	path, _, _ := strings.Cut(f.Path, "/@")
	found, longest, steps := place{Line: 1}, -1, strings.Count(path, "/")
	s := xmlscan.New(strings.NewReader(start), xmlscan.Options{})
	defer s.Close()
	for kind := s.Next(); kind != xmlscan.Done; kind = s.Next() {
		if kind != xmlscan.Start || s.Depth() > steps {
			continue
		}
		at := s.Where()
		root, _, _ := strings.Cut(at.Path[1:], "/")
		below := at.Path[1+len(root):]
		above, matches := strings.CutSuffix(path, below)
		if step := above[strings.LastIndexByte(above, '/')+1:]; matches && len(below) > longest && strings.HasPrefix(step+"[", root+"[") {
			found, longest = place{Line: at.Line, Column: at.Column}, len(below)
		}
	}
	return found
}
