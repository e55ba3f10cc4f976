package xmlsplit

import (
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// plan is what to do with an element of one name that stands where a document may.
type plan struct {
	stage.Kind
	// deployed is nil for a type that has no schema.
	deployed   *catalog.Type
	promotions []catalog.Promotion
	// body is nil unless the element is an envelope. In paths it comes after the promotions.
	body  catalog.Path
	paths *xmldoc.PathTree
	// shallow is set where the paths select nothing but rootAttributes, as in a batch of rows.
	shallow        bool
	rootAttributes []*xmldoc.Node
	// refusal is why no such element is taken. It has no location yet.
	refusal *message.Failure
}

type planKey struct {
	root xmlscan.Name
	// overridden marks the root of an input whose Body XPath is given in the options.
	overridden bool
}

func (d *Disassembler) plan(key planKey) *plan {
	cached, _ := d.plans.Load(key)
	p, ok := cached.(*plan)
	if !ok {
		// Senders choose the unknown names, so keeping those would be a leak.
		if p = d.newPlan(key); p.deployed != nil {
			d.plans.Store(key, p)
		}
	}
	return p
}

func (d *Disassembler) newPlan(key planKey) *plan {
	p := &plan{Kind: stage.Kind{Type: key.root.String()}}
	p.deployed, p.refusal = xmldoc.ResolveType(d.catalog, key.root, slices.Concat(d.envelopes, d.documents))
	for _, promotion := range d.options.Promotions {
		if promotion.Path[0].Matches(key.root.Space(), key.root.Local()) {
			p.promotions = append(p.promotions, promotion)
		}
	}
	if p.deployed != nil {
		if p.promotions = append(p.promotions, p.deployed.Promotions...); !d.opensNothing {
			p.body = p.deployed.Body
		}
		if p.deployed.StrongName != "" {
			p.Context = message.Context{message.SchemaStrongName.With(p.deployed.StrongName)}
		}
		if !key.overridden || p.body != nil { // a root that only the options make an envelope fits neither list
			p.refusal = d.checkListed(p.deployed)
		}
	}
	if p.refusal != nil && p.refusal.Code == message.UnknownType && (d.options.AllowUnrecognized || key.overridden) {
		p.refusal = nil
	}
	if key.overridden {
		p.body = d.body
	}
	paths := make([]catalog.Path, 0, len(p.promotions)+1)
	for _, promotion := range p.promotions {
		paths, p.Properties = append(paths, promotion.Path), append(p.Properties, promotion.Definition)
	}
	if p.body != nil {
		paths = append(paths, p.body)
	}
	p.paths, p.shallow = xmldoc.NewPathTree(paths), p.body == nil
	for _, root := range new(xmldoc.PathMatcher).Root(p.paths, key.root) {
		p.shallow = p.shallow && len(root.Elements) == 0 && len(root.Ends) == 0
		p.rootAttributes = append(p.rootAttributes, root.Attributes...)
	}
	return p
}

func (d *Disassembler) checkListed(t *catalog.Type) *message.Failure {
	list, setting := d.documents, "documents"
	if t.Body != nil && !d.opensNothing {
		list, setting = d.envelopes, "envelopes"
	}
	if list.Allows(t) {
		return nil
	}
	return list.Refuse(t, setting)
}
