package folder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
)

// headLength is how much of a file is compared after it has been claimed. Sizes
// and times alone miss a replacement where a server counts in whole seconds.
const headLength = 256 << 10

// take offers a file to the sink. The order is what makes a crash harmless:
//
//  1. Read the file where it lies, so that an unfinished one is not disturbed.
//  2. Claim it, by a synced rename to a name that holds a new receipt.
//  3. The sink commits the messages and the receipt together.
//  4. Delete the claimed file.
//
// A claimed file that is found later is offered again with the same receipt,
// and the store knows whether step 3 happened.
func (w *watch) take(ctx context.Context, c *candidate, mayGrow bool) (step, error) {
	if c.seen.Size() >= largeFile {
		select {
		case w.large <- struct{}{}:
			defer func() { <-w.large }()
		default:
			return step{wait: firstRetry}, nil
		}
	}
	original, receipt := parseClaim(c.name)
	c.receipt = cmp.Or(receipt, randomText(receiptLength))
	w.claiming.Store(c.receipt, nil)

	start := time.Now()
	answer, err := w.offer(ctx, c, original, mayGrow)
	switch {
	case errors.Is(err, adapter.ErrChanged):
		c.wasted = time.Since(start)
		return step{}, err
	case err != nil:
		return step{}, err
	case answer.Verdict == adapter.Incomplete:
		c.incomplete, c.endsEarly, c.wasted = true, answer.EndsEarly, time.Since(start)
		return step{wait: soonest}, nil
	case !answer.Stored():
		c.rejected = true
		return step{wait: time.Duration(w.Settings.Poll), hopeless: true}, answer.Failure
	}
	c.stored = &answer
	return w.discard(c)
}

func (w *watch) offer(ctx context.Context, c *candidate, original string, mayGrow bool) (adapter.Answer, error) {
	size := c.seen.Size()
	content, err := w.FS.Read(c.name, 0, size)
	if err != nil {
		return adapter.Answer{}, w.explain(c, "cannot read it", err)
	}
	release := sync.OnceValue(content.Close)
	defer release() //nolint:errcheck // the file was only read
	head, err := readStart(content, min(size, headLength))
	if err != nil {
		return adapter.Answer{}, w.explain(c, "cannot read it", err)
	}
	body := io.ReaderAt(content)
	if size <= headLength {
		body = bytes.NewReader(head)
	}
	// A name in a legacy character set must not reach the store as if it were text.
	path := strings.ToValidUTF8(w.FS.Path(original), "_")
	return w.sink(ctx, &adapter.Item{
		Source: path, Body: body, Size: size, Context: w.Describe(path, c.seen),
		MayGrow: mayGrow, SuspendFailed: true, Receipt: "file:" + c.receipt, Pin: true,
		Confirm: func() error {
			_ = release() // Windows will not rename a file that is open
			return w.claim(c, original, head)
		},
	})
}

// explain tells a file that was changed or taken away from a real fault.
func (w *watch) explain(c *candidate, what string, cause error) error {
	if now, err := w.FS.Stat(c.name); errors.Is(err, fs.ErrNotExist) || err == nil && !sameFile(c.seen, now) {
		return adapter.ErrChanged
	}
	return fmt.Errorf("%s: %w", what, cause)
}

// claim renames the file, and makes sure that it got the one that was read.
func (w *watch) claim(c *candidate, original string, head []byte) error {
	if now, err := w.FS.Stat(c.name); err != nil {
		return w.explain(c, "cannot examine it", err)
	} else if !sameFile(c.seen, now) {
		return adapter.ErrChanged
	}
	before, claimed := c.name, claimName(original, c.receipt)
	if err := w.FS.Rename(before, claimed); err != nil {
		// The new name is different each time, and the same trouble is to be reported once.
		if rename, ok := errors.AsType[*os.LinkError](err); ok {
			err = rename.Err
		}
		return w.explain(c, "it is not published, because it could not be removed afterwards", err)
	}
	c.name = claimed
	if err := w.verify(c, head); err != nil {
		// Only a receipt that no sink has been allowed to commit may be given up.
		if before == original && w.FS.RenameNew(claimed, original) == nil {
			c.name = original
		}
		return err
	}
	return w.names.wait(w.FS)
}

func (w *watch) verify(c *candidate, head []byte) error {
	now, err := w.FS.Stat(c.name)
	if err != nil {
		return w.explain(c, "cannot examine it", err)
	}
	if !sameStamp(c.seen, now) {
		return adapter.ErrChanged
	}
	again, err := readPart(w.FS, c.name, 0, int64(len(head)))
	if err != nil {
		return w.explain(c, "cannot read it", err)
	}
	if !bytes.Equal(head, again) {
		return adapter.ErrChanged
	}
	return nil
}

// discard deletes a claimed file that the store holds.
func (w *watch) discard(c *candidate) (step, error) {
	switch err := w.FS.Remove(c.name); {
	case errors.Is(err, fs.ErrNotExist): // another node took it over, and will unpin it
	case err != nil:
		return step{}, fmt.Errorf("it has been received and will not be again, but cannot be deleted: %w", err)
	case c.stored.Unpin != nil:
		c.stored.Unpin()
	}
	return step{gone: true}, nil
}
