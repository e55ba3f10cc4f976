package box

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"sync"
)

// SQLite takes a damaged frame of its log for the log's end, and a missing log
// for an empty one, and opens as if the later commits had never been. So a
// small file beside it says how far the store has come. It is written after
// each commit and synced only now and then: it may lag, but never leads.
//
// It holds two frames, each after its length. The first is the last audit
// entry, which any process writes. The second is an engine's progress.
const (
	acknowledgedFile = "acknowledged"
	progressOffset   = 64
)

// progress is counts that only grow.
type progress struct {
	Chunk int64 `json:"chunk"`
	// Time is when that chunk was published.
	Time      instant             `json:"time"`
	Received  map[string]Received `json:"received"`
	Delivered int                 `json:"delivered"`
	Audit     int64               `json:"-"`
}

// Received counts what came through one location.
type Received struct {
	Interchanges int `json:"interchanges"`
	Documents    int `json:"documents"`
}

// add reports whether the counter is one that progress follows.
func (p *progress) add(c counter, n int) bool {
	_, location := c.queue.split()
	received := p.Received[location]
	switch c.state {
	case Delivered:
		p.Delivered += n
		return true
	case interchangesReceived:
		received.Interchanges += n
	case documentsReceived:
		received.Documents += n
	default:
		return false
	}
	p.Received[location] = received
	return true
}

// progress reads the database's own. Its format may be any.
func (r runner) progress() (progress, error) {
	p := progress{Received: map[string]Received{}}
	if format, err := readFormat(r); err != nil || format == 0 {
		return p, err
	}
	err := r.query("SELECT last_chunk, last_audit, coalesce((SELECT published FROM chunk WHERE id = last_chunk), 0) FROM head").
		scan(&p.Chunk, &p.Audit, &p.Time)
	if err != nil {
		return p, err
	}
	counts, err := r.counts()
	for _, c := range counts {
		p.add(c.counter, c.n)
	}
	return p, err
}

// acknowledgements keeps the file. A nil one does nothing.
type acknowledgements struct {
	path string

	mu   sync.Mutex
	file *os.File
	// engine is nil in a process that is not one.
	engine   *progress
	unsynced bool
}

// beginAcknowledging starts the file afresh from the database. The caller has the engines' lock.
func (s *Store) beginAcknowledging(ctx context.Context) error {
	a := s.acknowledged
	if a == nil {
		return nil
	}
	p, err := s.read(ctx).progress()
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.engine = &p
	return s.dialect.explain(errors.Join(a.write(0, p.Audit), a.write(progressOffset, p)))
}

// note follows a commit. If it cannot be written the file only lags, and the commit is safe.
func (a *acknowledgements) note(t *tx) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if t.lastAudit != 0 {
		_ = a.write(0, t.lastAudit)
	}
	if a.engine == nil {
		return
	}
	moved := t.lastChunk != 0
	if moved {
		a.engine.Chunk, a.engine.Time = t.lastChunk, t.clock
	}
	for c, n := range t.tally {
		moved = a.engine.add(c, n) || moved
	}
	if moved {
		_ = a.write(progressOffset, a.engine)
	}
}

// write leaves it to an engine to make the file, which must be its user's.
func (a *acknowledgements) write(offset int64, value any) (err error) {
	if a.file == nil {
		flags := os.O_WRONLY
		if a.engine != nil {
			flags |= os.O_CREATE
		}
		if a.file, err = os.OpenFile(a.path, flags, 0o600); err != nil {
			return err
		}
	}
	text, _ := json.Marshal(value) // plain data cannot fail
	frame := sealFrame(append(make([]byte, frameHeader), text...), codecPlain)
	a.unsynced = true
	_, err = a.file.WriteAt(append(binary.LittleEndian.AppendUint32(nil, uint32(len(frame))), frame...), offset)
	return err
}

func (a *acknowledgements) sync(context.Context) error {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	file, needed := a.file, a.unsynced
	a.unsynced = false
	a.mu.Unlock()
	if !needed {
		return nil
	}
	return file.Sync()
}

func (a *acknowledgements) close() error {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	file := a.file
	if a.file, a.unsynced = nil, false; file == nil {
		return nil
	}
	return file.Close()
}

// read passes over a part that is missing or torn, which proves nothing.
func (a *acknowledgements) read() (p progress, err error) {
	data, err := os.ReadFile(a.path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	for offset, into := range map[int]any{0: &p.Audit, progressOffset: &p} {
		if len(data) < offset+4 {
			continue
		}
		size, rest := int64(binary.LittleEndian.Uint32(data[offset:])), data[offset+4:]
		if text, torn := openFrame(rest[:min(size, int64(len(rest)))]); torn == nil {
			err = errors.Join(err, json.Unmarshal(text, into))
		}
	}
	return p, err
}
