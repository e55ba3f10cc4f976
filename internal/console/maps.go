package console

import (
	"bytes"
	"cmp"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/transform"
)

// mapView shows either a drawing or the text of a stylesheet.
type mapView struct {
	shownMap
	Tabs []tab
	// Line is the one at fault, in the stylesheet or in the script of Focus.
	Line int

	Drawing *mapDrawing
	// Page counts from 1, and is 0 for all. With a Focus, it is the page to go back to.
	Page  int
	Focus *vertex
	// Unlinked adds the siblings of the linked nodes.
	Unlinked bool
	// Described are the functoids that are drawn, and the Focus before them.
	Described []*vertex
	// Links counts those that are drawn, and Constants those that are not.
	Links, Constants int

	// Sheet counts from 1.
	Sheet int
	Text  shownBody
}

type tab struct {
	Name, Address string
	Current       bool
	// Links counts those of a page.
	Links int
}

func mapPath(name string, pairs ...any) string {
	pairs = slices.Clone(pairs)
	for i, value := range pairs {
		if value == 0 {
			pairs[i] = ""
		}
	}
	return search("/map", append(pairs, "name", name)...)
}

// Trace addresses the drawing of what passes through a vertex.
func (m *mapView) Trace(key string) string { return mapPath(m.Name, "focus", key, "page", m.Page) }

func (m *mapView) IsFocus(key string) bool { return m.Focus != nil && m.Focus.Key == key }

// PageOf names a functoid's page, where the drawing may cover several.
func (m *mapView) PageOf(v *vertex) string {
	if len(m.Design.Pages) == 1 || m.Page > 0 && m.Focus == nil {
		return ""
	}
	return m.Design.Pages[v.Page-1].Name
}

// Whole addresses the page with no focus.
func (m *mapView) Whole(unlinked bool) string {
	return mapPath(m.Name, "page", m.Page, "all", m.Page == 0, "unlinked", unlinked)
}

// SheetName is that of the stylesheet shown.
func (m *mapView) SheetName() string { return filepath.Base(m.Sheets[m.Sheet-1].File) }

// RefusedAt addresses the functoid or page that the refusal names, or returns "".
func (m *mapView) RefusedAt() string {
	if at := m.Refusal.Locate(); m.Design != nil && (at.Functoid != "" || at.Page > 0) {
		return placePath(m.Name, at)
	}
	return ""
}

// Script returns a functoid's lines, with the one at fault marked.
func (m *mapView) Script(v *vertex) (shown []codeLine) {
	var lines []ops.Line
	for i, text := range strings.Split(strings.TrimRight(v.Functoid.Script.Text, " \t\n"), "\n") {
		if len(lines) > 0 || strings.TrimSpace(text) != "" {
			lines = append(lines, ops.Line{Number: i + 1, Text: text, Faulty: v == m.Focus && i+1 == m.Line})
		}
	}
	if strings.HasPrefix(v.Functoid.Script.Language, "Xslt") {
		return highlightLines(lines, false, 0)
	}
	for _, line := range lines {
		shown = append(shown, codeLine{line, plainText(line.Text)})
	}
	return shown
}

// mapView reads which map, and which part of it, the address asks for.
func (c *Console) mapView(v *visit) (*mapView, error) {
	shown, err := findMap(c.Engine.App(), v.URL.Query().Get("name"))
	if err != nil {
		return nil, err
	}
	view := &mapView{shownMap: shown}
	var errs [4]error
	view.Page, errs[0] = v.count("page")
	view.Sheet, errs[1] = v.count("sheet")
	view.Line, errs[2] = v.count("line")
	view.Unlinked, errs[3] = v.flag("unlinked")
	if view.Design == nil && view.Refusal == nil {
		view.Sheet = max(view.Sheet, 1)
	}
	if view.Sheet > len(view.Sheets) || view.Design != nil && view.Page > len(view.Design.Pages) {
		return nil, errMapChanged
	}
	return view, cmp.Or(errs[:]...)
}

var errMapChanged = &refusal{http.StatusNotFound, "the map has no such part; it may have been changed since"}

