package postroom_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom"
	"github.com/postroom-io/postroom/internal/testkit"
)

func TestMaps(t *testing.T) {
	folder := testkit.Folder(t, map[string]string{"double.xslt": `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
		<xsl:output omit-xml-declaration="yes"/>
		<xsl:template match="/n">
			<xsl:if test="not(number())"><xsl:message terminate="yes">no number</xsl:message></xsl:if>
			<twice><xsl:value-of select=". * 2"/></twice>
		</xsl:template></xsl:stylesheet>`})
	double, err := postroom.LoadMap(filepath.Join(folder, "double.xslt"), postroom.MapOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var applied strings.Builder
	if err := double.Apply(t.Context(), &applied, []byte("<n>4</n>")); err != nil || applied.String() != "<twice>8</twice>" || double.Source() != "n" {
		t.Errorf("got %q from %q, %v", &applied, double.Source(), err)
	}

	splitter, err := postroom.NewSplitter(nil, postroom.SplitOptions{Body: "/all", Recoverable: true, Maps: []*postroom.Map{double}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for document, err := range splitter.Split(t.Context(), strings.NewReader("<all><n>1</n><n>x</n><other/></all>")) {
		line := document.Type + " " + string(document.Body)
		if failure, ok := errors.AsType[*postroom.Failure](err); ok {
			line += " " + string(failure.Code)
		}
		got = append(got, line)
	}
	if diff := cmp.Diff([]string{"twice <twice>2</twice>", "n <n>x</n> map-failed", "other <other/>"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMapsTable(t *testing.T) {
	folder := testkit.Folder(t, map[string]string{
		"codes.csv": "SE;Sweden\n",
		"name.xslt": `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:x="urn:x"><xsl:output method="text"/>
			<xsl:template match="/"><xsl:value-of select="concat(x:Name(n), ' ', x:Name('XX'))"/></xsl:template></xsl:stylesheet>`,
	})
	table := postroom.Table{File: filepath.Join(folder, "codes.csv"), Separator: ";", Default: new("other")}
	m, err := postroom.LoadMap(filepath.Join(folder, "name.xslt"), postroom.MapOptions{Tables: map[string]postroom.Table{"urn:x#Name": table}})
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	if err := m.Apply(t.Context(), &got, []byte("<n>SE</n>")); err != nil || got.String() != "Sweden other" {
		t.Errorf("got %q, %v", &got, err)
	}
}
