package btm_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/transform/btm"
)

func script(text, links string) sketch {
	return sketch{links: links, scripts: map[string]string{"s": text}}
}

func TestRefusals(t *testing.T) {
	table := func(cell string) sketch {
		return sketch{target: "Out(R*(X) Y)", grid: "3", links: "$t <- 703('1' '1' " + cell + ") ; R <- $t ; R/X <- 704($t '1')", scripts: map[string]string{"next": counter}}
	}
	for want, s := range map[string]sketch{
		`functoid 2 (Database Lookup) on page "Main": database functoids are not supported`: {links: "X <- 107(524('a'))"},
		`functoid 1 (kind 6001) on page "Main": it is a custom functoid`:                    {links: "X <- 6001(A)"},
		`(kind 702) on page "Main": this kind of functoid is not supported`:                 {links: "X <- 702('//A')"},
		`(String Left) on page "Main": it has 1 input, and takes 2`:                         {links: "X <- 102(A)"},
		`its input 1 must be a link from the source schema`:                                 {links: "X <- 322('a')"},
		`(Looping) on page "Main": it is linked to functoid 1`:                              {links: "X <- 107(424(A))"},
		`the link from /In/Aa to /Out/X on page "Main": /In in the source schema has no Aa`: {links: "X <- Aa"},
		`the root of the target schema is Out`:                                              {links: "/Other/X <- A"},
		`the constant for /Out/Q: /Out in the target schema has no Q`:                       {links: "Q = 'q'"},
		`it ends at the group <Any>`:                                                        {links: "X <- <Any>"},
		`has several nodes named A`:                                                         {source: "In(A B A)", links: "X <- A"},
		`its compiler directive "Other" is not supported`:                                   {links: "X <- A%Other"},
		`nothing is linked to its target`:                                                   {},
		`its index is "0"`:                                                                  {source: orders, links: "X <- 323(Order/No '0')"},
		`more indexes than there are repeating records`:                                     {source: orders, links: "X <- 323(Order/No '1' '1')"},
		`its scope is "x"`:                                              {source: orders, links: "X <- 324(Order/No 'x')"},
		`what a scope of 0 takes in within a loop`:                      {source: orders, target: "Out(R*(X Y))", links: "R/X <- Order/No ; R/Y <- 324(Order/Line/Qty '0')"},
		`the target node /Out/R: its fields come from several loops`:    {source: twoLists, target: "Out(R*(X Y))", links: "R/Y <- Dog/Name ; R/X <- Cat/Name"},
		`Mass Copy functoid, and also elements`:                         {target: "Out(R(X))", links: "R <- 802(A) ; R/X <- A"},
		`whether RequiredDefaults writes that`:                          {target: "Out(X Y?=y)", links: "X <- A", options: `GenerateDefaultFixedNodes="RequiredDefaults"`},
		`their order under PreserveSequenceOrder`:                       {source: "In({A B})", links: "X <- 424(A B) ; X <- A", options: `PreserveSequenceOrder="Yes"`},
		`its place under PreserveSequenceOrder`:                         {source: "In({A B} C)", target: "Out({X Y Z})", links: "X <- A ; Y <- B ; Z <- C", options: `PreserveSequenceOrder="Yes"`},
		`its input 3 comes through a Value Mapping functoid`:            table("375(A 'x')"),
		`its input 3 comes from a script, and scripts here keep values`: table("next()"),
		`outside the record of its Table Looping functoid`:              {grid: "3", links: "X <- 704(703('1' '1' 'a') '1')"},

		`its method takes a bool`: {links: "X <- s(A A)", scripts: map[string]string{"s": "CSharp:public int F(int n, bool b) { return n; }"}, options: `UseXSLTransform="Yes"`},

		`its script is in VB.NET`:                             script("VbNet:Function F()", "X <- s()"),
		`its script is in JScript`:                            script("JScript:function f() {}", "X <- s()"),
		`its script has no method to call`:                    script("CSharp:int n = Math.Max(1, 2);", "X <- s()"),
		`line 2 of functoid 1 (Scripting) on page "Main": C#`: script("CSharp:public string F() {\n return System.IO.File.ReadAllText(\"a\"); }", "X <- s()"),
		`on page "Main": line 2 of its XSLT`:                  script("Xslt:<X>\n</Y>", "X <- s()"),
		`its XSLT uses $var:v1`:                               script(`Xslt:<xsl:value-of select="$var:v1"/>`, "X <- s()"),
		`its XSLT uses the prefix s3`:                         script(`Xslt:<xsl:value-of select="s3:Nowhere"/>`, "X <- s()"),
		`an xsl:param for each of its 1 inputs`:               script(`XsltCallTemplate:<xsl:template name="T"/>`, "X <- s(A)"),
		`Acme.Config.Read is not in the map`:                  script("ExternalAssembly:", "X <- s(A)"),
	} {
		_, _, err := transform.Load(s.save(t), transform.Options{})
		wantError(t, err, "map.btm: ", want)
	}
}

