package config

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/adapter"
)

// Fingerprint is the same on two machines whose configuration, schemas and maps say
// the same, wherever the files lie. It reads the files again.
func (a *App) Fingerprint() string {
	sum := xxhash.Sum64String(strings.Join(a.text, "\n"))
	a.eachFile(func(path string) {
		data, _ := os.ReadFile(path) // a file that has gone counts as empty, and so as changed
		sum += xxhash.Sum64(data)
	})
	return fmt.Sprintf("%016x", sum)
}

// Stamp changes whenever the configuration file, a schema or a map is saved, added or
// removed. It reads no file, so it can be asked every second.
func (a *App) Stamp() uint64 {
	stamp := xxhash.New()
	stampFiles(stamp, a.Path)
	a.eachFile(func(path string) { stampFiles(stamp, path) })
	return stamp.Sum64()
}

func stampFiles(w io.Writer, paths ...string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(w, path, info.Size(), info.ModTime().UnixNano())
		}
	}
}

// signature sums up settings, and the secrets and files that their transports read when they start.
func signature(settings any, transports ...adapter.Config) uint64 {
	sum := xxhash.New()
	_ = json.NewEncoder(sum).Encode(settings) // they were read from YAML, so they are plain data
	for _, transport := range transports {
		traits := transport.Traits()
		stampFiles(sum, traits.Files...)
		for _, secret := range traits.Secrets {
			value, err := secret.Reveal()
			fmt.Fprintln(sum, value, err)
		}
	}
	return sum.Sum64()
}

// eachFile visits the schemas, and what the maps have read.
func (a *App) eachFile(visit func(path string)) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(a.mapFiles))) {
		visit(path)
	}
	for _, root := range a.schemas {
		root, _ = filepath.EvalSymlinks(root)
		// Loading reports what cannot be read; here it is merely absent.
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			if strings.EqualFold(filepath.Ext(path), ".xsd") {
				visit(path)
			}
			return nil
		})
	}
}