func (c *Console) mapPage(v *visit) error {
	view, err := c.mapView(v)
	if err != nil {
		return err
	}
	if view.Sheet > 0 {
		var excerpt *ops.Excerpt
		fault := &message.Failure{Line: view.Line}
		if excerpt, err = ops.ExcerptOf(bytes.NewReader(view.Sheets[view.Sheet-1].Text), "", fault, ops.ExcerptOptions{Lines: 5000, Width: smallBody}); err == nil {
			view.Text = newShownBody(excerpt, nil, false)
		}
	} else if view.Design != nil {
		err = view.draw(v.URL.Query().Get("focus"), v.URL.Query().Has("all"))
	}
	if err != nil {
		return err
	}
	view.addTabs()
	return c.render(v, http.StatusOK, "map", view)
}

func (m *mapView) draw(focus string, allPages bool) error {
	whole, pages := newMapGraph(m.Design), len(m.Design.Pages)
	var part *mapGraph
	if focus != "" {
		if m.Focus = whole.byKey[focus]; m.Focus == nil {
			return errMapChanged
		}
		part, m.Page, m.Described = whole.through(m.Focus), cmp.Or(m.Page, m.Focus.Page), []*vertex{m.Focus}
	} else {
		m.Page = max(m.Page, 1) * flagValue(!allPages && pages > 1)
		part = whole.onPage(m.Page, m.Unlinked)
		isConstant := func(v *vertex) bool { return v.Node.Constant != nil }
		m.Constants = len(filtered(whole.target, isConstant)) - len(filtered(part.target, isConstant))
	}
	m.Drawing, m.Links = drawMap(part), len(part.edges)
	for _, f := range slices.SortedStableFunc(slices.Values(m.Drawing.Functoids), func(a, b shape) int { return a.Y - b.Y }) {
		if f.vertex != m.Focus {
			m.Described = append(m.Described, f.vertex)
		}
	}
	return nil
}

func (m *mapView) addTabs() {
	if m.Design != nil {
		current := func(page int) bool { return m.Drawing != nil && m.Focus == nil && m.Page == page }
		whole := "Drawing"
		if len(m.Design.Pages) > 1 {
			for i, page := range m.Design.Pages {
				m.Tabs = append(m.Tabs, tab{cmp.Or(page.Name, "(no name)"), mapPath(m.Name, "page", i+1, "unlinked", m.Unlinked), current(i + 1), len(page.Links)})
			}
			whole = "All pages"
		}
		m.Tabs = append(m.Tabs, tab{whole, mapPath(m.Name, "all", true, "unlinked", m.Unlinked), current(0), 0})
	}
	for i, sheet := range m.Sheets {
		name := filepath.Base(sheet.File)
		if transform.IsGrid(name) {
			name = "Compiled XSLT"
		}
		m.Tabs = append(m.Tabs, tab{name, mapPath(m.Name, "sheet", i+1), m.Sheet == i+1, 0})
	}
}

func (c *Console) downloadSheet(v *visit) error {
	view, err := c.mapView(v)
	if err != nil {
		return err
	}
	if view.Refusal != nil {
		return refusef(http.StatusConflict, "%v", view.Refusal)
	}
	sheet := view.Sheets[max(view.Sheet, 1)-1]
	name := filepath.Base(sheet.File)
	if transform.IsGrid(name) {
		name = strings.TrimSuffix(name, filepath.Ext(name)) + ".xslt"
	}
	return c.attach(v, name, &ops.Body{Reader: bytes.NewReader(sheet.Text), Size: int64(len(sheet.Text))})
}

// mapFaultLink addresses the place in a map that a failure blames, or returns "".
func (c *Console) mapFaultLink(f *message.Failure) string {
	for _, use := range c.Engine.App().Maps {
		if at, blamed := use.Map.Locate(f); blamed {
			return placePath(use.Map.Name, at)
		}
	}
	return ""
}

func placePath(name string, at transform.Place) string {
	switch {
	case at.Functoid != "":
		return mapPath(name, "focus", functoidKey(at.Functoid), "line", at.Line)
	case at.Line > 0:
		return mapPath(name, "sheet", at.Sheet+1, "line", at.Line)
	}
	return mapPath(name, "page", at.Page)
}