func TestDamagedFiles(t *testing.T) {
	sound := sketch{links: "X <- 107(110(A))"}
	for want, edit := range map[string][2]string{
		"this is not a BizTalk map":     {"mapsource", "project"},
		"column":                        {"</Functoids>", ""},
		"is not a path to a node":       {"local-name()='A'", "name()='A'"},
		"linked in a circle":            {`LinkID="2" LinkFrom="2"`, `LinkID="2" LinkFrom="1"`},
		"another has the same ID":       {`FunctoidID="2"`, `FunctoidID="1"`},
		"a link that is not in the map": {`LinkID="2"`, `LinkID="9"`},
		"there is no such functoid":     {`FunctoidID="2"`, `FunctoidID="9"`},
	} {
		files := sound.files()
		files["map.btm"] = strings.ReplaceAll(files["map.btm"], edit[0], edit[1])
		_, err := btm.Compile(filepath.Join(save(t, files), "map.btm"), btm.Options{})
		wantError(t, err, want)
	}
}

func TestRunawayDefaultsAreRefused(t *testing.T) {
	files := sketch{links: "X <- A"}.files()
	types := `<xs:element name="Out"><xs:complexType><xs:sequence><xs:element name="X"/><xs:element name="R" type="T0"/></xs:sequence></xs:complexType></xs:element>`
	for i := range 40 {
		types += fmt.Sprintf(`<xs:complexType name="T%d"><xs:sequence><xs:element name="A" type="T%[2]d"/><xs:element name="B" type="T%[2]d"/></xs:sequence></xs:complexType>`, i, i+1)
	}
	files["Out.xsd"] = schemaAround("urn:out", types+`<xs:complexType name="T40"><xs:attribute name="a" default="1"/></xs:complexType>`)
	_, err := btm.Compile(filepath.Join(save(t, files), "map.btm"), btm.Options{})
	wantError(t, err, "it unfolds to more than")
}

func TestFailuresNameTheirFunctoid(t *testing.T) {
	for want, s := range map[string]sketch{
		`functoid 2 (Add Days) on page "Main"`:                   {links: "X <- A ; Y <- 107(122('9999-12-31' '1'))"},
		`line 2 of functoid 1 (Scripting) on page "Main": C#`:    script("CSharp:public int F(string s) {\n return int.Parse(s); }", "X <- s(A)"),
		`line 3 of functoid 1 (Scripting) on page "Main": the m`: script("Xslt:<X>\n\n<xsl:message terminate='yes'>no</xsl:message></X>", "X <- s()"),
	} {
		_, err := run(s.save(t), "<A>a</>", transform.Options{})
		wantError(t, err, want)
	}
	_, err := runWhole(sketch{links: "X <- A"}.save(t), "<In/>", transform.Options{})
	wantError(t, err, "the document is not a urn:in#In")
}
