package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
)

// promotedProperties defines the names under promote that no schema declares,
// as text with no namespace. Filters anywhere in the file may name them.
func (l *loader) promotedProperties() (added []message.Definition) {
	declared := filter.NewScope(l.app.Catalog.Properties(), l.app.Zone)
	for _, name := range l.promotedNames() {
		if d, _, err := declared.Resolve(name); err == nil {
			d.Promoted = true
			added = append(added, d)
		} else if datatype.NCName.ValidString(name) && !declared.Declares(name) {
			added = append(added, message.Definition{Name: message.NewName("", name), Type: datatype.String, Promoted: true})
		}
	}
	return added
}

// promotedNames lists those that pipelines and transports promote.
func (l *loader) promotedNames() (names []string) {
	for _, port := range l.settings.Receive {
		for _, location := range port.Locations {
			names = slices.AppendSeq(names, maps.Keys(location.Pipeline.Promote))
			if promoter, promotes := location.Adapter().(adapter.Promoter); promotes {
				names = append(names, promoter.Promotes()...)
			}
		}
	}
	for _, port := range l.settings.Send {
		names = slices.AppendSeq(names, maps.Keys(port.ReplyPipeline.Promote))
	}
	return names
}

// resolvePromote sorts a pipeline's promotions into constants and paths.
func (l *loader) resolvePromote(k key, p *ReceivePipeline) {
	for _, name := range slices.Sorted(maps.Keys(p.Promote)) {
		definition, _, err := l.app.Scope.Resolve(name)
		switch promotion := p.Promote[name]; {
		case err != nil && !l.app.Scope.Declares(name):
			err = errors.New("a property's name has letters, digits, hyphens and underscores, and starts with a letter")
		case err != nil:
		case definition.Name.Namespace() == message.ErrorReportNamespace || message.IsDerived(definition.Name),
			definition.Name.Namespace() == message.PostroomNamespace && definition.Name != message.Subject.Name:
			err = errors.New("Postroom sets this property itself; choose another name") //nolint:staticcheck // a proper name
		case (promotion.Value == "") == (promotion.Path == ""):
			if !l.garbled(k.child(name)) {
				err = errors.New("give either a constant, or {path: /Order/@id}")
			}
		case promotion.Path != "":
			var path catalog.Path
			if path, err = catalog.ParsePath(promotion.Path); err == nil {
				p.Promotions = append(p.Promotions, catalog.Promotion{Definition: definition, Path: path})
			}
		case !definition.Type.ValidString(promotion.Value):
			err = fmt.Errorf("it must be %s, and %q is not", definition.Type.Form(), promotion.Value)
		default:
			if p.constants = append(p.constants, definition.With(promotion.Value)); regexp.MustCompile(`^/\w+/\S+$`).MatchString(promotion.Value) {
				l.warnf(k.child(name), "this is a constant; to read a value from each document, write {path: %s}", promotion.Value)
			}
		}
		if err != nil {
			l.errorf(k.child(name), "%v", err)
		}
	}
}
