package btm

import (
	"slices"
	"strconv"
	"strings"
)

// tableRow is the row of a Table Looping functoid that is being written.
type tableRow struct {
	table *functoid
	// cells are expressions, or "" where the grid is empty.
	cells []string
}

// writeRows writes a node for each row of a Table Looping functoid.
func (s *scope) writeRows(n *node, f *functoid) (wrote bool) {
	if len(f.Rows) == 0 {
		s.fail(refuse(f, "its grid is empty; fill it in Visual Studio"))
	}
	if len(f.sources) > 0 {
		s = s.enter(f, s.loopsThrough(f.sources[0]))
	}
	for _, cells := range f.Rows {
		inner := s.within(s.out)
		row := inner.readRow(f, cells)
		inner.rows, inner.explicit = append(slices.Clip(s.rows), row), true
		if f.Gated {
			inner = inner.when(f, inner.cell(row, 1))
		}
		wrote = inner.writeOnce(n) || wrote
	}
	return wrote
}

// readRow computes the cells of a row. A source node there stands for all of its text.
func (s *scope) readRow(table *functoid, cells []int) tableRow {
	row := tableRow{table, make([]string, len(cells))}
	for i, cell := range cells {
		if cell < 0 {
			continue
		}
		in := table.inputs[cell]
		if in.node != nil && in.link.copies != copyName {
			row.cells[i] = s.share(table, s.pathTo(in.node))
			continue
		}
		if in.functoid != nil && in.functoid.scripted && s.scriptsKeepState() {
			s.fail(refuse(table, "its input %d comes from a script, and scripts here keep values in fields, which BizTalk would change for each row; %s", cell+1, useCompiledXSLT))
		}
		value, within := s.startLink(in).value(in)
		if within != s {
			s.fail(refuse(table, "its input %d comes through a Value Mapping functoid or a cumulative one with a scope; %s", cell+1, useCompiledXSLT))
		}
		row.cells[i] = s.share(table, value)
	}
	return row
}

// columnOf returns the row that a Table Extractor functoid reads, and its column, from 1.
func (s *scope) columnOf(f *functoid) (tableRow, int) {
	at := slices.IndexFunc(s.rows, func(r tableRow) bool { return r.table == f.inputs[0].functoid })
	column, err := strconv.Atoi(strings.TrimSpace(f.inputs[1].constant))
	switch {
	case at < 0:
		s.fail(refuse(f, "it is linked to a node outside the record of its Table Looping functoid; correct it in Visual Studio"))
	case err != nil || column < 1 || column > len(s.rows[at].cells):
		s.fail(refuse(f, "its second input must be the number of a column, from 1 to %d", len(s.rows[at].cells)))
	default:
		return s.rows[at], column
	}
	return tableRow{table: f.inputs[0].functoid}, 0
}

// isEmptyCell reports whether a link comes from a cell that was left empty, and so writes no node.
func (s *scope) isEmptyCell(in input) bool {
	if !in.is(tableExtractor) {
		return false
	}
	row, column := s.columnOf(in.functoid)
	return column > 0 && row.cells[column-1] == ""
}

func (s *scope) cell(row tableRow, column int) string {
	if column < 1 || column > len(row.cells) || row.cells[column-1] == "" {
		s.fail(refuse(row.table, "a cell in column %d of its grid is empty; fill it in Visual Studio", column))
		return "''"
	}
	return row.cells[column-1]
}
