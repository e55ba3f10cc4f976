package console

import (
	"net/http"
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/config"
)

// schemaReport is what the deployed schemas declare.
type schemaReport struct {
	Types    []catalog.TypeReport `json:"types"`
	Problems []config.Problem     `json:"problems"`
	// Enforcing lists the locations that validate envelopes. The rules that are
	// not in force by default are in force at those.
	Enforcing []string `json:"validate_envelope_at"`
}

func (c *Console) schemas() *schemaReport {
	app := c.Engine.App()
	report := &schemaReport{Types: app.Catalog.Describe(false), Problems: append([]config.Problem{}, app.Problems...), Enforcing: []string{}}
	for _, l := range app.Locations {
		if l.Pipeline.ValidateEnvelope {
			report.Enforcing = append(report.Enforcing, l.ID())
		}
	}
	return report
}

type schemasView struct {
	*schemaReport
	narrowing
}

func (c *Console) schemasPage(v *visit) error {
	view := schemasView{c.schemas(), narrowingOf(v)}
	isDocument := func(t catalog.TypeReport) int { return flagValue(!t.Envelope) }
	slices.SortStableFunc(view.Types, func(a, b catalog.TypeReport) int { return isDocument(a) - isDocument(b) })
	view.Types = narrow(&view.narrowing, view.Types, func(t catalog.TypeReport) string { return t.Type + " " + baseName(t.File) })
	return c.render(v, http.StatusOK, "schemas", view)
}

func flagValue(set bool) int {
	if set {
		return 1
	}
	return 0
}
