package cli

import (
	"bufio"
	"bytes"
	"cmp"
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
	reader, size, err := openInput(p.cmd, source)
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
	case first < 0 && strings.EqualFold(filepath.Ext(source), ".xml"), first >= 0 && start[first] != '{' && start[first] != '[':
		return p.addDocument(source, size)
	case len(start) > 0 && start[0] >= 0x80: // PowerShell redirects as UTF-16
		return p.addRecords(source, transform.NewReader(p.input, unicode.BOMOverride(encoding.UTF8Validator)))
	default:
		return p.addRecords(source, p.input)
	}
}

func (p *packer) documentLimit() int64 {
	return cmp.Or(int64(p.settings.Limits.DocumentSize), xmlscan.DefaultDocumentSize)
}

func (p *packer) addDocument(source string, size int64) error {
	p.document.Reset()
	p.document.Grow(int(min(size, p.documentLimit())) + 1 + bytes.MinRead)
	// One byte too many is enough for the assembler to refuse it.
	_, err := p.document.ReadFrom(io.LimitReader(p.input, p.documentLimit()+1))
	if err == nil {
		err = p.batch.Add(message.Context(nil), p.document.Bytes())
	}
	p.bar.add(1)
	return p.refuse(source, err)
}

func (p *packer) addRecords(source string, input io.Reader) error {
	for records := newRecordReader(input, p.catalog, p.documentLimit()); ; p.bar.add(1) {
		record, err := records.next()
		if err != nil {
			return p.endRecords(source, err)
		}
		if err := p.addRecord(record); err != nil {
			if err := p.refuse(fmt.Sprintf("%s:%d", source, record.line), err); err != nil {
				return err
			}
		}
	}
}

func (p *packer) endRecords(source string, cause error) error {
	if failure, ok := errors.AsType[*message.Failure](cause); ok {
		p.note(source, failure) // what follows cannot be found, so this is never recoverable
		return errReported
	}
	if errors.Is(cause, io.EOF) {
		return nil
	}
	return cause
}

func (p *packer) addRecord(record *splitRecord) error {
	switch {
	case record.suspended:
		p.report.LeftOut++
		return nil
	case !record.hasBody:
		return message.Failf(message.AssemblyFailed, `the record has no "body"; give lines as postroom split --json writes them`)
	default:
		return p.batch.Add(&record.properties, record.body)
	}
}
