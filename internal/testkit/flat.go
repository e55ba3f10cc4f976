package testkit

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// FlatSchema returns a flat-file XSD in which p stands for the property namespace urn:p.
//
// Settings, here and below, are written "name=value name=value". A delimiter or
// special character needs no NAME_type, and the XSD's own attributes, such as
// maxOccurs and type, may stand among the annotation's. A record's
// "promote=Name:path" may be repeated.
func FlatSchema(settings, root string) string {
	own, info, _ := flatSettings(settings)
	return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" xmlns:p="urn:p"` + own +
		`><xs:annotation><xs:appinfo><b:schemaInfo standard="Flat File"` + info + "/></xs:appinfo></xs:annotation>\n" + root + `</xs:schema>`
}

// FlatRecord declares a record. Its attributes come last among the children.
func FlatRecord(name, settings string, children ...string) string {
	own, info, promotions := flatSettings(settings)
	attributes := slices.IndexFunc(append(children, "<xs:attribute"), func(child string) bool { return strings.HasPrefix(child, "<xs:attribute") })
	return fmt.Sprintf(`<xs:element name="%s"%s><xs:annotation><xs:appinfo><b:recordInfo%s/><b:properties>%s</b:properties></xs:appinfo></xs:annotation>`+
		"\n<xs:complexType><xs:sequence>%s</xs:sequence>%s</xs:complexType></xs:element>\n",
		name, own, info, promotions, strings.Join(children[:attributes], ""), strings.Join(children[attributes:], ""))
}

// FlatFields declares a field for each of the names, which spaces part. One that starts with @ is an attribute.
func FlatFields(names, settings string) (declared string) {
	own, info, _ := flatSettings(settings)
	for name := range strings.FieldsSeq(names) {
		kind := "element"
		if name[0] == '@' {
			kind, name = "attribute", name[1:]
		}
		declared += fmt.Sprintf(`<xs:%s name="%s"%s><xs:annotation><xs:appinfo><b:fieldInfo%s/></xs:appinfo></xs:annotation></xs:%[1]s>`+"\n", kind, name, own, info)
	}
	return declared
}

func flatSettings(settings string) (own, info, promotions string) {
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		attribute := fmt.Sprintf(` %s="%s"`, name, html.EscapeString(value))
		switch {
		case slices.Contains([]string{"minOccurs", "maxOccurs", "type", "default", "fixed", "targetNamespace"}, name):
			own += attribute
		case name == "promote":
			property, path, _ := strings.Cut(value, ":")
			promotions += fmt.Sprintf(`<b:property name="p:%s" xpath="%s"/>`, property, path)
		case !strings.HasSuffix(name, "_delimiter") && !strings.HasSuffix(name, "_char"):
			info += attribute
		case strings.HasPrefix(value, "0x"):
			info += fmt.Sprintf(`%s %s_type="hex"`, attribute, strings.TrimPrefix(name, "default_"))
		default:
			info += fmt.Sprintf(`%s %s_type="char"`, attribute, strings.TrimPrefix(name, "default_"))
		}
	}
	return own, info, promotions
}

// FlatLines is the settings of a record whose children are lines.
const FlatLines = "child_delimiter=0x0D0x0A child_order=postfix"
