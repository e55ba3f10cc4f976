package transform

import (
	"bytes"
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
	// Table is a CSV file with a column for each argument, and the result last.
	Table string `yaml:"table"`
	// Default is the result for arguments that no row has. Without it, they fail the document.
	Default *string `yaml:"default"`
}

type table struct {
	arguments int
	results   map[string]string // by the arguments, each followed by endOfArgument
}

// endOfArgument is a character that XML does not allow.
const endOfArgument = "\x00"

func (x *extensions) bindTable(name string, f Function, args int) (xpath.Function, error) {
	t := x.tables[f.Table]
	if f.Table == "" {
		return nil, fmt.Errorf("the function %s has no table; add `table: FILE`", name)
	} else if t == nil {
		var err error
		x.read = append(x.read, f.Table)
		if t, err = readTable(f.Table); err != nil {
			return nil, fmt.Errorf("the table for %s: %w", name, err)
		}
		x.tables[f.Table] = t
	}
	if t.arguments != args {
		return nil, fmt.Errorf("%s is called with %s, so %s needs %d columns, parted by commas, and it has %d",
			name, wording.Count(args, "argument", "arguments"), f.Table, args+1, t.arguments+1)
	}
	return func(_ *xpath.Env, args []xpath.Value) (xpath.Value, error) {
		key := make([]byte, 0, 128)
		for _, arg := range args {
			key = append(append(key, arg.String()...), endOfArgument...)
		}
		if result, found := t.results[string(key)]; found {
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

func readTable(file string) (*table, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil || !utf8.Valid(data) || bytes.Contains(data, []byte(endOfArgument)) {
		return nil, fmt.Errorf("%s is not text in UTF-8; save it as CSV in that encoding", file)
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n")) // as Excel for the Mac ends lines
	}
	t, rows := &table{results: map[string]string{}}, csv.NewReader(bytes.NewReader(data))
	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && len(t.results) > 0:
			return t, nil
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("%s has no rows", file)
		case err != nil:
			return nil, fmt.Errorf("%s: %w; part the columns with commas, and put a value that holds a comma or a quote in quotes", file, err)
		case len(row) > 1 && strings.Join(row, "") == "": // what a spreadsheet leaves of a cleared row
			continue
		}
		t.arguments = len(row) - 1
		result := row[t.arguments]
		row[t.arguments] = ""
		key := strings.Join(row, endOfArgument)
		if other, repeated := t.results[key]; repeated && other != result {
			line, _ := rows.FieldPos(0)
			return nil, fmt.Errorf("%s:%d: an earlier row has the same arguments and another result; remove one, and check that commas part the columns", file, line)
		}
		t.results[key] = result
	}
}
