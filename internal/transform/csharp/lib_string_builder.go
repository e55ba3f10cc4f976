package csharp

import (
	"strings"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var builderType = newType("System.Text.StringBuilder", referenceClass)

type builder struct {
	text   strings.Builder
	length int
}

func (v value) builder() *builder { return v.p.data.(*builder) }

func (b *builder) value() value { return value{n: int64(b.length) + 1, s: b.text.String()} }

// appendTo gives the StringBuilder back, as its methods do.
func (r *Run) appendTo(sb value, s string) value {
	b := sb.builder()
	r.checkSize(b.text.Len() + len(s))
	r.allocate(len(s))
	b.text.WriteString(s)
	b.length += dotnet.Length(s)
	return sb
}

func (r *Run) rewrite(sb, text value) value {
	*sb.builder() = builder{}
	return r.appendTo(sb, text.s)
}

func defineStringBuilder() {
	builderType.format = func(_ *Run, v value, _ string, _ value) string { return v.builder().text.String() }
	builderType.define(table{
		"new(string=, int=)": func(r *Run, a []value) value {
			r.checkRange(a[1].int(), 0, absent)
			return r.appendTo(objectValue(builderType, new(builder)), a[0].s)
		},
		"quick int Length":        func(_ *Run, a []value) value { return intValue(a[0].builder().length) },
		"quick string ToString()": func(_ *Run, a []value) value { return a[0].builder().value() },
		"Self Append(object)":     func(r *Run, a []value) value { return r.appendTo(a[0], r.format(a[1], "", value{})) },
		"Self Append(char[])":     func(r *Run, a []value) value { return r.appendTo(a[0], dotnet.JoinUnits(r.unitsOf(a[1]))) },
		"Self Append(char, int)":  func(r *Run, a []value) value { return r.appendTo(a[0], r.padding(value{}, a[2], a[1]).s) },
		"Self AppendLine(string=)": func(r *Run, a []value) value {
			return r.appendTo(r.appendTo(a[0], a[1].s), "\r\n")
		},
		"rehearsed Self AppendFormat(IFormatProvider=, string, params object[])": func(r *Run, a []value) value {
			return r.appendTo(a[0], r.composite(a[1], a[2], a[3]))
		},
		"Self Clear()": func(r *Run, a []value) value { return r.rewrite(a[0], value{}) },
		"Self Insert(int, object)": func(r *Run, a []value) value {
			r.checkRange(a[1].int(), 0, a[0].builder().length)
			return r.rewrite(a[0], r.splice(a[0].builder().value(), a[1].int(), 0, stringValue(r.format(a[2], "", value{}))))
		},
		"Self Remove(int, int)": func(r *Run, a []value) value {
			r.checkRange(a[1].int(), a[2].int(), a[0].builder().length)
			return r.rewrite(a[0], r.splice(a[0].builder().value(), a[1].int(), a[2].int(), value{}))
		},
		"Self Replace(string, string)": func(r *Run, a []value) value {
			r.spend(a[0].builder().length / 2)
			return r.rewrite(a[0], r.replace(a[0].builder().text.String(), a[1], a[2].s))
		},
	})
}
