package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// listPackSources replaces each folder by its XML files, leaving out the output.
func listPackSources(inputs []string, out string) (sources []string, _ error) {
	if len(inputs) == 0 {
		return []string{"-"}, nil
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err != nil || !info.IsDir() {
			sources = append(sources, input)
			continue
		}
		files, err := xmlFilesIn(input)
		if err != nil {
			return nil, err
		}
		if replaced, err := os.Stat(out); err == nil {
			files = slices.DeleteFunc(files, func(file string) bool {
				info, err := os.Stat(file)
				return err == nil && os.SameFile(info, replaced)
			})
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("%s holds no .xml files; name the folder that does, or the files themselves", input)
		}
		sources = append(sources, files...)
	}
	return sources, nil
}

// xmlFilesIn sorts as people do, with doc2 before doc10.
func xmlFilesIn(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	digits := regexp.MustCompile(`\d+`)
	var files []string
	keys := map[string]string{}
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !strings.HasPrefix(name, ".") && strings.EqualFold(filepath.Ext(name), ".xml") {
			file := filepath.Join(folder, name)
			files = append(files, file)
			keys[file] = digits.ReplaceAllStringFunc(name, func(number string) string { return fmt.Sprintf("%020s", number) })
		}
	}
	slices.SortStableFunc(files, func(a, b string) int { return strings.Compare(keys[a], keys[b]) })
	return files, nil
}

// addSource tells XML from JSON by the first character.
func (p *packer) addSource(source string) error {
	reader, _, err := openInput(p.cmd, source)
	if err != nil {
		return err
	}
	defer reader.Close()
	if p.input == nil {
		p.input = bufio.NewReader(nil)
	}
	p.input.Reset(reader)
	start, err := p.input.Peek(p.input.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	first := slices.IndexFunc(start, func(c byte) bool { return c > ' ' && c < 0x80 })
	switch {
	case first < 0 && strings.EqualFold(filepath.Ext(source), ".xml"), first >= 0 && start[first] != '{':
		return p.addDocument(source)
	case len(start) > 0 && start[0] >= 0x80: // PowerShell redirects as UTF-16
		return p.addRecords(source, transform.NewReader(p.input, unicode.BOMOverride(encoding.UTF8Validator)))
	default:
		return p.addRecords(source, p.input)
	}
}

func (p *packer) addDocument(source string) error {
	p.document.Reset()
	_, err := p.document.ReadFrom(io.LimitReader(p.input, xmlscan.DefaultDocumentSize+1))
	switch {
	case err != nil:
	case p.document.Len() > xmlscan.DefaultDocumentSize:
		err = message.Failf(message.LimitExceeded, "%s", xmlscan.TooLarge(xmlscan.DefaultDocumentSize))
	default:
		err = p.batch.Add(message.Context(nil), p.document.Bytes())
	}
	p.bar.add(1)
	return p.refuse(source, err)
}

func (p *packer) addRecords(source string, input io.Reader) error {
	records := newRecordReader(input, p.catalog)
	for {
		record, err := records.next()
		if failure, ok := errors.AsType[*message.Failure](err); ok {
			p.note(source, failure) // what follows cannot be found, so this is never recoverable
			return errReported
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case record.suspended:
			p.report.LeftOut++
			continue
		case !record.hasBody:
			err = message.Failf(message.AssemblyFailed, `the record has no "body"; give lines as postroom split --json writes them`)
		default:
			err = p.batch.Add(&record.properties, record.body)
		}
		if p.bar.add(1); err != nil {
			if err := p.refuse(fmt.Sprintf("%s:%d", source, record.line), err); err != nil {
				return err
			}
		}
	}
}
