package xmlpack

import (
	"strconv"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
)

// inferCount finds the count where the options name none. A trailer's count
// reaches each document as a property, and copied into another envelope it
// would be wrong. A lossless assembler must copy it all the same, and counts
// only where documents bring no value.
func (a *Assembler) inferCount(f *field) {
	if a.options.Count != "" || f.override != nil || !xmldoc.CountsDocuments(a.catalog, f.property, func(t *catalog.Type) bool { return t.Body != nil }) {
		return
	}
	if a.options.Lossless {
		f.countsIfEmpty = true
	} else {
		f.override = &xmldoc.Override{IsCount: true}
	}
}

// Miscounts names the fields of the outermost envelope that look like counts of
// its documents but hold another number. Call it before Close.
func (b *Batch) Miscounts() (names []string) {
	if b.assembler.options.Count != "" {
		return nil
	}
	for _, outermost := range b.open[:min(1, len(b.open))] {
		for i, f := range outermost.form.fields {
			if text := outermost.values[i].text; f.decisive && xmldoc.LooksLikeCount(f.property) && text != "" && text != strconv.Itoa(b.count) {
				names = append(names, f.property.Label())
			}
		}
	}
	return names
}
