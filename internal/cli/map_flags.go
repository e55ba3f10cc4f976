package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	textransform "golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/winpath"
)

// mapFlags are the flags of a command that loads a map.
type mapFlags struct {
	options   transform.Options
	functions string
}

func (f *mapFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.functions, "functions", "", "a YAML `file` whose functions key gives tables for external methods")
	cmd.Flags().StringVar(&f.options.Culture, "culture", "", "the `name` of the culture for a map's C# and sorting (default en-US)")
	cmd.Flags().StringVar(&f.options.Root, "root", "", "the `folder` below which a map may read files (default its project's, or its own)")
}

func (f *mapFlags) load(file string) (_ *transform.Map, err error) {
	if f.functions != "" {
		if f.options.Functions, err = readFunctions(f.functions); err != nil {
			return nil, err
		}
	}
	loaded, _, err := transform.Load(file, f.options)
	return loaded, err
}

// readFunctions reads the functions key of a YAML file, which may be an application's configuration.
func readFunctions(file string) (map[string]transform.Function, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	data, _, _ = textransform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // which replaces what it cannot read
	var top struct {
		Functions yaml.RawMessage `yaml:"functions"`
	}
	var functions map[string]transform.Function
	if err = yaml.Unmarshal(data, &top); err == nil {
		err = yaml.UnmarshalWithOptions(top.Functions, &functions, yaml.Strict())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", file, yaml.FormatError(err, false, false))
	}
	if len(functions) == 0 {
		return nil, fmt.Errorf(`%s has no functions; write them as functions: {"Acme.Config.Read": {table: settings.csv}}`, file)
	}
	for name, f := range functions {
		if f.Table != "" {
			f.Table = winpath.Join(filepath.Dir(file), f.Table)
		}
		functions[name] = f
	}
	return functions, nil
}
