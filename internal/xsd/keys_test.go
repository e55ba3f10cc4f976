package xsd

import "testing"

func TestIdentity(t *testing.T) {
	const item = `<xs:element name="item"><xs:complexType><xs:sequence><xs:element name="n" type="xs:decimal" minOccurs="0" maxOccurs="2"/></xs:sequence>
		<xs:attribute name="id" type="xs:int"/><xs:attribute name="site" type="xs:token" default="main"/></xs:complexType></xs:element>
		<xs:element name="use" type="xs:int"/>`
	const anything = `<xs:complexType><xs:choice minOccurs="0" maxOccurs="unbounded"><xs:any/></xs:choice></xs:complexType>`
	const key = `<xs:key name="K"><xs:selector xpath="item"/><xs:field xpath="@id"/></xs:key>`
	const keyref = `<xs:keyref name="R" refer="K"><xs:selector xpath="./use"/><xs:field xpath="."/></xs:keyref>`
	runValidationCases(t, []validationCase{
		{"ID and IDREF", root(`<xs:sequence><xs:element name="a" maxOccurs="9"><xs:complexType>
			<xs:attribute name="id" type="xs:ID"/><xs:attribute name="to" type="xs:IDREFS"/></xs:complexType></xs:element></xs:sequence>`), verdicts{
			`<r><a to="y x" id="x"/><a id=" y "/></r>`: "",
			"<r>\n<a id='x'/>\n<a id='x'/></r>":        `/r/a[2]/@id: ID "x" is already used at line 2`,
			`<r><a to="x y"/><a id="x"/></r>`:          `/r/a[1]/@to: IDREF "y" refers to nothing`,
			`<r><a to="x"/><b id="x"/></r>`:            `element "b" is not allowed`,
		}},
		{"a default IDREF", root(`<xs:attribute name="id" type="xs:ID"/><xs:attribute name="to" type="xs:IDREF" default="x"/>`), verdicts{
			`<r id="x"/>`: "",
			`<r id="y"/>`: `IDREF "x" refers to nothing`,
		}},
		{"a second ID through a wildcard", `<xs:attribute name="a" type="xs:ID"/><xs:attribute name="b" type="xs:ID"/>` + root(`<xs:anyAttribute/>`), verdicts{
			`<r a="x"/>`:       "",
			`<r a="x" b="y"/>`: "a second xs:ID",
		}},
		{"key and keyref", item + `<xs:element name="r">` + anything + key + keyref + `</xs:element>`, verdicts{
			`<r><use>2</use><item id="1"/><item id="02"/><use>+1</use></r>`: "",
			`<r><item id="1"/><item id="01"/></r>`:                          `/r/item[2]: value "01" is already used at line 1; xs:key "K" expects each only once`,
			`<r><item/></r>`:                                                `element "item" lacks the field "@id"; xs:key "K" requires it`,
			`<r><use>3</use><item id="1"/></r>`:                             `/r/use[1]: value "3" refers to nothing; xs:keyref "R" expects one of the values of xs:key "K"`,
			`<r><item id="1x"/><use>1</use></r>`:                            "not a valid xs:int",
			`<r><r><item id="1"/></r><r><item id="1"/></r></r>`:             "",
			`<r><r><use>1</use></r><item id="1"/></r>`:                      "refers to nothing",
			`<r><r><item id="1"/><r><item id="1"/></r></r><use>1</use></r>`: "",
		}},
		{"keys rise to a keyref further up", item + `<xs:element name="box">` + anything + key + `</xs:element>
			<xs:element name="shelf">` + anything + `</xs:element><xs:element name="r">` + anything + keyref + `</xs:element>`, verdicts{
			`<r><shelf><box><item id="1"/></box></shelf><box><item id="2"/></box><use>1</use><use>2</use></r>`: "",
			`<r><box><item id="1"/></box><box><item id="1"/></box><use>1</use></r>`:                            "refers to nothing",
			`<r><item id="1"/><use>1</use></r>`:                                                                "refers to nothing",
		}},
		{"unique with two fields at any depth", item + `<xs:element name="box">` + anything + `</xs:element><xs:element name="r">` + anything +
			`<xs:unique name="U"><xs:selector xpath=".//item | child::use"/><xs:field xpath="n"/><xs:field xpath="attribute::site"/></xs:unique></xs:element>`, verdicts{
			`<r><item/><item/><item><n>1</n></item><item site="b"><n>1</n></item></r>`:    "",
			`<r><item><n>1</n></item><box><item site=" main"><n>1.0</n></item></box></r>`: `value ("1.0", "main") is already used`,
			`<r><item><n>1</n><n>2</n></item></r>`:                                        `the field "n" of xs:unique "U" occurs again`,
		}},
	})
}
