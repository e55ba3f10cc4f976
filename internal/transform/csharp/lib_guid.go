package csharp

import (
	"cmp"
	"strings"

	"github.com/google/uuid"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var guidType = newType("System.Guid", structClass)

func defineGUID() {
	guidType.format = func(r *Run, v value, format string, _ value) string {
		text := cmp.Or(v.s, uuid.Nil.String())
		switch strings.ToUpper(format) {
		case "", "D":
		case "N":
			text = strings.ReplaceAll(text, "-", "")
		case "B":
			text = "{" + text + "}"
		case "P":
			text = "(" + text + ")"
		default:
			r.check(dotnet.Refuse("the Guid format %.40q", format))
		}
		return text
	}
	guidType.defineValue(formattedToString)
	guidType.defineConstant("Empty", guidType, value{})
	guidType.define(table{"static Self NewGuid()": func(r *Run, _ []value) value {
		return value{s: r.newString(uuid.UUID(r.env.NewGUID()).String()).s}
	}})
}
