package flat

import (
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
)

// Audit compiles every flat-file schema, and lists what keeps one from being used.
func Audit(cat *catalog.Catalog) (problems []catalog.Problem) {
	for _, t := range cat.Types() {
		// A schema that is broken as XSD has been reported already.
		if _, broken := t.Schema(); broken != nil || !t.IsFlat() {
			continue
		}
		l, found := compileAll(t, nil)
		if len(found) == 0 && l.unreadable != nil {
			found = append(found, *l.unreadable)
		}
		for _, p := range found {
			if !slices.Contains(problems, p) {
				problems = append(problems, p)
			}
		}
	}
	return problems
}
