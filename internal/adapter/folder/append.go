package folder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/spool"
)

// undo is synced before an append and removed after it. Whoever finds one while
// holding the file's lock takes that append back.
type undo struct {
	Name           string
	Offset, Length int64
	// Head is how the appended bytes begin. It shows whether the file is still
	// the one that was being written.
	Head []byte
	// Notes are void once the append is taken back.
	Notes []string
}

const undoHead = 4096

// undoName is the same for every port, since several may append to one file.
func undoName(name string) string {
	return fmt.Sprintf("%s%016x%s", ownPrefix, xxhash.Sum64String(name), undoSuffix)
}

// appendAll appends each run of messages for one file in a single step.
func (s *Sender) appendAll(ctx context.Context, deliveries []*delivery, ordered bool) {
	s.appending.Lock()
	defer s.appending.Unlock()
	if !ordered {
		slices.SortStableFunc(deliveries, func(a, b *delivery) int { return strings.Compare(a.name, b.name) })
	}
	for len(deliveries) > 0 && ctx.Err() == nil {
		length := slices.IndexFunc(deliveries, func(d *delivery) bool { return d.name != deliveries[0].name })
		if length < 0 {
			length = len(deliveries)
		}
		run := deliveries[:length]
		if err := s.appendRun(ctx, run, ordered); err != nil && ctx.Err() == nil {
			for _, d := range run {
				if d.result.Status == adapter.Untried {
					d.fail(fmt.Errorf("cannot append to %s: %w", s.fs.Path(d.name), err))
				}
			}
		}
		if ordered && slices.ContainsFunc(run, (*delivery).failed) {
			return
		}
		deliveries = deliveries[length:]
	}
}

func (s *Sender) appendRun(ctx context.Context, run []*delivery, ordered bool) error {
	// The bodies are gathered first, so that one that fails adds nothing.
	bodies := spool.New(s.env.TempDir)
	defer bodies.Close()
	parts := s.gather(ctx, run, ordered, bodies)
	if len(parts) == 0 {
		return nil
	}
	name := run[0].name
	if err := s.repairEarlierFiles(ctx, parts); err != nil {
		return err
	}
	file, err := s.fs.Append(ctx, name)
	if err != nil {
		return err
	}
	// Everything that matters has been synced, or has failed, before this.
	defer file.Close()
	// Open fails once the engine has lost its lease, as it may have while this
	// waited for the lock; the new holder's notes could be gone already.
	body, err := parts[0].Open()
	if err != nil {
		return err
	}
	body.Close()
	if err := s.takeBack(undoName(name), file); err != nil {
		return err
	}
	if parts, err = s.withoutRepeats(parts); err != nil || len(parts) == 0 {
		return err
	}
	return s.extend(ctx, name, file, parts)
}

// extend adds all the parts to the locked file, or none.
func (s *Sender) extend(ctx context.Context, name string, file File, parts []part) error {
	info, err := s.fs.Stat(name)
	if err != nil {
		return err
	}
	if err := s.announce(ctx, name, info.Size(), parts); err != nil {
		return cmp.Or(err, s.takeBack(undoName(name), file))
	}
	if _, err = adapter.Copy(stoppable{ctx, file}, joinParts(parts)); err == nil {
		err = file.Sync()
	}
	if err != nil {
		return cmp.Or(err, s.takeBack(undoName(name), file))
	}
	if err := s.fs.Remove(undoName(name)); err != nil {
		return err
	}
	for _, p := range parts {
		s.done(p.delivery, name)
	}
	return nil
}

// part is one message's share of an append.
type part struct {
	*delivery
	body *io.SectionReader
}

func joinParts(parts []part) io.Reader {
	readers := make([]io.Reader, len(parts))
	for i, p := range parts {
		readers[i] = io.NewSectionReader(p.body, 0, p.body.Size())
	}
	return io.MultiReader(readers...)
}

func (s *Sender) gather(ctx context.Context, run []*delivery, ordered bool, bodies *spool.Buffer) (parts []part) {
	for _, d := range run {
		start := bodies.Size()
		switch err := copyBody(ctx, bodies, d.Outbound); {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			parts = append(parts, part{d, io.NewSectionReader(bodies, start, bodies.Size()-start)})
		default:
			d.fail(fmt.Errorf("cannot write %s: %w", s.fs.Path(d.name), err))
			if ordered {
				return parts
			}
		}
	}
	return parts
}

