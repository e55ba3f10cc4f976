package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

// TestTheTutorial saves each file that the page gives, types each command, and looks for each line of output that it shows.
func TestTheTutorial(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	var (
		blocks   = regexp.MustCompile("(?s)(.*?)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
		fileName = regexp.MustCompile("Save [^`]*`([^`]+)`")
		anyID    = regexp.MustCompile(`\b[0-9a-f]{8}-[0-9a-f-]{27}\b`)
	)
	dir, latestID, output := t.TempDir(), "", ""
	for _, block := range blocks {
		prose, language, text := block[1], block[2], block[3]
		if language != "console" {
			if err := os.WriteFile(filepath.Join(dir, fileName.FindStringSubmatch(prose)[1]), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			continue
		}
		for line := range strings.Lines(text) {
			line = anyID.ReplaceAllString(strings.TrimSuffix(line, "\n"), latestID)
			if command, typed := strings.CutPrefix(line, "$ "); typed {
				output = runTyped(t, dir, strings.Fields(command))
				latestID = anyID.FindString(output)
			} else if !strings.Contains(output, line) {
				t.Fatalf("the page shows\n%s\nand the output is\n%s", line, output)
			}
		}
	}
	if !strings.Contains(output, "<Sale") {
		t.Errorf("the tutorial did not end with the repaired sale, but with %q", output)
	}
}

// runTyped leaves the status alone, as the page shows a test that fails.
func runTyped(t *testing.T, dir string, words []string) string {
	command := testkit.Command(t, dir, words[1:]...)
	if words[0] != "postroom" {
		if _, err := exec.LookPath(words[0]); err != nil {
			testkit.Missing(t, words[0])
		}
		command = exec.CommandContext(t.Context(), words[0], words[1:]...)
		command.Dir = dir
	}
	output, _ := command.CombinedOutput()
	return string(output)
}
