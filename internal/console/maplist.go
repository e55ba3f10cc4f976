package console

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/transform/btm"
)

// shownMap is a map that is in force, or a .btm that no port runs.
type shownMap struct {
	Name string
	// Sources are the types that it takes. Ports may differ in that.
	Sources        []string
	Target, Method string
	Uses           []config.PortMap
	Design         *btm.Design
	Sheets         []transform.Sheet
	// Refusal is why no port could run it. It then has no types and no Sheets.
	Refusal *transform.Error
}

func showMap(m *transform.Map) shownMap {
	return shownMap{Name: m.Name, Target: m.TargetType(), Method: m.Method(), Design: m.Design, Sheets: m.Sheets}
}

// usedMaps is in order of name.
func usedMaps(app *config.App) (used []shownMap) {
	for _, use := range slices.SortedStableFunc(slices.Values(app.Maps), func(a, b config.PortMap) int { return strings.Compare(a.Map.Name, b.Map.Name) }) {
		if len(used) == 0 || used[len(used)-1].Name != use.Map.Name {
			used = append(used, showMap(use.Map))
		}
		m := &used[len(used)-1]
		if m.Uses = append(m.Uses, use); !slices.Contains(m.Sources, use.From) {
			m.Sources = append(m.Sources, use.From)
		}
	}
	return used
}

// findMap opens only what the Maps page lists. An unused map is read afresh, so each edit shows.
func findMap(app *config.App, name string) (shownMap, error) {
	for _, m := range usedMaps(app) {
		if m.Name == name {
			return m, nil
		}
	}
	path, listed := app.UnusedMaps()[name]
	if !listed {
		return shownMap{}, refusef(http.StatusNotFound, "there is no map %q now; the Maps page lists all", clip(name, 200))
	}
	loaded, err := app.LoadMap(path)
	if refused, ok := errors.AsType[*transform.Error](err); ok {
		return shownMap{Name: name, Design: refused.Design, Refusal: refused}, nil
	} else if err != nil {
		return shownMap{}, refusef(http.StatusConflict, "%v", err)
	}
	m := showMap(loaded)
	if m.Name = name; loaded.SourceType() != "" {
		m.Sources = []string{loaded.SourceType()}
	}
	return m, nil
}

type mapsView struct {
	narrowing
	Maps []shownMap
	// Unused are only named, since compiling them all could take long.
	Unused []string
}

func (c *Console) mapsPage(v *visit) error {
	app, view := c.Engine.App(), mapsView{narrowing: narrowingOf(v)}
	view.Maps = narrow(&view.narrowing, usedMaps(app), func(m shownMap) string {
		words := append([]string{m.Name, m.Target}, m.Sources...)
		for _, use := range m.Uses {
			words = append(words, use.Port)
		}
		return strings.Join(words, " ")
	})
	view.Unused = narrow(&view.narrowing, slices.Sorted(maps.Keys(app.UnusedMaps())), func(name string) string { return name })
	return c.render(v, http.StatusOK, "maps", view)
}
