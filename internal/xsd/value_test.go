package xsd

import (
	"strings"
	"testing"
)

func TestValues(t *testing.T) {
	var months string
	for month := range strings.FieldsSeq("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec") {
		months += `<xs:enumeration value="` + month + `"/>`
	}
	runValidationCases(t, []validationCase{
		{"built-in", `<xs:element name="r" type="xs:date"/>`, verdicts{
			"<r>\n2024-02-29 </r>":                      "",
			"<r>2024-<!-- -->02<![CDATA[-]]>2&#57;</r>": "",
			"<r>2023-02-29</r>":                         `/r: value "2023-02-29" is not a valid xs:date; expected a date such as`,
			"<r/>":                                      `value "" is not a valid xs:date`,
			"<r>" + strings.Repeat("é", 999) + "</r>":   `value "` + strings.Repeat("é", 60) + `"... is not`,
			"<r>a&#10;b</r>":                            `value "a\nb"`,
		}},
		{"bounds and digits", restricted("decimal", `<xs:minExclusive value="0"/><xs:maxInclusive value="5000"/><xs:totalDigits value="5"/><xs:fractionDigits value="2"/>`), verdicts{
			"<r>5000.000</r>": "",
			"<r>0.01</r>":     "",
			"<r>0.0</r>":      `value "0.0" is out of range; expected more than 0`,
			"<r>5000.1</r>":   "expected at most 5000",
			"<r>1.234</r>":    "has 3 digits after the point; expected at most 2",
			"<r>1234.56</r>":  "has 6 digits; expected at most 5",
		}},
		{"a bound that cannot be compared", restricted("dateTime", `<xs:minInclusive value="2024-01-01T00:00:00Z"/>`), verdicts{
			"<r>2024-01-02T00:00:00</r>": "",
			"<r>2024-01-01T01:00:00</r>": "out of range",
		}},
		{"length counts characters", restricted("string", `<xs:minLength value="2"/><xs:maxLength value="3"/>`), verdicts{
			"<r>订单号</r>":  "",
			"<r>  </r>":   "",
			"<r>😀</r>":    "has 1 character; expected 2 to 3 characters",
			"<r>abcd</r>": "has 4 characters",
		}},
		{"length counts bytes of binary", restricted("base64Binary", `<xs:length value="14"/>`), verdicts{
			"<r>QUJDQUJDQUJD\nQUJDQUI=</r>": "",
			"<r>QUJD</r>":                   "has 3 bytes; expected exactly 14 bytes",
			"<r>QUJDQUJDQUJD*UJDQUI=</r>":   "not a valid xs:base64Binary",
		}},
		{"white space", restricted("string", `<xs:whiteSpace value="collapse"/><xs:pattern value="(ab )*ab"/>`), verdicts{
			"<r> ab\t\n ab </r>":                             "",
			"<r>" + strings.Repeat("ab ", 40) + " ab</r>":    "",
			"<r>" + strings.Repeat("ab ", 40) + "ab\tab</r>": "",
			"<r>abab</r>": `value "abab" does not match the pattern "(ab )*ab"`,
		}},
		{"enumeration by value", restricted("decimal", `<xs:enumeration value="1.0"/><xs:enumeration value="2"/>`), verdicts{
			"<r>+01</r>": "",
			"<r>3</r>":   `value "3" is not allowed; expected "1.0" or "2"`,
		}},
		{"long enumeration", restricted("token", months), verdicts{
			"<r> Dec </r>": "",
			"<r>dec</r>":   `"Aug", "Sep" or one of 3 more`,
		}},
		{"patterns: any of one step, and all steps", `
			<xs:simpleType name="A"><xs:restriction base="xs:string"><xs:pattern value="\d+"/><xs:pattern value="[a-z]+"/></xs:restriction></xs:simpleType>
			<xs:element name="r"><xs:simpleType><xs:restriction base="A"><xs:pattern value=".."/></xs:restriction></xs:simpleType></xs:element>`, verdicts{
			"<r>12</r>":  "",
			"<r>ab</r>":  "",
			"<r>a1</r>":  `does not match the pattern "\d+" or "[a-z]+"`,
			"<r>123</r>": `does not match the pattern ".."`,
		}},
		{"list", `<xs:element name="r"><xs:simpleType><xs:restriction><xs:simpleType><xs:list itemType="xs:int"/></xs:simpleType>
			<xs:maxLength value="2"/><xs:enumeration value="1 2"/><xs:enumeration value=""/></xs:restriction></xs:simpleType></xs:element>`, verdicts{
			"<r> 01\n2</r>": "",
			"<r/>":          "",
			"<r>2 1</r>":    `expected "1 2" or ""`,
			"<r>1 x</r>":    `value "x" is not a valid xs:int`,
			"<r>1 2 3</r>":  "has 3 items; expected at most 2 items",
		}},
		{"union", `<xs:element name="r"><xs:simpleType><xs:union memberTypes="xs:date xs:int"><xs:simpleType><xs:restriction base="xs:token">
			<xs:enumeration value="never"/></xs:restriction></xs:simpleType></xs:union></xs:simpleType></xs:element>`, verdicts{
			"<r>7</r>":                      "",
			"<r> never </r>":                "",
			`<r xsi:type="xs:short">7</r>`:  "",
			`<r xsi:type="xs:string">7</r>`: "not derived",
			"<r>soon</r>":                   `value "soon" is not allowed; expected xs:date, or xs:int, or "never"`,
		}},
		{"QName", restricted("QName", `<xs:enumeration xmlns:a="urn:a" value="a:x"/>`), verdicts{
			`<r xmlns:b="urn:a">b:x</r>`: "",
			`<r xmlns:a="urn:b">a:x</r>`: "is not allowed",
			`<r>a:x</r>`:                 "has a prefix that is not declared",
		}},
		{"default", `<xs:element name="r" type="xs:int" default="300"/>`, verdicts{
			"<r/>":                    "",
			"<r> </r>":                "not a valid xs:int",
			`<r xsi:type="xs:byte"/>`: `the default value "300" is not a valid xs:byte`,
		}},
		{"fixed", `<xs:element name="r" type="xs:decimal" fixed="1.50" nillable="true"/>`, verdicts{
			"<r/>":                "",
			"<r>1.5</r>":          "",
			"<r>2</r>":            `value "2" is not allowed; expected the fixed value "1.50"`,
			`<r xsi:nil="true"/>`: "cannot be nil",
		}},
		{"fixed and mixed", `<xs:element name="r" fixed="a"/>`, verdicts{
			"<r>a</r>":     "",
			"<r>b</r>":     `expected the fixed value "a"`,
			"<r><x/>a</r>": "has child elements",
		}},
	})
}

func TestCheckOneText(t *testing.T) {
	simple := sound(t, compileText(t, restricted("int", `<xs:maxInclusive value="9"/>`))).Element(name("r")).Type.Simple
	if err := simple.Check(" 9 "); err != nil {
		t.Error(err)
	}
	if err, want := simple.Check("10"), `value "10" is out of range; expected at most 9`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