// withoutRepeats marks as done the parts that an earlier attempt appended.
func (s *Sender) withoutRepeats(parts []part) (fresh []part, err error) {
	for _, p := range parts {
		switch earlier, err := s.earlierCopy(p.delivery); {
		case err != nil:
			return nil, err
		case earlier != "":
			s.done(p.delivery, earlier)
		default:
			fresh = append(fresh, p)
		}
	}
	return fresh, nil
}

// announce writes the undo record, and then a note for each message.
func (s *Sender) announce(ctx context.Context, name string, offset int64, parts []part) (err error) {
	u := undo{Name: name, Offset: offset}
	for _, p := range parts {
		u.Length += p.body.Size()
		u.Notes = append(u.Notes, s.noteName(p.Outbound))
	}
	if u.Head, err = io.ReadAll(io.LimitReader(joinParts(parts), undoHead)); err != nil {
		return err
	}
	if err := s.writeRecord(undoName(name), true, u); err != nil {
		return err
	}
	if err := s.names.wait(s.fs); err != nil {
		return err
	}
	deliveries := make([]*delivery, len(parts))
	for i, p := range parts {
		deliveries[i], p.offset = p.delivery, offset
		offset += p.body.Size()
	}
	s.noteAll(ctx, deliveries, true)
	if i := slices.IndexFunc(deliveries, (*delivery).failed); i >= 0 {
		return deliveries[i].result.Err
	}
	return ctx.Err()
}

// takeBack undoes an unfinished append to the locked file, if there was one.
func (s *Sender) takeBack(record string, file File) error {
	var u undo
	if found, err := s.readRecord(record, &u); !found {
		return err
	}
	for _, name := range u.Notes {
		if isPlain(name) && IsWorkingFile(name) {
			if err := ignoreMissing(s.fs.Remove(name)); err != nil {
				return err
			}
		}
	}
	if undoName(u.Name) == record && isPlain(u.Name) {
		if err := s.cutOff(u, file); err != nil {
			return err
		}
	}
	return s.fs.Remove(record)
}

// cutOff leaves the file alone unless its end is what the append wrote.
func (s *Sender) cutOff(u undo, file File) error {
	info, err := s.fs.Stat(u.Name)
	if err != nil {
		return err
	}
	written := info.Size() - u.Offset
	if written <= 0 || written > u.Length {
		return nil
	}
	head, err := readPart(s.fs, u.Name, u.Offset, min(written, int64(len(u.Head))))
	if err != nil || !bytes.HasPrefix(u.Head, head) {
		return err
	}
	if err := s.fs.Truncate(u.Name, u.Offset); err != nil {
		return err
	}
	return file.Sync()
}

// repairEarlierFiles takes back unfinished appends of these messages to files of
// other names, as there are when the name has a time in it. Such a copy must
// not pass for a delivery, only to be taken back later.
func (s *Sender) repairEarlierFiles(ctx context.Context, parts []part) error {
	if !s.settings.template.HasClock() {
		return nil
	}
	for _, p := range parts {
		var sheet noteSheet
		name := s.noteName(p.Outbound)
		found, err := s.peekRecord(name, &sheet)
		if found && sheet[name].Name != p.name {
			err = s.repair(ctx, undoName(sheet[name].Name))
		}
		if err != nil && !errors.Is(err, errCutShort) {
			return err
		}
	}
	return nil
}

// repair takes back the append that an undo record announces, if it is this
// port's. The caller holds s.appending.
func (s *Sender) repair(ctx context.Context, record string) error {
	var u undo
	// Without the file's lock, a record that is not whole may be another port's, just begun.
	if found, err := s.peekRecord(record, &u); !found {
		return err
	}
	if !isPlain(u.Name) || len(u.Notes) == 0 || !strings.HasPrefix(u.Notes[0], s.prefix) {
		return nil
	}
	if _, err := s.fs.Stat(u.Name); errors.Is(err, fs.ErrNotExist) { // collected; opening it would create it
		return s.fs.Remove(record)
	} else if err != nil {
		return err
	}
	file, err := s.fs.Append(ctx, u.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.takeBack(record, file)
}
