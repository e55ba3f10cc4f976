package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/postroom-io/postroom/internal/adapter/file"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
)

// namedInputs checks the names before anything is received, so that a slip in the
// last one does not leave the user to work out which of the others were taken.
func namedInputs(app *config.App, location string, paths []string, stdin io.Reader) (none engine.NamedInputs, _ error) {
	if len(paths) == 0 && location == "" {
		return none, nil
	}
	l, err := app.Location(location)
	if err != nil {
		return none, err
	}
	if l.Disabled != "" {
		return none, fmt.Errorf("location %q is disabled: %s", l.ID(), l.Disabled)
	}
	for _, path := range paths {
		if path == "-" {
			continue
		}
		if info, err := os.Stat(path); err != nil {
			return none, err
		} else if info.IsDir() {
			return none, fmt.Errorf("%s is a folder; name the files in it", path)
		}
		if watcher := app.Watcher(path); watcher != nil {
			return none, fmt.Errorf("%s is in the drop folder of location %q, so naming it would receive it twice; leave the name out, or move the file", path, watcher.ID())
		}
	}
	return engine.NamedInputs{Location: l, Open: file.Named{Paths: paths, Stdin: stdin}.NewDrainer}, nil
}
