package project

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Error(err)
	}
	return string(text)
}

func anchors(page string) (all []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksLeadSomewhere(t *testing.T) {
	const readme = "../../README.md"
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range pages {
		if !strings.Contains(read(t, readme), "(docs/"+filepath.Base(page)) {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, readme, "../../CHANGELOG.md") {
		prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(read(t, page), "")
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(prose, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.Contains(anchors(read(t, target)), link[2]) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}

func TestEveryFailureCodeIsExplained(t *testing.T) {
	page := read(t, "../../docs/errors.md")
	for _, code := range message.Codes {
		if !strings.Contains(page, "| `"+string(code)+"` |") {
			t.Errorf("docs/errors.md lacks %s", code)
		}
	}
}
