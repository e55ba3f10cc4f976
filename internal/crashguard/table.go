package crashguard

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/edsrzf/mmap-go"
	"github.com/gofrs/flock"
)

// The file is a table of entries, and then whatever the runtime wrote as it died.
const (
	slots     = 4096
	entrySize = 16
	tableSize = slots * entrySize
)

type state byte

const (
	vacant  state = iota
	running       // among other work
	suspect       // it was running when the process died
	alone         // a suspect is running
	swollen       // and the process has grown meanwhile
	convict
)

type entry struct {
	key   Key
	state state
	// unexplained counts the deaths while it ran alone.
	unexplained byte
	// day is when it was last marked.
	day uint16
}

func (e entry) in(s state) entry {
	e.state = s
	return e
}

// table is never synced. The system keeps it when the process dies, and a power cut is no input's doing.
type table struct {
	lock  *flock.Flock
	file  *os.File
	bytes mmap.MMap
}

// openTable also returns the first line of the fault that the last owner died of, if any.
func openTable(folder, prefix string) (t *table, fault string, err error) {
	t = new(table)
	for n, locked := 1, false; !locked; n++ {
		t.lock = flock.New(filepath.Join(folder, prefix+strconv.Itoa(n)+".lock"), flock.SetPermissions(0o600))
		if locked, err = t.lock.TryLock(); err != nil {
			return nil, "", err
		}
	}
	if t.file, err = os.OpenFile(strings.TrimSuffix(t.lock.Path(), ".lock"), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return nil, "", errors.Join(err, t.lock.Close())
	}
	if fault, err = t.load(); err != nil {
		return nil, "", errors.Join(err, t.file.Close(), t.lock.Close())
	}
	return t, fault, nil
}

func (t *table) load() (fault string, err error) {
	left, err := io.ReadAll(io.LimitReader(t.file, tableSize+200))
	if err != nil {
		return "", err
	}
	if len(left) < tableSize { // it is new
		left = make([]byte, tableSize)
	}
	fault, _, _ = strings.Cut(string(left[tableSize:]), "\n")
	if _, err := t.file.WriteAt(left[:tableSize], 0); err != nil {
		return "", err
	}
	if err := t.file.Truncate(tableSize); err != nil {
		return "", err
	}
	if _, err := t.file.Seek(tableSize, io.SeekStart); err != nil {
		return "", err
	}
	t.bytes, err = mmap.Map(t.file, mmap.RDWR, 0)
	return fault, err
}

// access survives the fault that a mapped file gives if it has been cut short,
// or its disk is full. The entry is then lost, which is better than the process.
func (t *table) access(slot int, use func(bytes []byte)) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	use(t.bytes[slot*entrySize:][:entrySize])
}

func (t *table) get(slot int) (e entry) {
	t.access(slot, func(b []byte) {
		e = entry{Key(binary.LittleEndian.Uint64(b)), state(b[8]), b[9], binary.LittleEndian.Uint16(b[10:])}
	})
	return e
}

func (t *table) set(slot int, e entry) {
	t.access(slot, func(b []byte) {
		binary.LittleEndian.PutUint64(b, uint64(e.key))
		binary.LittleEndian.PutUint32(b[8:], uint32(e.state)|uint32(e.unexplained)<<8|uint32(e.day)<<16)
	})
}

// close leaves no table behind if it is empty.
func (t *table) close(empty bool) error {
	err := errors.Join(t.bytes.Unmap(), t.file.Close())
	if empty {
		_ = os.Remove(t.file.Name()) // an empty one that stays does no harm
	}
	return errors.Join(err, t.lock.Close())
}
