package console

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/postroom-io/postroom/internal/testkit"
)

// newFlatSite reads lines of a name and a number, in windows-1252.
func newFlatSite(t *testing.T) *site {
	s := newApplication(t)
	s.write("schemas/Row.xsd", testkit.FlatSchema("codepage=1252", testkit.FlatRecord("Row", testkit.FlatLines,
		testkit.FlatRecord("L", "child_delimiter=,", testkit.FlatFields("Name", ""), testkit.FlatFields("Qty", "type=xs:int")))))
	s.write("postroom.yaml", strings.NewReplacer(
		"validate: true ", "flat: Row\n          validate: true ", `Region == "EU"`, `BTS.MessageType == "Row"`).Replace(configuration))
	s.start(TokenVariable+"="+operatorToken, ReadTokenVariable+"="+readerToken)
	return s
}

func TestBrowserCorrectsAFlatFileAsText(t *testing.T) {
	s := newFlatSite(t)
	b := s.openBrowser()
	const input = "\xC5ke,1\r\n<\xD6>,a dozen\r\n"
	// One location suspends the record alone, and the other the whole file, which is still in its code page.
	for i, location := range []string{"drop", "strict"} {
		messages := s.receive(location, location+".xml", input)
		b.open(messagePath(messages[len(messages)-1].ID))
		b.see(".faulty", "<Ö>,a dozen")
		if marked := b.shown(".faulty .xf"); marked != "a dozen" {
			t.Errorf("%s marks %q", location, marked)
		}
		b.follow("Edit and resubmit")
		b.click("#to-fault")
		b.do(chromedp.KeyEvent("12")) // over the field, which is selected
		b.click("[value=resubmit]")
		b.see("main", "Resubmitted")
		delivered := strings.Join(s.delivered("eu", 2*(i+1)), "")
		for _, want := range []string{"<Name>Åke</Name>", "<Name>&lt;Ö&gt;</Name><Qty>12</Qty>"} {
			if strings.Count(delivered, want) != i+1 {
				t.Fatalf("after %s, want %d of %s in %s", location, i+1, want, delivered)
			}
		}
	}
}

func TestTryItMarksAFlatFilesField(t *testing.T) {
	s := newFlatSite(t)
	s.signIn(operatorToken).upload("/try", "location", "partners/drop", "text", " Åke,1\r\n<Ö>,a dozen").
		expect(200, " Åke<", `&lt;Ö&gt;,<span class="xf">a dozen</span>`)
}
