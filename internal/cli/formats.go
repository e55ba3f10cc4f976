package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/format/flat"
	"github.com/postroom-io/postroom/internal/stage"
)

// readFormatFlags name a format other than XML, for split.
type readFormatFlags struct {
	flat flat.ReadSettings
}

func (f *readFormatFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.flat.Document, "flat", "", "read flat files, with the schema of this `type`")
	flags.StringVar(&f.flat.Header, "header", "", "the `type` of a flat file's header")
	flags.StringVar(&f.flat.Trailer, "trailer", "", "the `type` of a flat file's trailer")
	flags.StringVar(&f.flat.Heading, "heading", "", "`what` to do with a first row that names the columns: refuse (default), skip or keep")
}

// choice is nil where no format is named.
func (f *readFormatFlags) choice() (config.Choice[stage.DisassemblerSettings], error) {
	switch {
	case f.flat.Document != "":
		return config.Choice[stage.DisassemblerSettings]{"flat": &f.flat}, nil
	case f.flat != flat.ReadSettings{}:
		return nil, errors.New("--header, --trailer and --heading describe a flat file; name its type with --flat")
	}
	return nil, nil
}

// writeFormatFlags name a format other than XML, for pack.
type writeFormatFlags struct {
	flat flat.WriteSettings
}

func (f *writeFormatFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.flat.Document, "flat", "", "write a flat file, with the schema of this `type`")
	flags.StringVar(&f.flat.Header, "header", "", "the `type` of the flat file's header")
	flags.StringVar(&f.flat.Trailer, "trailer", "", "the `type` of the flat file's trailer")
}

// choice is nil where no format is named.
func (f *writeFormatFlags) choice() (config.Choice[stage.AssemblerSettings], error) {
	switch {
	case f.flat.Document != "":
		return config.Choice[stage.AssemblerSettings]{"flat": &f.flat}, nil
	case f.flat != flat.WriteSettings{}:
		return nil, errors.New("--header and --trailer describe a flat file; name its type with --flat")
	}
	return nil, nil
}
