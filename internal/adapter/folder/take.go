package folder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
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
//     Its marker, if any, goes with that.
//  3. The sink commits the messages and the receipt together.
//  4. Delete the claimed file.
//
// A claimed file that is found later is offered again with the same receipt,
// and the store knows whether step 3 happened.
func (w *watch) take(ctx context.Context, c *candidate, mayGrow bool) (step, error) {
	if size := c.seen.Size(); size < largeFile {
		if err := w.small.Acquire(ctx, size); err != nil {
			return step{}, err
		}
		defer w.small.Release(size)
	} else {
		select {
		case w.large <- struct{}{}:
			defer func() { <-w.large }()
		default:
			return step{wait: firstRetry}, nil
		}
	}
	claim := parseClaim(c.name)
	c.receipt = cmp.Or(claim.receipt, randomText(receiptLength))
	w.claiming.Store(c.receipt, nil)

	start := time.Now()
	answer, err := w.offer(ctx, c, claim.original, mayGrow)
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
	if !c.held { // it was a last copy, and any file of its name is a new one
		unpin(&answer)
		return step{gone: true}, nil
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
	path := strings.ToValidUTF8(w.FS.Path(sourceName(original)), "_")
	item := &adapter.Item{
		Source: path, Body: content, Size: size, Context: w.Describe(path, c.seen),
		SuspendFailed: true, Receipt: "file:" + c.receipt, Pin: true,
	}
	if _, gone := content.(LastCopy); gone && w.wentByReading(original) {
		return w.storeLastCopy(ctx, c, item)
	}
	head, err := readStart(content, min(size, headLength))
	if err != nil {
		return adapter.Answer{}, w.explain(c, "cannot read it", err)
	}
	if size <= headLength {
		item.Body = bytes.NewReader(head)
		_ = release() // Windows lets nobody replace a file that is open
	}
	item.MayGrow = mayGrow
	item.Confirm = func() error {
		_ = release() // some servers will not rename a file that is open
		return w.claim(c, original, head)
	}
	return w.sink(ctx, item)
}

// explain tells a file that was changed, taken away or is being written from a real fault.
func (w *watch) explain(c *candidate, what string, cause error) error {
	if now, err := w.FS.Stat(c.name); errors.Is(err, fs.ErrNotExist) || err == nil && (!sameFile(c.seen, now) || w.askWriters(c) == OpenForWriting) {
		return adapter.ErrChanged
	}
	return fmt.Errorf("%s: %w", what, cause)
}

// discard deletes a claimed file that the store holds.
func (w *watch) discard(c *candidate) (step, error) {
	switch err := w.FS.Remove(c.name); {
	case errors.Is(err, fs.ErrNotExist): // another node took it over, and will unpin it
	case err != nil:
		return step{}, fmt.Errorf("it has been received and will not be again, but cannot be deleted: %w", err)
	default:
		unpin(c.stored)
	}
	return step{gone: true}, nil
}

func unpin(answer *adapter.Answer) {
	if answer.Unpin != nil {
		answer.Unpin()
	}
}
