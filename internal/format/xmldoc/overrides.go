package xmldoc

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// Override is a pipeline's count, or one entry of its set. It has a property or else a path.
type Override struct {
	Key      string
	Property message.Name
	Path     catalog.Path
	Value    string
	IsCount  bool
	// Placed is for the assembler to set, once it has found a node for it.
	Placed bool
}

// NeedsPlace reports whether it could have no effect but on an envelope, header or trailer, and has no node there.
func (o *Override) NeedsPlace() bool { return !o.Placed && (o.IsCount || o.isMacro() || o.Path != nil) }

// The values of Set that differ from one envelope to the next.
const (
	idMacro   = "%MessageID%"
	TimeMacro = "%datetime%"
)

func (o *Override) isMacro() bool {
	return strings.EqualFold(o.Value, idMacro) || strings.EqualFold(o.Value, TimeMacro)
}

// Expand returns the value. It draws both macros from the ID of the envelope's first document, so
// that a send which is repeated writes the same bytes.
func (o *Override) Expand(first message.Properties) string {
	if !o.isMacro() {
		return o.Value
	}
	p, _ := first.Lookup(message.MessageID.Name)
	id, err := message.ParseID(p.Value)
	if err != nil { // it comes from no store
		id = message.NewID()
	}
	if strings.EqualFold(o.Value, idMacro) {
		return id.String()
	}
	return id.Time().Format(time.RFC3339)
}

// Setting is the key that it stands under.
func (o *Override) Setting() string {
	if o.IsCount {
		return "count"
	}
	return "set"
}

// Overrides reads count and set. Fixed holds the constants that are given by property.
func Overrides(cat *catalog.Catalog, writing stage.Writing) (all []*Override, fixed message.Context, _ error) {
	if writing.Count != "" && writing.Count != NoCount {
		all = append(all, &Override{Key: writing.Count, IsCount: true})
	}
	for _, key := range slices.Sorted(maps.Keys(writing.Set)) {
		all = append(all, &Override{Key: key, Value: writing.Set[key]})
	}
	for _, o := range all {
		if err := o.aim(cat, &fixed); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", o.Setting(), err)
		}
	}
	return all, fixed, nil
}

// aim finds what an override's key names.
func (o *Override) aim(cat *catalog.Catalog, fixed *message.Context) (err error) {
	if failure := CheckCharacters(o.Key, o.Value); failure != nil {
		return failure
	}
	if strings.HasPrefix(o.Key, "/") {
		o.Path, err = catalog.ParsePath(o.Key)
		return err
	}
	d, err := cat.FindProperty(o.Key)
	switch o.Property = d.Name; {
	case err != nil || o.IsCount || o.isMacro():
		return err
	case o.Value != "" && !d.Type.ValidString(o.Value):
		return fmt.Errorf("%s must be %s, and %q is not", o.Key, d.Type.Form(), o.Value)
	}
	*fixed = fixed.Set(d.With(o.Value))
	return nil
}

// NoCount is the Count option that keeps the count from being inferred.
const NoCount = "none"

// CountsDocuments picks the names that can hardly mean anything else, unless
// some document supplies the property itself. The types that surround documents are none.
func CountsDocuments(cat *catalog.Catalog, property message.Name, surrounds func(*catalog.Type) bool) bool {
	return slices.Contains([]string{"count", "documentcount", "messagecount", "recordcount"}, strings.ToLower(property.Local())) &&
		!slices.ContainsFunc(cat.Types(), func(t *catalog.Type) bool {
			return !surrounds(t) && slices.ContainsFunc(t.Promotions, func(p catalog.Promotion) bool { return p.Name == property })
		})
}

// LooksLikeCount reports whether a property may be a count of documents. It is
// a guess, fit only for a warning.
func LooksLikeCount(property message.Name) bool {
	return strings.HasSuffix(property.Local(), "Count") || strings.EqualFold(property.Local(), "count")
}

// CheckCharacters refuses a value that no XML document can hold.
func CheckCharacters(destination, value string) *message.Failure {
	if utf8.ValidString(value) && !strings.ContainsFunc(value, func(r rune) bool { return !xmlscan.IsChar(r) }) {
		return nil
	}
	return message.Failf(message.AssemblyFailed, "the value %s for %s has a character that XML does not allow; remove it", wording.Quote(value), destination)
}

// InNodeType turns a date or a date and time into the part of it that a node
// holds, as BizTalk does. Any other value is left as it is.
func InNodeType(value string, node *xsd.SimpleType) string {
	const dateSize = len("2031-03-09")
	if node == nil || !node.Builtin.Calendar() || node.Builtin.ValidString(value) || len(value) < dateSize || value[4] != '-' {
		return value
	}
	date, clock := value[:dateSize], "00:00:00"+value[dateSize:]
	if datatype.DateTime.ValidString(value) {
		clock = value[dateSize+1:]
	} else if !datatype.Date.ValidString(value) {
		return value
	}
	zone := strings.TrimLeft(clock, "0123456789:.")
	return map[datatype.Type]string{
		datatype.DateTime: date + "T" + clock, datatype.Time: clock, datatype.Date: date + zone,
		datatype.GYear: date[:4] + zone, datatype.GYearMonth: date[:7] + zone,
		datatype.GMonth: "-" + date[4:7] + zone, datatype.GMonthDay: "-" + date[4:] + zone, datatype.GDay: "--" + date[7:] + zone,
	}[node.Builtin]
}
