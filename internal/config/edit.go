package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/postroom-io/postroom/internal/pipeline"
)

// SetPipelineSwitch turns one setting of a location's pipeline, such as
// "recoverable", on or off in the file at path. Everything else stays byte for
// byte: comments, layout, line ends and encoding. The file is replaced in one
// step, and only if reading it back shows that nothing else has changed.
func SetPipelineSwitch(path, port, location, setting string, on bool) error {
	fields := fieldsOf(reflect.TypeFor[pipeline.ReceiveSettings]())
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == setting && f.typ.Kind() == reflect.Bool })
	if i < 0 {
		return fmt.Errorf("%q is not a pipeline switch", setting)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before := decodeFile(path, data)
	if err := before.problems.Err(); err != nil {
		return err
	}
	if before.settings.Receive[port] == nil || before.settings.Receive[port].Locations[location] == nil {
		return fmt.Errorf("%s has no location %s/%s", path, port, location)
	}
	wanted := reflect.ValueOf(&before.settings.Receive[port].Locations[location].Pipeline).Elem().FieldByIndex(fields[i].index)
	if wanted.Bool() == on {
		return nil
	}
	wanted.SetBool(on)

	k := key{"receive", port, "locations", location, "pipeline", setting}
	before.source.set(before.root, k, strconv.FormatBool(on))
	if data, err = before.source.bytes(); err != nil {
		return err
	}
	if after := decodeFile(path, data); after.problems.Err() != nil || !reflect.DeepEqual(after.settings, before.settings) {
		before.errorf(k, "a YAML anchor shares this setting with others, so it cannot be changed alone; edit the file by hand")
		return before.problems.Err()
	}
	return replaceFile(path, data)
}

// set writes value at k, below node, with the smallest change to the text.
func (s *source) set(node ast.Node, k key, value string) {
	if anchor, ok := node.(*ast.AnchorNode); ok {
		node = anchor.Value
	}
	addition := value
	for i, name := range slices.Backward(k) {
		if addition = name + ": " + addition; i > 0 {
			addition = "{" + addition + "}"
		}
	}
	switch n := node.(type) {
	case *ast.AliasNode:
		alias := "*" + n.Value.GetToken().Value
		s.splice(n.Start, alias, "{<<: "+alias+", "+addition+"}")
	case *ast.MappingNode:
		i := slices.IndexFunc(n.Values, func(entry *ast.MappingValueNode) bool { return nameOf(entry) == k[0] })
		switch {
		case i >= 0:
			s.setEntry(n.Values[i], k[1:], value)
		case n.IsFlowStyle && len(n.Values) == 0:
			s.splice(n.Start, "{", "{"+addition)
		case n.IsFlowStyle:
			s.splice(n.Start, "{", "{"+addition+", ")
		default:
			s.appendToBlock(n, addition)
		}
	}
}

func (s *source) setEntry(entry *ast.MappingValueNode, rest key, value string) {
	written := entry.Value.GetToken()
	if entry.Value.Type() != ast.NullType && len(rest) > 0 {
		s.set(entry.Value, rest, value)
		return
	}
	if len(rest) > 0 {
		value = "{" + rest[0] + ": " + value + "}"
	}
	if written.Type == token.ImplicitNullType {
		s.splice(entry.Start, ":", ": "+value)
	} else {
		s.splice(written, written.Value, value)
	}
}

// splice replaces the first old at or after the token.
func (s *source) splice(at *token.Token, old, replacement string) {
	line := []rune(s.lines[at.Position.Line-1])
	column := min(at.Position.Column-1, len(line))
	s.lines[at.Position.Line-1] = string(line[:column]) + strings.Replace(string(line[column:]), old, replacement, 1)
}

// appendToBlock adds a line after the last one that belongs to the mapping.
func (s *source) appendToBlock(mapping *ast.MappingNode, text string) {
	last := mapping.Values[len(mapping.Values)-1].Key.GetToken().Position
	indent, end := strings.Repeat(" ", last.Column-1), last.Line
	for i := end; i < len(s.lines); i++ {
		if trimmed := strings.TrimSpace(s.lines[i]); trimmed == "" || trimmed[0] == '#' {
			continue
		}
		if !strings.HasPrefix(s.lines[i], indent) {
			break
		}
		end = i + 1
	}
	s.lines = slices.Insert(s.lines, end, indent+text)
}

// replaceFile gives the file new contents in one step, keeping its mode and any link to it.
func replaceFile(path string, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only", path)
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".postroom-*.tmp")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Chmod(info.Mode().Perm()), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
