package httpx

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestARelayNamesTheCharsetOfWhatItSends(t *testing.T) {
	relayed := make(chan [2]string, 1)
	partner := serve(t, func(_ http.ResponseWriter, r *http.Request, body string) {
		relayed <- [2]string{r.Header.Get("Content-Type"), body}
	})
	dir := testkit.Folder(t, map[string]string{"postroom.yaml": fmt.Sprintf(`
receive:
  in:
    locations:
      raw: {http: {listen: "127.0.0.1:0", path: /raw}, pipeline: {pass_through: true}}
      xml: {http: {listen: "127.0.0.1:0", path: /xml}, pipeline: {allow_unrecognized: true}}
send:
  out:
    filter: exists BTS.ReceivePortName
    http: {url: %q, headers: {Content-Type: "%%HTTP.ContentType%%"}}
`, partner)})
	engine := testkit.StartEngine(t, testkit.Command(t, dir, "run", "--console", "off"))
	const declaration = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	for _, c := range []struct{ path, contentType, body, wantType, wantText string }{
		{"xml", "text/xml; charset=ISO-8859-1", "<a>\xf6</a>", "text/xml; charset=UTF-8", ">ö<"},
		{"xml", "text/xml", declaration + "<a>\xf6</a>", "text/xml; charset=UTF-8", ">ö<"},
		{"raw", "text/xml; charset=windows-1252", declaration + "<a>\x80</a>", "text/xml; charset=windows-1252", ">\x80<"},
		{"raw", "text/xml", declaration + "<a>\xf6</a>", "text/xml; charset=ISO-8859-1", ">\xf6<"},
		{"raw", "text/xml; charset=ISO-8859-1", "\ufeff<a>ö</a>", "text/xml; charset=UTF-8", ">ö<"},
		{"raw", "text/csv", "a,\xf6", "text/csv", "a,\xf6"},
	} {
		address := engine.AwaitMatch(`(http://127.0.0.1:[1-9]\d*/` + c.path + `)`)
		post(t, address, strings.NewReader(c.body), "Content-Type: "+c.contentType).is(t, 202, "")
		if got := <-relayed; got[0] != c.wantType || !strings.Contains(got[1], c.wantText) {
			t.Errorf("%q as %s to /%s is relayed as %q", c.body, c.contentType, c.path, got)
		}
	}
}
