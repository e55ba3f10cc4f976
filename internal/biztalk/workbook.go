package biztalk

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// workbook is the Deployment Framework's SettingsFileGenerator.xml, a spreadsheet
// with a row for each placeholder and a column for each environment.
type workbook struct {
	environments []string
	// rows has, by variable, the default and then the value in each environment.
	rows map[string][]string
}

func (s *source) readWorkbook() (w workbook) {
	found := s.nearest(slices.DeleteFunc(slices.Clone(s.byExtension[".xml"]), func(path string) bool {
		return !strings.EqualFold(filepath.Base(path), "SettingsFileGenerator.xml") || closeness(path, s.otherExports) > closeness(path, s.bindings.paths)
	}))
	if len(found) != 1 {
		return w
	}
	root, err := readTree(found[0])
	if err != nil {
		s.report.leaveOut("file", found[0], err.Error())
		return w
	}
	for _, row := range find(root.Child("Worksheet"), "Table", "Row") {
		switch cells := cellsOf(row); {
		case len(cells) == 0:
		case w.rows != nil:
			w.rows[variableName(cells[0])] = cells[1:]
		case strings.HasPrefix(cells[0], "Environment Name") && len(cells) > 2:
			w.environments = cells[2:]
			for len(w.environments) > 1 && w.environments[len(w.environments)-1] == "" {
				w.environments = w.environments[:len(w.environments)-1]
			}
		case strings.HasPrefix(cells[0], "Settings:"):
			w.rows = map[string][]string{}
		}
	}
	return w
}

// cellsOf fills the gaps before cells that give their own Index, which counts from 1.
func cellsOf(row *xmlscan.Element) (cells []string) {
	for _, cell := range row.ChildrenNamed("Cell") {
		index, _ := strconv.ParseUint(cell.Attr("Index"), 10, 8) // most have none
		cells = append(cells, make([]string, max(0, int(index)-1-len(cells)))...)
		cells = append(cells, text(cell, "Data"))
	}
	return cells
}

// value returns a variable's value in an environment, or "" if it has none or that may be a secret.
func (w workbook) value(name string, environment int) string {
	cell := func(i int) string {
		if row := w.rows[name]; i < len(row) {
			return row[i]
		}
		return ""
	}
	value := cmp.Or(cell(environment+1), cell(0))
	if mayBeSecret(name, value) || hasCredentials().MatchString(value) || value != oneLine(value) || hasPlaceholder(value) {
		return ""
	}
	return value
}

// filled returns what written comes to in each environment, or "" where a placeholder has no value.
func (w workbook) filled(written string) []string {
	values := make([]string, max(1, len(w.environments)))
	for environment := range values {
		if value, complete := fillWith(written, func(name string) string { return w.value(name, environment) }); complete {
			values[environment] = value
		}
	}
	return values
}

// changes reports whether convert changes what the placeholders of written come to, in any environment.
func (w workbook) changes(written string, convert func(string) string) bool {
	return hasPlaceholder(written) && slices.ContainsFunc(w.filled(written), func(value string) bool { return value != "" && convert(value) != value })
}

var hasCredentials = pattern(`://[^/]*@|\?.*=`)

// defaultOf is value for no environment, where that can follow ":-" in a variable.
func (w workbook) defaultOf(name string) string {
	if value := w.value(name, -1); !strings.Contains(value, "}") {
		return value
	}
	return ""
}
