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
)

// SetPipelineSwitch turns one setting of a location's pipeline, such as
// "recoverable", on or off in the application's file. Everything else stays byte for
// byte: comments, layout, line ends and encoding. The file is replaced in one
// step, and only if reading it back shows that nothing else has changed.
func (a *App) SetPipelineSwitch(port, location, setting string, on bool) error {
	path, fields := a.Path, a.parts.fieldsOf(reflect.TypeFor[ReceivePipeline]())
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == setting && f.typ.Kind() == reflect.Bool })
	if i < 0 {
		return fmt.Errorf("%q is not a pipeline switch", setting)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before := decodeFile(path, data, a.parts)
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
	switch after := decodeFile(path, data, a.parts); {
	case after.problems.Err() != nil:
		before.errorf(k, "it is laid out in a way that cannot be changed safely; edit the file by hand")
	case !reflect.DeepEqual(after.settings, before.settings):
		before.errorf(k, "a YAML anchor shares this setting with others, so it cannot be changed alone; edit the file by hand")
	default:
		return replaceFile(path, data)
	}
	return before.problems.Err()
}

// set writes value at k, below node, with the smallest change to the text.
func (s *source) set(node ast.Node, k key, value string) {
	addition := value
	for i, name := range slices.Backward(k) {
		if addition = name + ": " + addition; i > 0 {
			addition = "{" + addition + "}"
		}
	}
	switch n := bare(node).(type) {
	case *ast.AliasNode:
		alias := "*" + n.Value.GetToken().Value
		s.splice(n.Start, alias, "{<<: "+alias+", "+addition+"}")
	case *ast.MappingNode:
		i := slices.IndexFunc(n.Values, func(entry *ast.MappingValueNode) bool { return nameOf(entry) == k[0] })
		switch {
		case i >= 0:
			s.setEntry(n.Values[i], n.IsFlowStyle, k[1:], value)
		case n.IsFlowStyle && len(n.Values) == 0:
			s.splice(n.Start, "{", "{"+addition)
		case n.IsFlowStyle:
			s.prependToFlow(n, addition)
		default:
			s.appendToBlock(n, addition)
		}
	}
}

// bare looks past a value's anchor and tag.
func bare(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.AnchorNode:
		return bare(n.Value)
	case *ast.TagNode:
		return bare(n.Value)
	}
	return node
}

func (s *source) setEntry(entry *ast.MappingValueNode, inFlow bool, rest key, value string) {
	node := bare(entry.Value)
	written := node.GetToken()
	absent := written.Type == token.ImplicitNullType
	switch {
	case len(rest) == 0:
	case node.Type() != ast.NullType:
		s.set(node, rest, value)
		return
	case absent && !inFlow:
		// Settings that are commented out below it must still fit when they are put back.
		at := entry.Key.GetToken().Position
		indent := at.Column + 1
		if at.Line < len(s.lines) && indentOf(s.lines[at.Line]) >= at.Column {
			indent = indentOf(s.lines[at.Line])
		}
		s.insert(at.Line, strings.Repeat(" ", indent)+rest[0]+": "+value)
		return
	default:
		value = "{" + rest[0] + ": " + value + "}"
	}
	if alias, ok := node.(*ast.AliasNode); ok {
		s.splice(alias.Start, "*"+alias.Value.GetToken().Value, value)
	} else if absent {
		s.splice(entry.Start, ":", ": "+value)
	} else {
		s.splice(written, written.Value, value)
	}
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// prependToFlow adds a first entry between braces, spaced as the others are.
func (s *source) prependToFlow(mapping *ast.MappingNode, text string) {
	first := mapping.Values[0].Key.GetToken()
	if line := first.Position.Line; line > mapping.Start.Position.Line {
		s.insert(mapping.Start.Position.Line, strings.Repeat(" ", indentOf(s.lines[line-1]))+text+",")
	} else {
		s.splice(first, "", text+", ")
	}
}

// splice replaces the first old at or after the token.
func (s *source) splice(at *token.Token, old, replacement string) {
	line := []rune(s.lines[at.Position.Line-1])
	column := min(at.Position.Column-1, len(line))
	s.lines[at.Position.Line-1] = string(line[:column]) + strings.Replace(string(line[column:]), old, replacement, 1)
}

// appendToBlock adds a line after the last one that belongs to the mapping. A
// comment that is indented further belongs to the mapping's last entry.
func (s *source) appendToBlock(mapping *ast.MappingNode, text string) {
	last := mapping.Values[len(mapping.Values)-1].Key.GetToken().Position
	indent, end := last.Column-1, last.Line
	for i := end; i < len(s.lines); i++ {
		trimmed := strings.TrimSpace(s.lines[i])
		if trimmed == "" || trimmed[0] == '#' && indentOf(s.lines[i]) <= indent {
			continue
		}
		if indentOf(s.lines[i]) < indent && trimmed[0] != '}' {
			break
		}
		end = i + 1
	}
	s.insert(end, strings.Repeat(" ", indent)+text)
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
