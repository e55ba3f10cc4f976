package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// document is a configuration file that has been decoded, but not yet checked.
type document struct {
	*report
	source   source
	root     ast.Node
	settings File
}

func decodeFile(path string, data []byte, parts Parts) *document {
	d := &document{report: &report{file: path, lines: map[string]int{}}}
	var err error
	if d.source, err = newSource(data); err != nil {
		d.errorf(nil, "%v", err)
	} else if d.root = d.source.parse(d.report); d.root != nil {
		newDecoder(d.report, parts, d.root).decode(d.root, reflect.ValueOf(&d.settings).Elem(), nil, field{})
	}
	return d
}

// source is the text of a configuration file, and how to save it the same way.
type source struct {
	lines []string
	// ends holds each line's ending, which for the last is empty.
	ends     []string
	encoding encoding.Encoding
}

func newSource(data []byte) (source, error) {
	s := source{encoding: encoding.Nop}
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		s.encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		s.encoding = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		s.encoding = unicode.UTF8BOM
	}
	data, err := s.encoding.NewDecoder().Bytes(data)
	lineEnd := regexp.MustCompile(`\r\n?|\n`)
	s.lines, s.ends = lineEnd.Split(string(data), -1), append(lineEnd.FindAllString(string(data), -1), "")
	return s, err
}

func (s source) bytes() ([]byte, error) {
	var text []byte
	for i, line := range s.lines {
		text = append(append(text, line...), s.ends[i]...)
	}
	return s.encoding.NewEncoder().Bytes(text)
}

// insert adds a line after that many others, and ends it as the one before.
func (s *source) insert(after int, line string) {
	end := cmp.Or(s.ends[after-1], s.ends[0], "\n")
	s.lines, s.ends = slices.Insert(s.lines, after, line), slices.Insert(s.ends, after-1, end)
}

// parse returns the root of the file's one YAML document, or reports why there is none.
func (s source) parse(r *report) ast.Node {
	// Text copied from a web page brings spaces that YAML takes for part of a key or a value.
	oddSpace := regexp.MustCompile(`^[^"'#]*([\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}\x{feff}])`)
	for i, line := range s.lines {
		if found := oddSpace.FindStringSubmatch(line); found != nil {
			r.add(i+1, nil, false, fmt.Sprintf("this line has a no-break or other special space (%U); type a plain one, or put the value in quotes", []rune(found[1])[0]))
			return nil
		}
		if !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\ufffd") {
			r.add(i+1, nil, false, "this line is not UTF-8 text; save the file as UTF-8")
			return nil
		}
	}
	file, err := parser.ParseBytes([]byte(strings.Join(s.lines, "\n")), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		line, text := 0, err.Error()
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			line, text = syntax.GetToken().Position.Line, syntax.GetMessage()
		}
		line, text = s.explain(line, text)
		r.add(line, nil, false, text)
		return nil
	}
	var root ast.Node
	for _, document := range file.Docs {
		switch {
		case document.Body == nil || document.Body.Type() == ast.DirectiveType:
		case root == nil:
			root = document.Body
		default:
			r.add(lineOf(document.Body), nil, false, "a second YAML document starts here; remove the --- above it")
		}
	}
	if root == nil {
		r.add(1, nil, false, "the file has no settings; `postroom init DIR` writes one to start from")
	}
	return root
}

const (
	backslashAdvice = "in double quotes a backslash starts an escape; write the path with forward slashes, or in single quotes"
	quoteAdvice     = `a value that starts with *, %, @ or {, or that holds ": ", must be in quotes`
)

// explain turns the parser's complaint into the slip that usually causes it.
func (s source) explain(line int, complaint string) (int, string) {
	tabbed := regexp.MustCompile(`^ *\t\s*[^\s#]`)
	for i, text := range s.lines[:min(line+1, len(s.lines))] {
		if tabbed.MatchString(text) {
			return i + 1, "this line is indented with a tab, which YAML does not allow; indent with spaces"
		}
	}
	complaint = "not valid YAML: " + complaint
	if line < 1 || line > len(s.lines) {
		return line, complaint
	}
	switch text := s.lines[line-1]; {
	case strings.HasPrefix(text, "```"):
		return line, "this line is a Markdown code fence; remove it"
	case regexp.MustCompile(`[:,\[-]\s*"[^"]*\\`).MatchString(text):
		return line, complaint + "; " + backslashAdvice
	case regexp.MustCompile(`: +([*%@]|[^{\s].*: |.*\$\{)`).MatchString(text):
		return line, complaint + "; " + quoteAdvice
	}
	return line, complaint + "; check the indentation, quotes and brackets here and on the line above"
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }
