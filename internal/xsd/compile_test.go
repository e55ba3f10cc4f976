package xsd

import (
	"fmt"
	"strings"
	"testing"
)

func TestBrokenSchemas(t *testing.T) {
	sequence := func(particles string) string { return root(`<xs:sequence>` + particles + `</xs:sequence>`) }
	derived := func(base, how, content string) string {
		return `<xs:complexType name="B">` + base + `</xs:complexType>` + root(`<xs:complexContent><xs:`+how+` base="B">`+content+`</xs:`+how+`></xs:complexContent>`)
	}
	constrained := func(constraints string) string { return `<xs:element name="r">` + constraints + `</xs:element>` }
	const field = `<xs:selector xpath="a"/><xs:field xpath="b"/>`
	doubling := `<xs:group name="g0"><xs:sequence><xs:element name="a"/></xs:sequence></xs:group>`
	for i := range 20 {
		doubling += fmt.Sprintf(`<xs:group name="g%d"><xs:sequence><xs:group ref="g%d"/><xs:group ref="g%[2]d"/></xs:sequence></xs:group>`, i+1, i)
	}
	// Each schema has one fault, on line 2, and must get one error.
	for _, c := range [][2]string{
		{`<xs:elemnt name="r"/>`, `xs:schema cannot hold xs:elemnt; did you mean "element"?`},
		{`<element name="r"/>`, `xs:schema cannot hold "element"`},
		{`<xs:element name="r"`, ``},
		{`<xs:element name="r">text</xs:element>`, `cannot hold the text "text"`},
		{`<xs:element name="r" minOccurs="0"/>`, `cannot have the attribute "minOccurs" here`},
		{`<xs:element/>`, `needs a name attribute`},
		{`<xs:element name="a b"/>`, `name="a b" is not allowed`},
		{`<xs:element name="r" nillable="True"/>`, `nillable="True" is not allowed`},
		{`<xs:element name="r" block="all"/>`, `"all" is not allowed in the block attribute`},
		{`<xs:element name="r" type="xs:strng"/>`, `type "xs:strng" is not declared; did you mean "string"?`},
		{`<xs:element name="r" type="string"/>`, `it is in no namespace, but there is one in namespace "` + Namespace},
		{`<xs:element name="r" type="p:T"/>`, `the prefix "p" is not declared`},
		{`<xs:element name="r" type="xs:int"><xs:complexType/></xs:element>`, `cannot have both a type attribute and an xs:complexType`},
		{`<xs:element name="r"/><xs:element name="r"/>`, `element "r" is already declared at s.xsd:2`},
		{`<xs:complexType name="T"/><xs:simpleType name="T"><xs:list itemType="xs:int"/></xs:simpleType>`, `type "T" is already declared`},
		{`<xs:element name="r"/><xs:import namespace="` + InstanceNamespace + `"/>`, `xs:import must come before xs:element`},
		{`<xs:include/>`, `needs a schemaLocation`},
		{`<xs:import namespace="urn:a" schemaLocation="s.xsd"/>`, `is for namespace "urn:a", but the targetNamespace of s.xsd is ""`},
		{`<xs:element name="r" type="xs:int" default="x"/>`, `the default or fixed value "x" is not a valid xs:int`},
		{`<xs:element name="r" default="a" fixed="a"/>`, `both a default and a fixed value`},
		{`<xs:element name="r" default="a"><xs:complexType/></xs:element>`, `its type allows no text`},
		{`<xs:element name="r" type="xs:ID" fixed="a"/>`, `an xs:ID cannot have a default`},
		{`<xs:element name="a" substitutionGroup="b"/><xs:element name="b" substitutionGroup="a"/>`, `defined in terms of itself`},
		{`<xs:element name="a" type="xs:int"/><xs:element name="b" type="xs:date" substitutionGroup="a"/>`, `cannot be in the substitution group`},
		{`<xs:simpleType name="T"><xs:restriction base="T"/></xs:simpleType>`, `type "T" is defined in terms of itself`},
		{`<xs:simpleType name="T"><xs:union memberTypes="xs:int T"/></xs:simpleType>`, `defined in terms of itself`},
		{`<xs:complexType name="T"><xs:complexContent><xs:extension base="T"/></xs:complexContent></xs:complexType>`, `defined in terms of itself`},
		{`<xs:group name="G"><xs:choice><xs:group ref="G"/></xs:choice></xs:group>`, `group "G" is defined in terms of itself`},
		{`<xs:attributeGroup name="G"><xs:attributeGroup ref="G"/></xs:attributeGroup>`, `defined in terms of itself`},
		{`<xs:simpleType name="T"/>`, `needs a child: restriction, list or union`},
		{`<xs:simpleType name="T"><xs:list itemType="xs:IDREFS"/></xs:simpleType>`, `cannot be lists`},
		{`<xs:simpleType name="T"><xs:union/></xs:simpleType>`, `needs a memberTypes`},
		{`<xs:simpleType name="T"><xs:restriction/></xs:simpleType>`, `needs a base attribute`},
		{`<xs:simpleType name="T" final="#all"><xs:list itemType="xs:int"/></xs:simpleType><xs:simpleType name="U"><xs:restriction base="T"/></xs:simpleType>`, `forbids this xs:restriction`},
		{sequence(`<xs:element name="a" maxoccurs="2"/>`), `did you mean "maxOccurs"?`},
		{sequence(`<xs:element name="a" minOccurs="3" maxOccurs="2"/>`), `minOccurs (3) is greater than maxOccurs (2)`},
		{sequence(`<xs:element name="a" minOccurs="2"/>`), `minOccurs (2) is greater than maxOccurs (1)`},
		{sequence(`<xs:element name="a" maxOccurs="many"/>`), `maxOccurs="many" is not allowed`},
		{sequence(`<xs:element ref="gone"/>`), `element "gone" is not declared`},
		{sequence(`<xs:element ref="r" type="xs:int"/>`), `cannot have both ref and type`},
		{sequence(`<xs:element name="a" type="xs:int"/><xs:element name="a" type="xs:date"/>`), `declared with different types`},
		{sequence(`<xs:any processContents="none"/>`), `expected strict, lax or skip`},
		{sequence(`<xs:any namespace="##other ##local"/>`), `namespace="##other ##local" is not allowed`},
		{root(`<xs:all><xs:element name="a" maxOccurs="2"/></xs:all>`), `cannot repeat in XSD 1.0`},
		{root(`<xs:attribute name="a"/><xs:sequence/>`), `xs:sequence must come before xs:attribute`},
		{root(`<xs:sequence/><xs:choice/>`), `cannot hold xs:choice as well as xs:sequence`},
		{root(`<xs:element name="a"/>`), `xs:complexType cannot hold xs:element`},
		{root(`<xs:assert test="a"/>`), `it belongs to XSD 1.1`},
		{root(`<xs:attribute name="a"/><xs:attribute name="a"/>`), `attribute "a" is declared twice`},
		{root(`<xs:attribute name="a" type="xs:ID"/><xs:attribute name="b" type="xs:ID"/>`), `only one attribute of type xs:ID`},
		{root(`<xs:attribute name="a" use="required" default="x"/>`), `must be optional`},
		{root(`<xs:attribute name="a" type="xs:anyType"/>`), `needs a simple type`},
		{root(`<xs:complexContent><xs:extension base="xs:int"/></xs:complexContent>`), `use xs:simpleContent`},
		{root(`<xs:simpleContent><xs:extension base="Gone"/></xs:simpleContent>`), `type "Gone" is not declared`},
		{root(`<xs:simpleContent><xs:restriction base="xs:int"/></xs:simpleContent>`), `cannot restrict the simple type xs:int`},
		{derived(`<xs:all><xs:element name="a"/></xs:all>`, "extension", `<xs:sequence><xs:element name="b"/></xs:sequence>`), `xs:all must be the whole content`},
		{derived(``, "restriction", `<xs:sequence><xs:element name="b"/></xs:sequence>`), `cannot add the element "b"`},
		{derived(`<xs:sequence><xs:element name="a"/><xs:element name="b"/></xs:sequence>`, "restriction", `<xs:sequence><xs:element name="b"/></xs:sequence>`), `allows fewer elements than its base`},
		{derived(`<xs:sequence><xs:element name="a"/></xs:sequence>`, "restriction", `<xs:sequence><xs:element name="a" maxOccurs="2"/></xs:sequence>`), `allows more elements than its base`},
		{derived(``, "restriction", `<xs:attribute name="a"/>`), `cannot add the attribute "a"`},
		{derived(`<xs:attribute name="a" use="required"/>`, "restriction", `<xs:attribute name="a"/>`), `must require it too`},
		{derived(`<xs:attribute name="a" fixed="1"/>`, "restriction", `<xs:attribute name="a" fixed="2"/>`), `is fixed at "1"`},
		{restricted("int", `<xs:maxLength value="3"/>`), `xs:maxLength does not apply to xs:int`},
		{restricted("string", `<xs:minInclusive value="3"/>`), `does not apply to xs:string`},
		{restricted("string", `<xs:maxLength value="-1"/>`), `expected a whole number`},
		{restricted("string", `<xs:maxLength/>`), `needs a value`},
		{restricted("string", `<xs:maxLength value="1"/><xs:maxLength value="2"/>`), `given twice`},
		{restricted("string", `<xs:minLength value="3"/><xs:maxLength value="2"/>`), `the least length (3) is greater than the greatest (2)`},
		{restricted("string", `<xs:pattern value="[a-"/>`), `the pattern "[a-" cannot be used`},
		{restricted("token", `<xs:whiteSpace value="preserve"/>`), `can only narrow`},
		{restricted("int", `<xs:enumeration value="x"/>`), `the enumeration value "x" is not a valid xs:int`},
		{restricted("byte", `<xs:maxInclusive value="300"/>`), `is not a valid xs:byte`},
		{restricted("int", `<xs:minInclusive value="3"/><xs:maxInclusive value="2"/>`), `no value lies between`},
		{restricted("int", `<xs:minInclusive value="1"/><xs:minExclusive value="2"/>`), `xs:minInclusive and xs:minExclusive cannot both`},
		{restricted("decimal", `<xs:totalDigits value="2"/><xs:fractionDigits value="3"/>`), `is greater than xs:totalDigits`},
		{constrained(`<xs:key name="K"><xs:selector xpath="a"/></xs:key>`), `needs a child: field`},
		{constrained(`<xs:key name="K"><xs:selector xpath="a[1]"/><xs:field xpath="b"/></xs:key>`), `xpath="a[1]" is not allowed`},
		{constrained(`<xs:key name="K">` + field + `</xs:key><xs:unique name="K">` + field + `</xs:unique>`), `already used`},
		{constrained(`<xs:keyref name="R" refer="K">` + field + `</xs:keyref>`), `not the name of an xs:key`},
		{constrained(`<xs:key name="K">` + field + `<xs:field xpath="c"/></xs:key><xs:keyref name="R" refer="K">` + field + `</xs:keyref>`), `has 1 field, but xs:key "K" has 2`},
		{doubling, `more than 100000 particles`},
	} {
		t.Run(c[1], func(t *testing.T) {
			schema := compileText(t, "\n"+c[0])
			if err := schema.Err(); err == nil || !strings.HasPrefix(err.Error(), "s.xsd:2: ") || !strings.Contains(err.Error(), c[1]) || len(schema.Problems()) != 1 {
				t.Errorf("%s\n got: %v\nwant: %s", c[0], schema.Problems(), c[1])
			}
		})
	}
}

