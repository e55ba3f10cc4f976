package folder

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/adapter"
)

// A claimed file is named ORIGINAL.RECEIPT-TURN-OWNER.postroom-wip. The receipt
// stays for the file's life. The turn changes whenever a node takes the file
// over, so that the previous holder can no longer give it back. The owner stands
// for the store, the only one that knows whether the receipt was committed.
const (
	claimSuffix   = ".postroom-wip"
	receiptLength = 20
	turnLength    = 5
)

// claimEnding has no owner in the claims of the first release.
var claimEnding = regexp.MustCompile(`.(\.(\w{20})-\w{5}(?:-(\w{8}))?\.postroom-wip)$`)

// claimName is the parts of a file's name. One that is not claimed has only an original.
type claimName struct{ original, receipt, owner string }

func randomText(length int) string { return strings.ToLower(rand.Text()[:length]) }

func shortHash(text string) string { return fmt.Sprintf("%08x", uint32(xxhash.Sum64String(text))) }

// nextTurn spells the name with a new turn.
func (n claimName) nextTurn() string {
	original, ending := n.original, "."+n.receipt+"-"+randomText(turnLength)+"-"+n.owner+claimSuffix
	if room := maxName - len(ending); len(original) > room {
		// Both ends stay, so that the mask still matches, and the hash keeps names apart.
		middle := "~" + shortHash(original) + "~"
		keep := (room - len(middle)) / 2
		original = strings.ToValidUTF8(original[:keep]+middle+original[len(original)-keep:], "")
	}
	return original + ending
}

func parseClaim(name string) claimName {
	if strings.HasSuffix(name, claimSuffix) {
		if parts := claimEnding.FindStringSubmatch(name); parts != nil {
			return claimName{strings.TrimSuffix(name, parts[1]), parts[2], parts[3]}
		}
	}
	return claimName{original: name}
}

func isClaimed(name string) bool { return parseClaim(name).receipt != "" }

// claim renames the file, and makes sure that it got the one that was read.
func (w *watch) claim(c *candidate, original string, head []byte) error {
	switch now, err := w.FS.Stat(c.name); {
	case errors.Is(err, fs.ErrNotExist):
		w.Env.Log.Warn("a file went away after it was read, and is not received; does another program take files from this folder?", "file", w.FS.Path(c.name))
		return adapter.ErrChanged
	case err != nil:
		return w.explain(c, "cannot examine it", err)
	case !sameFile(c.seen, now), w.AskingBarsWriters && w.askWriters(c) == OpenForWriting:
		return adapter.ErrChanged
	}
	before := c.name
	if !c.held {
		claimed := claimName{original, c.receipt, w.owner}.nextTurn()
		if err := w.FS.Rename(before, claimed); err != nil {
			// The new name is different each time, and the same trouble is to be reported once.
			if rename, ok := errors.AsType[*os.LinkError](err); ok {
				err = rename.Err
			}
			return w.explain(c, "it is not published, because it could not be removed afterwards", err)
		}
		c.name, c.held = claimed, true
		w.outlivesReading.Store(true)
	}
	now, err := w.verify(c, head)
	if err != nil {
		// Only a receipt that no sink has been allowed to commit may be given up.
		if before == original && w.FS.RenameNew(c.name, original) == nil {
			c.name, c.held = original, false
		}
		return err
	}
	// An object store renames by copying, which gives the file a new time.
	redated := !now.ModTime().Equal(c.seen.ModTime())
	if c.seen = now; redated && now.Size() > int64(len(head)) {
		return adapter.ErrChanged // to be read again under the claim
	}
	if err := w.removeMarker(original); err != nil {
		return err
	}
	return w.names.wait(w.FS)
}

// verify compares the claimed file's size and first bytes with what was read. A
// writer may also have opened it since, and not written yet.
func (w *watch) verify(c *candidate, head []byte) (fs.FileInfo, error) {
	now, err := w.FS.Stat(c.name)
	if err != nil {
		return nil, w.explain(c, "cannot examine it", err)
	}
	if now.Size() != c.seen.Size() || !now.Mode().IsRegular() || w.FS.Writers(c.name) == OpenForWriting {
		return nil, adapter.ErrChanged
	}
	again, err := readPart(w.FS, c.name, 0, int64(len(head)))
	if err != nil {
		return nil, w.explain(c, "cannot read it", err)
	}
	if !bytes.Equal(head, again) {
		return nil, adapter.ErrChanged
	}
	return now, nil
}
