package transform

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/transform/xpath"
)

func TestOneRunAtATimeGrowsLarge(t *testing.T) {
	const again = `<xsl:call-template name="t"/>`
	for name, body := range map[string]string{
		"depth":    `<a>` + again + `</a>`,
		"output":   `<xsl:value-of select="cs:Long()"/>` + again,
		"variable": `<xsl:call-template name="t"><xsl:with-param name="p" select="concat($p, $p)"/></xsl:call-template>`,
		"script":   `<xsl:value-of select="cs:Hoard()"/>`,
	} {
		inFolder(t, map[string]string{"map.xslt": `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
			xmlns:m="urn:schemas-microsoft-com:xslt" xmlns:cs="urn:cs"><m:script language="C#" implements-prefix="cs">
			public string Long() { return new string('x', 10000); }
			public string Hoard() { var all = new ArrayList(); while (all != null) all.Add(Long()); return ""; }</m:script>
			<xsl:template match="/small"><a/></xsl:template>
			<xsl:template match="/large" name="t"><xsl:param name="p" select="'x'"/>` + body + `</xsl:template></xsl:stylesheet>`})
		m, _, err := Load("map.xslt", Options{})
		if err != nil {
			t.Fatal(err)
		}
		synctest.Test(t, func(t *testing.T) {
			turn, results := xpath.NewTurn(), make(chan error, 1)
			start := func(ctx context.Context, body string) {
				go func() { results <- m.Run(ctx, io.Discard, &Document{Body: []byte(body), turn: turn}) }()
				synctest.Wait()
			}
			turn <- struct{}{}
			start(t.Context(), "<small/>")
			if err := <-results; err != nil {
				t.Errorf("%s: a small run gave %v", name, err)
			}

			ctx, cancel := context.WithCancel(t.Context())
			start(ctx, "<large/>")
			cancel()
			if err := <-results; !errors.Is(err, context.Canceled) {
				t.Fatalf("%s: a run that was to wait until it was cancelled gave %v", name, err)
			}

			start(t.Context(), "<large/>")
			<-turn
			if err := <-results; !errors.As(err, new(*message.Failure)) || len(turn) != 0 {
				t.Errorf("%s: got %v, and %d runs still have the turn", name, err, len(turn))
			}
		})
	}
}
