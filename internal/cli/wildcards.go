package cli

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
)

// withWildcards has a command expand * and ? in its arguments on Windows, whose shells leave that to programs.
func withWildcards(cmd *cobra.Command) *cobra.Command {
	if run := cmd.RunE; runtime.GOOS == "windows" {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			var paths []string
			for _, arg := range args {
				found, err := expandWildcards(arg)
				if err != nil {
					return err
				}
				paths = append(paths, found...)
			}
			return run(cmd, paths)
		}
	}
	return cmd
}

// expandWildcards differs from filepath.Glob as Windows does: only the last
// name is a pattern, letter case does not count, and [ is a plain character.
func expandWildcards(arg string) (paths []string, err error) {
	folder, name := filepath.Split(arg)
	if !strings.ContainsAny(name, "*?") {
		return []string{arg}, nil
	}
	entries, err := os.ReadDir(filepath.Clean(folder))
	if err != nil {
		return nil, err
	}
	pattern := strings.ReplaceAll(strings.ToLower(name), "[", `\[`)
	for _, entry := range entries {
		if matches, _ := path.Match(pattern, strings.ToLower(entry.Name())); matches && !entry.IsDir() {
			paths = append(paths, folder+entry.Name())
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no file matches %s", arg)
	}
	return paths, nil
}
