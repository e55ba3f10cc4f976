package spool

import (
	"errors"
	"math/bits"
	"sync"
	"sync/atomic"
)

// ErrOverBudget refuses a write for which neither budget has room.
var ErrOverBudget = errors.New("the temporary files are at their limit")

// Budget counts the bytes that many users hold at once. Each user names the
// total that it may reach, so some can be stopped before others.
type Budget struct{ used atomic.Int64 }

// Take counts n more bytes, unless the total would pass limit.
func (b *Budget) Take(n, limit int64) bool {
	for {
		used := b.used.Load()
		if n > limit-used {
			return false
		}
		if b.used.CompareAndSwap(used, used+n) {
			return true
		}
	}
}

// Release undoes a Take.
func (b *Budget) Release(n int64) { b.used.Add(-n) }

// Used is the total.
func (b *Budget) Used() int64 { return b.used.Load() }

// Quota is a budget, and the total up to which a buffer may take from it.
type Quota struct {
	Budget *Budget
	Limit  int64
}

// Budgeted is a buffer for when there are many at once. All its memory and disk
// are counted, and once it has moved to a file it holds no memory.
type Budgeted struct {
	buffer       Buffer
	memory, disk Quota
	// block is the pooled memory behind the buffer's tail.
	block *[]byte
}

// blocks keeps slices for reuse: blocks[i] those of 1<<i bytes. With one pool for
// all sizes, a small body could hold the memory that a large one left.
var blocks [bits.UintSize]sync.Pool

// NewBudgeted is like New. The buffer moves to a file early if memory has no room.
func NewBudgeted(dir string, memory, disk Quota) *Budgeted {
	return &Budgeted{buffer: Buffer{dir: dir}, memory: memory, disk: disk}
}

// Write implements io.Writer. After an error the buffer is only good for closing.
func (b *Budgeted) Write(p []byte) (int, error) {
	if b.buffer.file == nil && b.growMemory(len(p)) {
		return b.buffer.Write(p)
	}
	if len(b.buffer.tail) > 0 {
		if err := b.writeFile(b.buffer.tail); err != nil {
			return 0, err
		}
		b.releaseMemory()
	}
	if err := b.writeFile(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// growMemory reports whether it could make room for n more bytes.
func (b *Budgeted) growMemory(n int) bool {
	held := b.buffer.tail
	needed := len(held) + n
	if needed <= cap(held) {
		return true
	}
	class := bits.Len(uint(needed - 1))
	if needed > memorySize || !b.memory.Budget.Take(1<<class, b.memory.Limit) {
		return false
	}
	block, reused := blocks[class].Get().(*[]byte)
	if !reused {
		block = new(make([]byte, 0, 1<<class))
	}
	moved := append(*block, held...)
	b.releaseMemory()
	b.block, b.buffer.tail = block, moved
	return true
}

func (b *Budgeted) releaseMemory() {
	if b.block == nil {
		return
	}
	size := cap(*b.block)
	blocks[bits.Len(uint(size-1))].Put(b.block)
	b.memory.Budget.Release(int64(size))
	b.block, b.buffer.tail = nil, nil
}

func (b *Budgeted) writeFile(p []byte) error {
	if !b.disk.Budget.Take(int64(len(p)), b.disk.Limit) {
		return ErrOverBudget
	}
	b.buffer.flushed += int64(len(p))
	if err := b.buffer.needFile(); err != nil {
		return err
	}
	_, err := b.buffer.file.Write(p)
	return explain(err)
}

// Size is the number of bytes written.
func (b *Budgeted) Size() int64 { return b.buffer.Size() }

// ReadAt implements io.ReaderAt.
func (b *Budgeted) ReadAt(p []byte, offset int64) (int, error) { return b.buffer.ReadAt(p, offset) }

// Close discards the contents, and gives their room back to the budgets.
func (b *Budgeted) Close() error {
	b.releaseMemory()
	defer b.disk.Budget.Release(b.buffer.flushed)
	return b.buffer.Close()
}
