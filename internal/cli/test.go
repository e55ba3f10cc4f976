package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/apptest"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/scaffold"
	"github.com/postroom-io/postroom/internal/wording"
)

type testFlags struct {
	config, junit string
	update        bool
}

func newTestCommand() *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test [NAME]...",
		Short: "Run the application's samples, and compare what each port would send",
		Long: `Run each folder in tests/, or those that are named. Its input.* goes through a
location, the filters, and every send port's maps and pipeline, with no store or
transport. What comes out is compared with expected/PORT/ and expected/suspended.txt.

The status is 1 on a difference, and 2 if a test cannot be run.`,
		Example: "  postroom test\n  postroom test --update new-partner\n  postroom test --junit report.xml",
		RunE:    f.run,
	}
	addConfigFlag(cmd, &f.config)
	cmd.Flags().BoolVar(&f.update, "update", false, "make what comes out the expected result")
	cmd.Flags().StringVar(&f.junit, "junit", "", "also write a JUnit report to this `file`")
	return cmd
}

func (f *testFlags) run(cmd *cobra.Command, names []string) error {
	app, err := config.Load(f.config, builtin.Parts)
	if err != nil {
		return err
	}
	tests, err := apptest.Find(app, names)
	if err != nil {
		return err
	}
	out, results := cmd.OutOrStdout(), make([]apptest.Result, len(tests))
	differing, broken := 0, 0
	for i, test := range tests {
		began, result := time.Now(), &results[i]
		result.Differences, result.Err = test.Run(cmd.Context(), app, f.update)
		switch result.Name, result.Took = test.Name, time.Since(began); {
		case result.Err != nil:
			broken++
			say(out, "ERROR    %s: %v", test.Name, result.Err)
		case len(result.Differences) == 0:
			say(out, "ok       %s", test.Name)
		case f.update:
			result.Differences = nil
			say(out, "updated  %s", test.Name)
		default:
			differing++
			say(out, "FAIL     %s", test.Name)
			for _, difference := range result.Differences {
				say(out, "  %s", difference)
			}
		}
	}
	say(out, "%d passed, %d failed", len(tests)-differing-broken, differing+broken)
	if f.junit != "" {
		report, err := apptest.JUnit(filepath.Base(app.Dir), results)
		if err = errors.Join(err, os.WriteFile(f.junit, report, 0o666)); err != nil {
			return err
		}
	}
	if broken > 0 {
		return fmt.Errorf("%s could not be run", wording.Count(broken, "test", "tests"))
	} else if differing > 0 {
		return errReported
	}
	return nil
}

// writeFirstTest makes a test of a new application's sample, and returns its
// folder within the application's. It makes none of a sample that is too large
// to keep under version control, or where there are tests already.
func writeFirstTest(ctx context.Context, configPath, sample string) (folder string, _ error) {
	const name, largest = "example", 100 << 10
	tests := filepath.Join(filepath.Dir(configPath), apptest.Folder)
	if info, err := os.Stat(sample); err != nil || info.Size() > largest {
		return "", err
	} else if _, err := os.Stat(tests); err == nil {
		return "", nil
	}
	data, err := os.ReadFile(sample)
	if err == nil {
		err = scaffold.App{{Name: "input" + filepath.Ext(sample), Content: data}}.Write(filepath.Join(tests, name))
	}
	if err != nil {
		return "", err
	}
	app, err := config.Load(configPath, builtin.Parts)
	if err != nil {
		return "", err
	}
	found, err := apptest.Find(app, nil)
	if err == nil {
		_, err = found[0].Run(ctx, app, true)
	}
	return path.Join(apptest.Folder, name), err
}
