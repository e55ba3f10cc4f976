package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/durable"
)

// creating keeps one port from seeing the empty folders that another has half made.
var creating sync.Mutex

// mountGuard keeps a folder on a share from being mistaken for the one of the
// same path beneath the share's mount point.
type mountGuard struct {
	path, application string
	// record is the file that remembers the mount point, or "".
	record string
	log    *slog.Logger
	// listed holds the mount points above the folder that the system means to mount.
	listed []string

	mu sync.Mutex
	// seen is the mount point under which the folder was last found, or "".
	seen string
	// found is the folder as it was last reached, or nil.
	found fs.FileInfo
}

func newMountGuard(path, application string, env adapter.Env) *mountGuard {
	g := &mountGuard{path: path, application: application, log: env.Log}
	if env.StateDir != "" {
		g.record = filepath.Join(env.StateDir, fmt.Sprintf(".postroom-mount-%016x", xxhash.Sum64String(path)))
		seen, _ := os.ReadFile(g.record) // most folders have none
		g.seen = string(seen)
	}
	table, _ := os.ReadFile("/etc/fstab") // nor has every system
	g.listed = slices.DeleteFunc(listedAbove(resolved(path), string(table)), g.holdsApplication)
	return g
}

// listedAbove returns the mount points in an fstab that hold the path.
func listedAbove(path, table string) (points []string) {
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 2 && !strings.HasPrefix(fields[0], "#") {
			point := filepath.Clean(strings.ReplaceAll(fields[1], `\040`, " "))
			if point != "/" && filepath.IsAbs(point) && within(path, resolved(point)) {
				points = append(points, point)
			}
		}
	}
	return points
}

// Reach implements folder.FS.
func (g *mountGuard) Reach() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if now, err := os.Stat(g.path); err == nil && os.SameFile(g.found, now) {
		return nil
	}
	for _, point := range g.listed {
		if !isMountPoint(point) {
			return fmt.Errorf("%s is out of reach, because %s is in /etc/fstab and is not mounted; mount it", g.path, point)
		}
	}
	if g.seen != "" && !isMountPoint(g.seen) {
		if _, err := os.Stat(g.record); g.record == "" || !errors.Is(err, fs.ErrNotExist) {
			return g.unmounted()
		}
		g.seen = ""
	}
	if err := g.create(); err != nil {
		return err
	}
	found, err := os.Stat(g.path)
	if err != nil {
		return err
	}
	g.remember()
	// Checked last, so that what was found is not the bare folder of a share that has just gone.
	if g.seen != "" && !isMountPoint(g.seen) {
		return g.unmounted()
	}
	g.found = found
	return nil
}

func (g *mountGuard) unmounted() error {
	remedy := "restart Postroom"
	if g.record != "" {
		remedy = "delete " + g.record
	}
	return fmt.Errorf("%s is out of reach, because %s is no longer mounted; mount it, or %s if it has gone for good", g.path, g.seen, remedy)
}

// create makes a missing folder, unless that would be below an empty one, which is
// all that shows of a share that has never been mounted. One level is made in
// the application's folder and the temporary one, where `mkdir out` is likelier.
func (g *mountGuard) create() error {
	creating.Lock()
	defer creating.Unlock()
	base := existingPart(g.path)
	ordinary := g.found != nil || base == g.application || base == g.path ||
		base == filepath.Dir(g.path) && (within(base, g.application) || within(base, os.TempDir()))
	if showsMountPoints && !ordinary && isEmpty(base) && !isMountPoint(base) {
		return fmt.Errorf("%s is missing, and %s is empty, as the mount point of a share is; mount the share, or create the folder yourself", g.path, base)
	}
	return durable.MakeFolder(g.path, 0o777)
}

// holdsApplication is true of a mount that cannot go unnoticed, and that need
// not be there once the application has been moved.
func (g *mountGuard) holdsApplication(point string) bool {
	return within(resolved(g.application), resolved(point))
}

// remember notes the nearest mount point above the folder.
func (g *mountGuard) remember() {
	point := resolved(g.path)
	for ; !isMountPoint(point); point = filepath.Dir(point) {
		if point == filepath.Dir(point) {
			return
		}
	}
	if point == g.seen || g.holdsApplication(point) {
		return
	}
	if g.seen = point; g.record == "" {
		return
	}
	if err := durable.WriteFile(g.record, []byte(point)); err != nil {
		g.log.Warn("cannot note that a folder is on a share, so only /etc/fstab will show that after a restart", "folder", g.path, "error", err)
		g.record = ""
	}
}

func existingPart(path string) string {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && path != filepath.Dir(path) {
		return existingPart(filepath.Dir(path))
	}
	return path
}

// resolved follows the links in as much of the path as exists.
func resolved(path string) string {
	base := existingPart(path)
	target, err := filepath.EvalSymlinks(base)
	if err != nil {
		return path
	}
	return filepath.Join(target, strings.TrimPrefix(path, base))
}

func within(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

func isEmpty(path string) bool {
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}
