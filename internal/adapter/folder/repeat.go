package folder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/adapter"
)

// The endings of a sender's working files.
const (
	tempSuffix = ".tmp"
	noteSuffix = ".sent"
	undoSuffix = ".undo"
)

// note records where a message is about to be put. It is kept beside the file
// until the engine has committed the delivery. Equal names and bytes do not
// prove a repeat, since two messages can have both; a note does.
type note struct {
	Name string
	// Temp is the file to be renamed. While it exists, that has not happened.
	Temp string `json:",omitempty"`
	// Offset is where the message starts in a file that is appended to.
	Offset int64 `json:",omitempty"`
}

// noteSheet is the content of a note's file. Of its entries, only the one under
// the file's own name counts.
type noteSheet map[string]note

const sheetLength = 64

// keepsNotes is false where a file's name says which message it is, and
// where notes could not be cleared away.
func (s *Sender) keepsNotes() bool {
	return s.settings.Mode == Append || !s.settings.template.Identifies() && !s.cannotDelete.Load()
}

func (s *Sender) noteName(m *adapter.Outbound) string { return s.prefix + m.ID.String() + noteSuffix }

// sift settles the staged deliveries that are repeats or whose name is taken,
// and returns the others.
func (s *Sender) sift(deliveries []*delivery, ordered bool) (fresh []*delivery) {
	planned := map[string]bool{}
	for _, d := range deliveries {
		if d.ready() {
			if err := s.examine(d, planned); err != nil {
				s.failToPlace(d, err)
			}
		}
		if d.ready() {
			if planned[d.name] = true; !d.unnoted {
				fresh = append(fresh, d)
			}
		} else if ordered && d.result.Status != adapter.Done {
			break
		}
	}
	return fresh
}

// examine is given the names that the batch's earlier messages will take.
func (s *Sender) examine(d *delivery, planned map[string]bool) error {
	switch earlier, err := s.earlierCopy(d); {
	case errors.Is(err, fs.ErrPermission): // an account that may only upload
		d.unnoted = true
	case err != nil:
		return err
	case planned[earlier]: // that copy is about to be overwritten
		return s.fs.Remove(s.noteName(d.Outbound))
	case earlier != "":
		s.done(d, earlier)
	case !d.replaces:
		if _, err := s.fs.Stat(d.name); err == nil || planned[d.name] {
			return fs.ErrExist
		}
	}
	return nil
}

// noteAll makes the notes durable. A power cut that kept a file but lost its
// note would make the repeat look like another message.
func (s *Sender) noteAll(ctx context.Context, deliveries []*delivery, ordered bool) {
	links, canLink := s.fs.(Linker)
	// In bulk the calls come one by one, and notes are links to a shared sheet:
	// a file each would cost more than the messages do.
	var sheet noteSheet
	var sheetName string
	s.writeAll(ctx, deliveries, ordered, func(d *delivery, sync bool) error {
		name := s.noteName(d.Outbound)
		if sync || !canLink {
			return s.writeRecord(name, sync, s.sheetOf(d))
		}
		if _, listed := sheet[name]; listed && links.Link(sheetName, name) == nil {
			return nil
		}
		rest := deliveries[slices.Index(deliveries, d):]
		sheet, sheetName = s.sheetOf(rest[:min(len(rest), sheetLength)]...), name
		return s.writeRecord(name, false, sheet)
	})
	s.syncNames(deliveries)
}

func (s *Sender) sheetOf(deliveries ...*delivery) noteSheet {
	sheet := noteSheet{}
	for _, d := range deliveries {
		sheet[s.noteName(d.Outbound)] = note{d.name, d.temp, d.offset}
	}
	return sheet
}

func (s *Sender) readNote(name string) (n note, found bool, err error) {
	var sheet noteSheet
	found, err = s.readRecord(name, &sheet)
	return sheet[name], found, err
}

func (s *Sender) writeRecord(name string, sync bool, record any) error {
	return s.writeFile(name, sync, func(w io.Writer) error { return json.NewEncoder(w).Encode(record) })
}

// readRecord reports false if there is no such file. It removes one that a
// crash cut short, since what it announced had not begun.
func (s *Sender) readRecord(name string, record any) (found bool, err error) {
	if found, err = s.peekRecord(name, record); errors.Is(err, errCutShort) {
		return false, s.fs.Remove(name)
	}
	return found, err
}

var errCutShort = errors.New("the record is not whole")

// peekRecord is for a record that someone else may be writing.
func (s *Sender) peekRecord(name string, record any) (found bool, err error) {
	info, err := s.fs.Stat(name)
	if err != nil {
		return false, ignoreMissing(err)
	}
	text, err := readPart(s.fs, name, 0, min(info.Size(), 1<<20))
	if err != nil {
		return false, err
	}
	if json.Unmarshal(text, record) != nil {
		return false, errCutShort
	}
	return true, nil
}

// earlierCopy returns the name of the file in which an earlier attempt put the
// message, or "" if there is none or it has since gone.
func (s *Sender) earlierCopy(d *delivery) (string, error) {
	n, found, err := s.readNote(s.noteName(d.Outbound))
	if !found {
		return "", err
	}
	unplaced := false
	if n.Temp != "" && isPlain(n.Temp) {
		_, err := s.fs.Stat(n.Temp)
		if unplaced = err == nil; ignoreMissing(err) != nil {
			return "", err
		}
	}
	if !unplaced && isPlain(n.Name) {
		if same, err := s.holds(d, n); err != nil {
			return "", err
		} else if same {
			return n.Name, nil
		}
	}
	return "", s.fs.Remove(s.noteName(d.Outbound))
}

// isPlain guards against a record that names something outside the folder.
func isPlain(name string) bool { return filepath.IsLocal(name) && !strings.ContainsAny(name, `/\`) }

// holds reports whether the message's bytes are where the note says.
func (s *Sender) holds(d *delivery, n note) (bool, error) {
	info, err := s.fs.Stat(n.Name)
	if err != nil {
		return false, ignoreMissing(err)
	}
	body, err := d.Open()
	if err != nil {
		return false, err
	}
	defer body.Close()
	want, got := sha256.New(), sha256.New()
	size, err := adapter.Copy(want, body)
	spare := info.Size() - n.Offset - size
	if err != nil || !info.Mode().IsRegular() || spare < 0 || spare > 0 && s.settings.Mode != Append {
		return false, err
	}
	content, err := s.fs.Read(n.Name, n.Offset, size)
	if err != nil {
		return false, ignoreMissing(err)
	}
	defer content.Close()
	_, err = adapter.Copy(got, io.NewSectionReader(content, 0, size))
	return err == nil && bytes.Equal(want.Sum(nil), got.Sum(nil)), err
}

// Settled implements adapter.Sender.
func (s *Sender) Settled(_ context.Context, batch []adapter.Outbound, results []adapter.Result) {
	for i := range batch {
		if !s.keepsNotes() || results[i].Status != adapter.Done {
			continue
		}
		err := s.remove(s.noteName(&batch[i]))
		if errors.Is(err, fs.ErrPermission) && s.settings.Mode != Append && !s.cannotDelete.Swap(true) {
			s.env.Log.Info("nothing can be deleted in the folder, so no notes are kept there; a message may be written twice after a crash", "folder", s.fs.Path(""))
		}
	}
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
