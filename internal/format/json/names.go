package json

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postroom-io/postroom/internal/datatype"
)

// TextName is the member that holds the text of an element with attributes or children.
const TextName = "#text"

// emptyName stands for the member "", as XML has no empty name.
const emptyName = "_x_"

var (
	escapeStart = regexp.MustCompile(`^_x[0-9A-Fa-f]{4}`)
	escape      = regexp.MustCompile(`_x([0-9A-Fa-f]{4}|000[0-9A-Fa-f]{5}|0010[0-9A-Fa-f]{4})_`)
)

// XMLName spells a member's name as .NET's XmlConvert does: "unit price" is unit_x0020_price.
func XMLName(name string) string {
	if name == "" {
		return emptyName
	}
	var out strings.Builder
	for i, r := range name {
		isAllowed := r != ':' && (unicode.Is(datatype.NameStart, r) || i > 0 && unicode.Is(datatype.NameRest, r))
		switch {
		case isAllowed && (r != '_' || name != emptyName && !escapeStart.MatchString(name[i:])):
			out.WriteRune(r)
		case r > 0xFFFF:
			fmt.Fprintf(&out, "_x%08X_", r)
		default:
			fmt.Fprintf(&out, "_x%04X_", r)
		}
	}
	return out.String()
}

// AttributeName is XMLName for a member that starts with an @, and so stands for an attribute.
func AttributeName(name string) (local string, isAttribute bool) {
	if name == "@xmlns" { // data must not become a declaration
		return "_x0078_mlns", true
	}
	plain, found := strings.CutPrefix(name, "@")
	return XMLName(plain), found && plain != ""
}

// memberName undoes XMLName.
func memberName(local string) string {
	if local == emptyName {
		return ""
	}
	return escape.ReplaceAllStringFunc(local, func(found string) string {
		r, _ := strconv.ParseInt(found[2:len(found)-1], 16, 32) // the pattern allows nothing else
		return string(rune(r))
	})
}

func quoteName(name string) string {
	quoted, _ := jsontext.AppendQuote(nil, name) // names come from XML or JSON, and so are UTF-8
	return string(quoted)
}

// ParseItems returns the names on the way to an array, from a JSON Pointer such as /data/orders.
func ParseItems(pointer string) (names []string, _ error) {
	if !jsontext.Pointer(pointer).IsValid() || pointer == "/" {
		return nil, fmt.Errorf("%q is not the path of a member; write it as /orders or /data/orders, or leave it out for an array at the top", pointer)
	}
	for name := range jsontext.Pointer(pointer).Tokens() {
		names = append(names, name)
	}
	return names, nil
}

func pointerTo(names []string) string {
	var pointer jsontext.Pointer
	for _, name := range names {
		pointer = pointer.AppendToken(name)
	}
	return string(pointer)
}

// nameIndex numbers the distinct names of one object.
type nameIndex struct {
	names []string
	// byName is nil while a search of names is quicker.
	byName map[string]int
}

func (x *nameIndex) reset() { x.names, x.byName = x.names[:0], nil }

func (x *nameIndex) add(name string) (number int, isNew bool) {
	const mostSearched = 32
	if x.byName == nil {
		for i, known := range x.names {
			if known == name {
				return i, false
			}
		}
	} else if i, found := x.byName[name]; found {
		return i, false
	}
	if x.names = append(x.names, name); len(x.names) > mostSearched {
		if x.byName == nil {
			x.byName = map[string]int{}
		}
		for i := len(x.byName); i < len(x.names); i++ {
			x.byName[x.names[i]] = i
		}
	}
	return len(x.names) - 1, true
}
