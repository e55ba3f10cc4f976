package csharp

import (
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var environmentType = newType("System.Environment", referenceClass)

func defineFormat() {
	environmentType.defineConstant("NewLine", stringType, stringValue("\r\n"))
	format := func(r *Run, a []value) value { return stringValue(r.composite(a[0], a[1], a[2])) }
	join := func(r *Run, a []value) value { return r.join(a[0].s, r.texts(a[1])) }
	concat := func(r *Run, a []value) value { return r.join("", r.texts(a[0])) }
	stringType.define(table{
		"rehearsed static string Format(IFormatProvider=, string, params object[])": format,
		"rehearsed static string Format(IFormatProvider=, string, string[])":        format,
		"rehearsed static string Concat(params object[])":                           concat,
		"static string Concat(string[])":                                            concat,
		"static string Join(string, params string[])":                               join,
		"static string Join(string, T)":                                             join,
		"static string Join(string, K)":                                             join,
		"static string Join(string, int[])":                                         join,
		"rehearsed static string Join(string, params object[])": func(r *Run, a []value) value {
			if items := r.itemsOf(a[1]); len(items) > 0 && items[0].p == nil {
				return stringValue("") // a documented oddity of .NET Framework
			}
			return join(r, a)
		},
	}, listOf(stringType), listOf(intType))
}

// texts turns each item of an array or a list into a string.
func (r *Run) texts(collection value) []value {
	items := r.itemsOf(collection)
	if collection.p.typ.element == stringType {
		return items
	}
	texts := r.newItems(len(items))
	for i, item := range items {
		texts[i] = r.newString(r.format(collection.p.typ.element.box(item), "", value{}))
	}
	return texts
}

// composite is String.Format.
func (r *Run) composite(culture, format, array value) string {
	rest, args := r.notNull(format), r.itemsOf(array)
	b := make([]byte, 0, 128)
	for {
		brace := strings.IndexAny(rest, "{}")
		if brace < 0 {
			r.allocate(len(b) + len(rest))
			return string(append(b, rest...))
		}
		b, rest = append(b, rest[:brace]...), rest[brace:]
		if len(rest) > 1 && rest[1] == rest[0] {
			b, rest = append(b, rest[0]), rest[2:]
			continue
		}
		hole, after, closed := strings.Cut(rest[1:], "}")
		position, itemFormat, hasFormat := strings.Cut(hole, ":")
		if strings.Contains(itemFormat, "{") || hasFormat && strings.HasPrefix(after, "}") {
			r.check(dotnet.Refuse("a brace inside the format of an item, in %.40q,", format.s))
		}
		indexText, widthText, hasWidth := strings.Cut(position, ",")
		index, err := strconv.ParseUint(strings.TrimRight(indexText, " "), 10, 19)
		var width int64
		if hasWidth && err == nil {
			width, err = strconv.ParseInt(strings.Trim(widthText, " "), 10, 20)
		}
		if rest[0] == '}' || !closed || err != nil || strings.Contains(widthText, "+") || int(index) >= len(args) {
			r.throw("FormatException", "the format %.60q is malformed, or needs more than %d arguments", format.s, len(args))
		}
		text := r.format(array.p.typ.element.box(args[index]), itemFormat, culture)
		if hasWidth {
			padding := r.padding(stringValue(text), value{n: max(width, -width)}, value{n: ' '}).s
			if width > 0 {
				text = padding + text
			} else {
				text += padding
			}
		}
		r.checkSize(len(b) + len(text))
		b, rest = append(b, text...), after
	}
}
