package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/format/flat"
	"github.com/postroom-io/postroom/internal/format/json"
	"github.com/postroom-io/postroom/internal/stage"
)

// readFormatFlags name a format other than XML, for split.
type readFormatFlags struct {
	flat flat.ReadSettings
	json json.ReadSettings
}

func (f *readFormatFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.flat.Document, "flat", "", "read flat files, with the schema of this `type`")
	flags.StringVar(&f.flat.Header, "header", "", "the `type` of a flat file's header")
	flags.StringVar(&f.flat.Trailer, "trailer", "", "the `type` of a flat file's trailer")
	flags.StringVar(&f.flat.Heading, "heading", "", "`what` to do with a first row that names the columns: refuse (default), skip or keep")
	flags.StringVar(&f.json.Root, "from-json", "", "read JSON, and make each document this `type`")
	flags.StringVar(&f.json.Items, "items", "", "the `path` of the JSON array that holds the documents, such as /orders")
	cmd.MarkFlagsMutuallyExclusive("flat", "from-json")
}

// choice is nil where no format is named.
func (f *readFormatFlags) choice(envelopes *[]string) (config.Choice[stage.DisassemblerSettings], error) {
	switch {
	case f.json.Root == "" && f.json.Items != "":
		return nil, errors.New("--items describes JSON; name the documents' type with --from-json")
	case f.flat.Document != "":
		return config.Choice[stage.DisassemblerSettings]{"flat": &f.flat}, nil
	case f.flat != flat.ReadSettings{}:
		return nil, errors.New("--header, --trailer and --heading describe a flat file; name its type with --flat")
	case f.json.Root != "":
		return config.Choice[stage.DisassemblerSettings]{"json": &f.json}, takeEnvelope(&f.json.Layout, envelopes)
	}
	return nil, nil
}

// takeEnvelope has --envelope name the object around the items of JSON.
func takeEnvelope(layout *json.Layout, envelopes *[]string) error {
	if len(*envelopes) > 1 {
		return errors.New("JSON has one envelope at most; give --envelope once")
	}
	for _, name := range *envelopes {
		layout.Envelope, *envelopes = name, nil
	}
	return nil
}

// writeFormatFlags name a format other than XML, for pack.
type writeFormatFlags struct {
	flat   flat.WriteSettings
	json   json.WriteSettings
	isJSON bool
}

func (f *writeFormatFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.flat.Document, "flat", "", "write a flat file, with the schema of this `type`")
	flags.StringVar(&f.flat.Header, "header", "", "the `type` of the flat file's header")
	flags.StringVar(&f.flat.Trailer, "trailer", "", "the `type` of the flat file's trailer")
	flags.BoolVar(&f.isJSON, "to-json", false, "write JSON: an array, unless --lines, --items or --envelope says otherwise")
	flags.BoolVar(&f.json.Lines, "lines", false, "write JSON lines")
	flags.StringVar(&f.json.Items, "items", "", "put the JSON array in an object, at this `path`")
	cmd.MarkFlagsMutuallyExclusive("flat", "to-json")
}

// choice is nil where no format is named.
func (f *writeFormatFlags) choice(envelopes *[]string) (config.Choice[stage.AssemblerSettings], error) {
	switch {
	case !f.isJSON && f.json != json.WriteSettings{}:
		return nil, errors.New("--lines and --items describe JSON; add --to-json")
	case f.flat.Document != "":
		return config.Choice[stage.AssemblerSettings]{"flat": &f.flat}, nil
	case f.flat != flat.WriteSettings{}:
		return nil, errors.New("--header and --trailer describe a flat file; name its type with --flat")
	case f.isJSON:
		return config.Choice[stage.AssemblerSettings]{"json": &f.json}, takeEnvelope(&f.json.Layout, envelopes)
	}
	return nil, nil
}
