package xmlpack

import (
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
)

// NoCount is the Count option that turns inferCount off.
const NoCount = "none"

// inferCount finds the count where the options name none. A trailer's count
// reaches each document as a property, and copied into another envelope it
// would be wrong. A lossless assembler must copy it all the same, and counts
// only where documents bring no value.
func (a *Assembler) inferCount(f *field) {
	if a.options.Count != "" || f.override != nil || !a.countsDocuments(f.property) {
		return
	}
	if a.options.Lossless {
		f.countsIfEmpty = true
	} else {
		f.override = &override{isCount: true}
	}
}

// countsDocuments picks the names that can hardly mean anything else, unless
// some document supplies the property itself.
func (a *Assembler) countsDocuments(property message.Name) bool {
	return slices.Contains([]string{"count", "documentcount", "messagecount", "recordcount"}, strings.ToLower(property.Local())) &&
		!slices.ContainsFunc(a.catalog.Types(), func(t *catalog.Type) bool {
			return t.Body == nil && slices.ContainsFunc(t.Promotions, func(p catalog.Promotion) bool { return p.Name == property })
		})
}

// looksLikeCount reports whether a property may be a count of documents. It is
// a guess, fit only for a warning.
func looksLikeCount(property message.Name) bool {
	return strings.HasSuffix(property.Local(), "Count") || strings.EqualFold(property.Local(), "count")
}

// Miscounts names the fields of the outermost envelope that look like counts of
// its documents but hold another number. Call it before Close.
func (b *Batch) Miscounts() (names []string) {
	if b.assembler.options.Count != "" {
		return nil
	}
	for _, outermost := range b.open[:min(1, len(b.open))] {
		for i, f := range outermost.form.fields {
			if text := outermost.values[i].text; f.decisive && looksLikeCount(f.property) && text != "" && text != strconv.Itoa(b.count) {
				names = append(names, f.property.Label())
			}
		}
	}
	return names
}
