package cli

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/biztalk"
	"github.com/postroom-io/postroom/internal/scaffold"
)

func newImportCommand() *cobra.Command {
	var dir string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import SOURCE... --out DIR",
		Short: "Turn a BizTalk application into a Postroom one",
		Long: `Read BizTalk binding files, and folders of projects, and
write postroom.yaml, the schemas and maps in use, and a report in DIR, which must
be new or empty. If a binding file is named, those inside the folders are ignored.
If the folders hold several applications, they are listed with a command for each.

A port that needs something that Postroom lacks holds its messages or takes none,
and an orchestration gets ports for a service to take its place. The status is then 1.`,
		Example: `  postroom import Orders/ --out orders
  postroom import Orders/ Shared.Schemas/ Orders.Prod.BindingInfo.xml --out orders`,
		Args: expect(cobra.MinimumNArgs(1), "name the binding files or project folders to import"),
		RunE: func(cmd *cobra.Command, sources []string) error {
			report, err := biztalk.Import(sources, dir)
			if err != nil {
				return err
			}
			if err := scaffold.ForGit(dir, biztalk.PrivateFolders...).Write(dir); err != nil {
				return err
			}
			if asJSON {
				err = writeJSON(cmd.OutOrStdout(), report)
			} else {
				printImport(cmd.OutOrStdout(), report)
			}
			if err == nil && !report.Complete() {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&dir, "out", "o", "", "the `folder` to create the application in")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func printImport(w io.Writer, report *biztalk.Report) {
	configPath := filepath.Join(report.Dir, biztalk.ConfigFile)
	fmt.Fprintln(w, report)
	say(w, "Wrote %s, and this report as %s.", configPath, biztalk.ReportFile)
	say(w, "Next: postroom check --config %s", configPath)
}
