package cli

import (
	"bufio"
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
	case first < 0 && strings.EqualFold(filepath.Ext(source), ".xml"), first >= 0 && start[first] != '{' && start[first] != '[':
		return p.addDocument(source)
	case len(start) > 0 && start[0] >= 0x80: // PowerShell redirects as UTF-16
		return p.addRecords(source, transform.NewReader(p.input, unicode.BOMOverride(encoding.UTF8Validator)))
	default:
		return p.addRecords(source, p.input)
	}
}

func (p *packer) documentLimit() int64 {
	return cmp.Or(int64(p.settings.Limits.DocumentSize), xmlscan.DefaultDocumentSize)
}

func (p *packer) addDocument(source string) error {
	p.document.Reset()
	// One byte too many is enough for the assembler to refuse it.
	_, err := p.document.ReadFrom(io.LimitReader(p.input, p.documentLimit()+1))
	if err == nil {
		err = p.batch.Add(message.Context(nil), p.document.Bytes())
	}
	p.bar.add(1)
	return p.refuse(source, err)
}

// recordRun is some consecutive records, and the error that followed them.
type recordRun struct {
	records []splitRecord
	lines   []int
	// bodies and properties back the records' slices.
	bodies     []byte
	properties message.Context
	err        error
}

func (run *recordRun) fill(from *recordReader) {
	const mostRecords, mostBytes = 2048, 256 << 10
	run.records, run.lines, run.bodies, run.properties = run.records[:0], run.lines[:0], run.bodies[:0], run.properties[:0]
	for len(run.records) < mostRecords && len(run.bodies) < mostBytes {
		var borrowed *splitRecord
		if borrowed, run.err = from.next(); run.err != nil {
			return
		}
		record := *borrowed
		run.bodies, run.properties = append(run.bodies, record.body...), append(run.properties, record.properties...)
		record.body, record.properties = run.bodies[len(run.bodies)-len(record.body):], run.properties[len(run.properties)-len(record.properties):]
		run.records, run.lines = append(run.records, record), append(run.lines, from.line())
	}
}

// addRecords decodes the JSON on a second core, one run ahead of the XML.
func (p *packer) addRecords(source string, input io.Reader) error {
	const runs = 2
	filled, free := make(chan *recordRun, runs), make(chan *recordRun, runs)
	defer close(free)
	for range runs {
		free <- new(recordRun)
	}
	go func() {
		records := newRecordReader(input, p.catalog, p.documentLimit())
		for run := range free {
			run.fill(records)
			ended := run.err != nil
			if filled <- run; ended {
				return
			}
		}
	}()
	for {
		run := <-filled
		for i := range run.records {
			if err := p.addRecord(&run.records[i]); err != nil {
				if err := p.refuse(fmt.Sprintf("%s:%d", source, run.lines[i]), err); err != nil {
					return err
				}
			}
		}
		p.bar.add(int64(len(run.records)))
		switch failure, isFailure := errors.AsType[*message.Failure](run.err); {
		case isFailure:
			p.note(source, failure) // what follows cannot be found, so this is never recoverable
			return errReported
		case errors.Is(run.err, io.EOF):
			return nil
		case run.err != nil:
			return run.err
		}
		free <- run
	}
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
