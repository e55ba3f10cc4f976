package apptest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/wording"
)

// expectation is a test's expected folder.
type expectation struct {
	// files holds those of each port's folder, by that folder's name.
	files     map[string][]expectedFile
	suspended []string
}

type expectedFile struct {
	name string
	body []byte
}

// folderOf names a port's folder, with _ for what some system would not allow there.
func folderOf(port string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`<>:"/\|?*`, r) {
			return '_'
		}
		return r
	}, strings.TrimRight(port, ".")+strings.Repeat("_", len(port)-len(strings.TrimRight(port, "."))))
}

func readExpected(dir string) (want expectation, _ error) {
	want.files = map[string][]expectedFile{}
	ports, err := os.ReadDir(dir)
	if err != nil {
		return want, err
	}
	for _, port := range ports {
		if !port.IsDir() || isHidden(port.Name()) {
			continue
		}
		files, err := os.ReadDir(filepath.Join(dir, port.Name()))
		if err != nil {
			return want, err
		}
		for _, file := range files {
			if isHidden(file.Name()) {
				continue
			}
			body, err := os.ReadFile(filepath.Join(dir, port.Name(), file.Name()))
			if err != nil {
				return want, err
			}
			want.files[port.Name()] = append(want.files[port.Name()], expectedFile{file.Name(), body})
		}
	}
	text, err := readText(filepath.Join(dir, suspendedFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return want, err
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			want.suspended = append(want.suspended, line)
		}
	}
	return want, nil
}

// comparison is how an outcome differs from what is expected.
type comparison struct {
	differences []string
	// missing holds, by folder, the files that no output matched, and extra the outputs that matched no file.
	missing map[string][]expectedFile
	extra   map[string][]output
}

// compare matches outputs and files by their content. BizTalk's have names that mean nothing.
func compare(want expectation, got *outcome, form form) *comparison {
	c := &comparison{missing: map[string][]expectedFile{}, extra: map[string][]output{}}
	sent := map[string][]output{}
	for folder := range want.files {
		sent[folder] = nil
	}
	for _, port := range slices.Sorted(maps.Keys(got.sent)) {
		sent[folderOf(port)] = append(sent[folderOf(port)], got.sent[port]...)
	}
	for _, folder := range slices.Sorted(maps.Keys(sent)) {
		c.missing[folder], c.extra[folder] = unmatched(want.files[folder], sent[folder],
			func(f expectedFile) string { return form.key(f.body) }, func(o output) string { return form.key(o.body) })
		c.describe(folder, form)
	}
	missing, extra := unmatched(want.suspended, got.suspended, func(line string) string { return line }, func(s suspension) string { return s.line })
	for _, line := range missing {
		c.differences = append(c.differences, fmt.Sprintf("%s expects %q, which did not happen", suspendedFile, line))
	}
	for _, s := range extra {
		c.differences = append(c.differences, fmt.Sprintf("suspended, and not in %s: %s: %v", suspendedFile, s.line, s.failure))
	}
	return c
}

// unmatched pairs off those with equal keys, and returns the rest of each list.
func unmatched[W, G any](want []W, got []G, wantKey func(W) string, gotKey func(G) string) (missing []W, extra []G) {
	keys, unpaired := make([]string, len(want)), map[string]int{}
	for i, w := range want {
		keys[i] = wantKey(w)
		unpaired[keys[i]]++
	}
	for _, g := range got {
		if key := gotKey(g); unpaired[key] > 0 {
			unpaired[key]--
		} else {
			extra = append(extra, g)
		}
	}
	for i, w := range want {
		if unpaired[keys[i]] > 0 {
			unpaired[keys[i]]--
			missing = append(missing, w)
		}
	}
	return missing, extra
}

// mostDescribed bounds the files of one port that are set against their nearest output.
const mostDescribed = 10

func (c *comparison) describe(folder string, form form) {
	missing, extra := c.missing[folder], make([][]fact, len(c.extra[folder]))
	for i, o := range c.extra[folder] {
		extra[i] = form.facts(o.body)
	}
	for i, file := range missing {
		name := folder + "/" + file.name
		if i == mostDescribed {
			c.differences = append(c.differences, fmt.Sprintf("%s: and %s that nothing matches", folder, wording.Count(len(missing)-i, "more file", "more files")))
			return
		} else if len(extra) == 0 {
			c.differences = append(c.differences, name+" is expected, and was not sent")
			continue
		}
		facts := form.facts(file.body)
		nearest := nearestTo(facts, extra)
		c.differences = append(c.differences, name+": "+firstDifference(facts, extra[nearest]))
		extra = slices.Delete(extra, nearest, nearest+1)
	}
	if len(extra) > 0 {
		c.differences = append(c.differences, fmt.Sprintf("%s: %s more than expected", folder, wording.Count(len(extra), "message", "messages")))
	}
}

// apply makes the outcome what is expected. A file that matches is left as it is, since it may be BizTalk's own.
func (c *comparison) apply(dir string, got *outcome) error {
	var lines strings.Builder
	for _, s := range got.suspended {
		lines.WriteString(s.line + "\n")
	}
	err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, suspendedFile), []byte(lines.String()), 0o666))
	for folder, files := range c.missing {
		for _, file := range files {
			err = errors.Join(err, os.Remove(filepath.Join(dir, folder, file.name)))
		}
		_ = os.Remove(filepath.Join(dir, folder)) // only if it is now empty
	}
	for folder, outputs := range c.extra {
		number := 0
		for _, o := range outputs {
			var path string
			for taken := true; taken; {
				number++
				path = filepath.Join(dir, folder, fmt.Sprintf("%04d%s", number, o.extension()))
				_, statErr := os.Lstat(path)
				taken = statErr == nil
			}
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, o.body, 0o666))
		}
	}
	return err
}

func (o output) extension() string {
	_, subtype, _ := strings.Cut(o.mediaType, "/")
	if subtype == "json" || subtype == "html" || subtype == "xml" || subtype == "csv" {
		return "." + subtype
	} else if _, isXML := (form{}).xmlFacts(o.body); isXML {
		return ".xml"
	}
	return ".txt"
}
