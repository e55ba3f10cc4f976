package transform

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
)

// Function stands in for a method of an external assembly.
type Function struct {
	Table     string  `yaml:"table" doc:"A CSV file with a column for each argument, and the result last."`
	Separator string  `yaml:"separator,omitempty" doc:"The character between the table's columns. The default is a comma."`
	Default   *string `yaml:"default,omitempty" doc:"The result for arguments that no row has. Without it, they fail the document."`
}

// endOfArgument is a character that XML does not allow.
const endOfArgument = "\x00"

// tableUse is a function as it is called with so many arguments.
type tableUse struct {
	name string
	args int
}

func (x *extensions) bindTable(name string, f Function, args int) (_ xpath.Function, err error) {
	if f.Table == "" {
		return nil, fmt.Errorf("the function %s has no table; add `table: FILE`", name)
	}
	results := x.tables[tableUse{name, args}]
	if results == nil {
		x.read = append(x.read, f.Table)
		if results, err = f.read(args); err != nil {
			return nil, fmt.Errorf("the table for %s: %w", name, err)
		}
		x.tables[tableUse{name, args}] = results
	}
	return func(_ *xpath.Env, args []xpath.Value) (xpath.Value, error) {
		key := make([]byte, 0, 128)
		for _, arg := range args {
			key = append(append(key, arg.String()...), endOfArgument...)
		}
		if result, found := results[string(key)]; found {
			return xpath.StringValue(result), nil
		} else if f.Default != nil {
			return xpath.StringValue(*f.Default), nil
		}
		quoted := make([]string, len(args))
		for i, arg := range args {
			quoted[i] = wording.Quote(arg.String())
		}
		return xpath.Value{}, fmt.Errorf("%s has no row for %s(%s); add one, or give the function a default", f.Table, name, strings.Join(quoted, ", "))
	}, nil
}

// read returns the results by their arguments, each followed by endOfArgument.
func (f Function) read(args int) (map[string]string, error) {
	data, err := os.ReadFile(f.Table)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil || !utf8.Valid(data) || bytes.Contains(data, []byte(endOfArgument)) {
		return nil, fmt.Errorf("%s is not text in UTF-8; save it as CSV in that encoding", f.Table)
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n")) // as Excel for the Mac ends lines
	}
	separator := []rune(cmp.Or(f.Separator, ","))
	if len(separator) != 1 {
		return nil, fmt.Errorf("the separator %q must be one character", f.Separator)
	}
	results, rows := map[string]string{}, csv.NewReader(bytes.NewReader(data))
	rows.Comma, rows.FieldsPerRecord = separator[0], -1
	lines := bytes.Split(data, []byte("\n"))
	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && len(results) > 0:
			return results, nil
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("%s has no rows", f.Table)
		case err != nil:
			return nil, fmt.Errorf("%s: %w; check `separator`, and put a value that holds a quote in quotes, with that quote doubled", f.Table, err)
		case args > 0 && xpath.IsSpace(strings.Join(row, "")): // as a spreadsheet leaves a cleared row
			continue
		}
		line, _ := rows.FieldPos(0)
		if len(row) != args+1 {
			return nil, fmt.Errorf("%s:%d: the row has %s, and needs %d: one for each argument, and the result; if %q does not part them, set `separator`",
				f.Table, line, wording.Count(len(row), "column", "columns"), args+1, separator[0])
		}
		for i, cell := range row {
			if line, column := rows.FieldPos(i); strings.HasPrefix(cell, " ") && lines[line-1][column-1] != '"' {
				return nil, fmt.Errorf("%s:%d: %s starts with a space; remove that, or put the value in quotes if it is meant", f.Table, line, wording.Quote(cell))
			}
		}
		key := strings.Join(append(row[:args:args], ""), endOfArgument)
		if other, repeated := results[key]; repeated && other != row[args] {
			return nil, fmt.Errorf("%s:%d: an earlier row has the same arguments and another result; remove one", f.Table, line)
		}
		results[key] = row[args]
	}
}
