package testkit

import "regexp"

// Schema returns an XSD in which roots may be envelopes, and p stands for the property namespace urn:p.
func Schema(attributes, content string) string {
	return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" xmlns:p="urn:p" ` +
		attributes + `><xs:annotation><xs:appinfo><b:schemaInfo is_envelope="yes"/></xs:appinfo></xs:annotation>` + content + `</xs:schema>`
}

// Root declares a root element. With a body path it is an envelope. Its promotions are written "Name=path Name=path".
func Root(name, body, promotions, content string) string {
	promotions = regexp.MustCompile(`(\w+)=(\S+)`).ReplaceAllString(promotions, `<b:property name="p:$1" xpath="$2"/>`)
	return `<xs:element name="` + name + `"><xs:annotation><xs:appinfo><b:recordInfo body_xpath="` + body + `"/><b:properties>` + promotions +
		`</b:properties></xs:appinfo></xs:annotation><xs:complexType>` + content + `</xs:complexType></xs:element>`
}

// AnyDocuments is the content of an envelope's body that takes anything.
const AnyDocuments = `<xs:any processContents="skip" minOccurs="0" maxOccurs="unbounded"/>`
