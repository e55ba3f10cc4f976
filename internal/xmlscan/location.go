package xmlscan

// Location is a place in the input. Columns count characters, from 1.
type Location struct {
	Line, Column int
	// Path names the element, as in /Batch/Body/Order[412].
	Path string
}

type position struct {
	offset       Offset
	line, column int
}

// Where locates the current element's start tag. It builds a path, so it is
// meant for errors.
func (s *Scanner) Where() Location { return s.Mark().Location() }

// Mark is a Location whose path is not yet spelled out. Marks share the steps
// that they have in common, so keeping many costs the same at any depth.
type Mark struct {
	line, column int
	step         *step
}

// Mark is Where for an error that may never be reported.
func (s *Scanner) Mark() Mark {
	line, column := s.Position()
	return Mark{line, column, stepTo(s.cur)}
}

// Location spells the mark out.
func (m Mark) Location() Location { return Location{m.line, m.column, m.step.path()} }

// Position is Where without the path.
func (s *Scanner) Position() (line, column int) {
	s.locate(s.cur, s.cur.offset)
	return s.cur.located.line, s.cur.located.column
}

// WhereText locates the first character of Text that is not white space. Call
// it before Where on the same token.
func (s *Scanner) WhereText() Location {
	container := s.cur
	if s.kind == Start {
		container = container.parent
	}
	s.moveCursor(min(s.offset(s.solid.next(s.index(s.textFrom))), s.textTo))
	return Location{s.cursor.line, s.cursor.column, stepTo(container).path()}
}

// moveCursor counts lines and columns up to an offset. The cursor never goes
// back, so it notes the positions of the open elements as it passes them.
func (s *Scanner) moveCursor(to Offset) {
	s.locate(s.cur, to)
	s.countTo(to)
}

func (s *Scanner) locate(n *node, upTo Offset) {
	if n.depth == 0 || n.located.offset == n.offset {
		return
	}
	s.locate(n.parent, upTo)
	if n.offset <= upTo {
		s.countTo(n.offset)
		n.located = s.cursor
	}
}

func (w *window) countTo(to Offset) {
	if to <= w.cursor.offset {
		return
	}
	from, end := w.index(w.cursor.offset), w.index(to)
	if lines := w.lineBreaks.count(from, end); lines > 0 {
		w.cursor.line += lines
		w.cursor.column, from = 1, w.lineBreaks.last(end)+1
	}
	w.cursor.column += w.columns.count(from, end)
	w.cursor.offset = to
}