func TestAmbiguityIsAWarning(t *testing.T) {
	for particles, ambiguous := range map[string]bool{
		`<xs:element name="a" minOccurs="0"/><xs:element name="a"/>`:               true,
		`<xs:element name="a" maxOccurs="2"/><xs:any/>`:                            true,
		`<xs:any namespace="##other" minOccurs="0"/><xs:any namespace="urn:a"/>`:   true,
		`<xs:element name="a" minOccurs="2" maxOccurs="2"/><xs:element name="a"/>`: false,
		`<xs:element name="a" minOccurs="0"/><xs:any namespace="##other"/>`:        false,
		`<xs:element name="a"/><xs:any/><xs:element name="a"/>`:                    false,
	} {
		problems := sound(t, compileText(t, root(`<xs:sequence>`+particles+`</xs:sequence>`))).Problems()
		if (len(problems) == 1 && strings.Contains(problems[0].Message, "ambiguous")) != ambiguous {
			t.Errorf("%s: got %v", particles, problems)
		}
	}
}

func TestBrokenSchemaKeepsItsModel(t *testing.T) {
	schema := compileText(t, root(`<xs:sequence><xs:element name="a" type="Gone"/><xs:element ref="b"/><xs:element name="c" type="xs:int" default="7"/></xs:sequence>`))
	var got []string
	schema.Element(name("r")).Type.Content.Leaves(func(p *Particle) { got = append(got, p.Element.Name.Local()+":"+p.Element.Type.Name.Local()) })
	if want := "a:anyType b:anyType c:int"; strings.Join(got, " ") != want || schema.Err() == nil {
		t.Errorf("got %v with error %v, want %s", got, schema.Err(), want)
	}
}

func TestAUnionCannotDoubleWithoutEnd(t *testing.T) {
	declarations := `<xs:simpleType name="t0"><xs:restriction base="xs:int"/></xs:simpleType>`
	for i := range 70 {
		declarations += fmt.Sprintf(`<xs:simpleType name="t%d"><xs:union memberTypes="t%d t%[2]d"/></xs:simpleType>`, i+1, i)
	}
	if err := compileText(t, declarations).Err(); err == nil || !strings.Contains(err.Error(), "more than 10000 members") {
		t.Errorf("got %v", err)
	}
}
