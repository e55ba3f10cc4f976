package replies

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/soap"
	"github.com/postroom-io/postroom/internal/testkit"
)

func envelope(v soap.Version, body string) string {
	return `<e:Envelope xmlns:e="` + v.Namespace() + `"><e:Body>` + body + `</e:Body></e:Envelope>`
}

func startFacade(t *testing.T) (s *site, address string) {
	t.Parallel()
	const example = "../../examples/soap-facade"
	warehouse := httptest.NewServer(http.FileServer(http.Dir(example + "/warehouse")))
	t.Cleanup(warehouse.Close)
	s = &site{T: t, dir: t.TempDir()}
	if err := os.CopyFS(s.dir, os.DirFS(example)); err != nil {
		t.Fatal(err)
	}
	s.write("test.env", "LISTEN=127.0.0.1:0\nWAREHOUSE="+warehouse.URL)
	return s, s.start("--console", "off", "--env-file", "test.env").url + "/stock"
}

func TestTheFacadeExample(t *testing.T) {
	s, address := startFacade(t)
	holds(t, s.postroom("check", "--strict"), "stock, replies", "0 errors, 0 warnings")
	request, err := os.ReadFile(s.dir + "/request.xml")
	if err != nil {
		t.Fatal(err)
	}
	const action = `SOAPAction: "urn:example:stock/GetStock"`
	call("", address, string(request), action).is(t, 200, "<Name>Crème brûlée torch</Name><Available>42</Available>")
	call("", address, string(request), `SOAPAction: ""`).is(t, 200, "<Available>42<")
	call("", address, string(request), `SOAPAction: "urn:other"`).is(t, 500, "s:Client", "unknown-action")
	call("", address, strings.ReplaceAll(string(request), "Sku", "Code"), action).is(t, 500, "s:Client", "invalid-document")
	call("", address, "<GetStock/>", action).is(t, 500, "s:VersionMismatch")
	call("", address, "<a", "Content-Type: application/soap+xml").is(t, 400, "s:Sender", "truncated-xml")
	call("", address, envelope(soap.V11, ""), action).is(t, 500, "s:Client", "the Body is empty")
	call("", address, string(request), "Content-Type: multipart/related").is(t, 415, "s:Client", "MTOM")
	call("GET", address, "").is(t, 405, "s:Client")
	s.awaitSettled()
}

func TestZeepCallsTheFacade(t *testing.T) {
	pythons := []string{"python3", "/usr/bin/python3"}
	python := slices.IndexFunc(pythons, func(name string) bool { return exec.Command(name, "-c", "import zeep").Run() == nil })
	if python < 0 {
		testkit.Missing(t, "Python with zeep (Debian's python3-zeep)")
	}
	_, address := startFacade(t)
	client := exec.Command(pythons[python], "testdata/client.py", address)
	client.Env = append(os.Environ(), "PYTHONUTF8=1", "no_proxy=127.0.0.1")
	got, err := client.CombinedOutput()
	want := ""
	for _, binding := range [][2]string{{"Soap11", "Client"}, {"Soap12", "Sender"}, {"Soap12", "Sender"}} {
		want += fmt.Sprintf(`%s Crème brûlée torch 42
%[1]s s:%s fault 404 Not Found: 404 page not found
%[1]s s:MustUnderstand not-soap the header urn:other#Secret is marked mustUnderstand, and this service does not know it
`, binding[0], binding[1])
	}
	if err != nil || string(got) != want {
		t.Errorf("%v:\n%s\nwant:\n%s", err, got, want)
	}
}

func TestCallersOfEachKindReachAServiceOfEachVersion(t *testing.T) {
	for version, c := range map[soap.Version]struct{ headers, fault string }{
		soap.V11: {`text/xml; charset=utf-8 "urn:ask"`,
			`<e:Fault><faultcode>e:Client.Stock</faultcode><faultstring>none &amp; gone</faultstring><detail><Left e:n="1">0</Left></detail></e:Fault>`},
		soap.V12: {`application/soap+xml; charset=utf-8; action="urn:ask" `,
			`<e:Fault><e:Code><e:Value>e:Sender</e:Value><e:Subcode><e:Value>e:Stock</e:Value></e:Subcode></e:Code>` +
				`<e:Reason><e:Text xml:lang="en">none &amp; gone</e:Text></e:Reason><e:Detail><Left e:n="1">0</Left></e:Detail></e:Fault>`},
	} {
		t.Run(string(version), func(t *testing.T) {
			s := newSite(t, fmt.Sprintf(`
receive:
  quotes:
    locations:
      plain: {http: {listen: "127.0.0.1:0", reply: true, fault_detail: true}}
      soap: {http: {listen: "127.0.0.1:0", path: /soap, reply: true, soap: {}}}
  notes: {locations: {soap: {http: {listen: "127.0.0.1:0", path: /notes, soap: {actions: {Note: "urn:note"}}}}}}
send:
  pricing:
    filter: BTS.ReceivePortName == "quotes"
    pipeline: {charset: UTF-16}
    http: {url: "BACKEND", reply: true, soap: {version: %s, actions: {Ask: "urn:ask"}}}
    retry: {count: 0}
  all: {filter: exists BTS.MessageType, discard: {}}
  faults: {filter: 'BTS.SPName == "pricing" and BTS.MessageType == "%[2]s#Fault"', discard: {}}
  notes: {filter: WCF.Action == "urn:note", http: {url: "BACKEND", soap: {version: "%[1]s", actions: {Note: "urn:ask"}}}}
`, version, version.Namespace()), func(w http.ResponseWriter, r *http.Request, body string) {
				holds(t, r.Header.Get("Content-Type")+" "+r.Header.Get("Soapaction"), c.headers)
				holds(t, body, version.Namespace(), "!<?xml")
				switch {
				case strings.Contains(body, "fault"):
					w.WriteHeader(http.StatusInternalServerError)
					fmt.Fprint(w, envelope(version, c.fault))
				case strings.Contains(body, "html"):
					fmt.Fprint(w, "<html>log in</html>")
				case strings.Contains(body, "é"):
					w.Header().Set("Content-Type", "text/xml; charset=ISO-8859-1")
					fmt.Fprint(w, envelope(version, "<Answer>\xe9</Answer>"))
				default:
					fmt.Fprint(w, envelope(version, ""))
				}
			})
			n := s.start()
			n.ask("é").is(t, 200, ">é</Answer>", "!Body")
			n.ask("").is(t, 204)
			n.ask("fault").is(t, 400, "none &amp; gone", "!Body")
			n.ask("html").is(t, 502, "no SOAP reply", "log in")
			call("", n.url, "<Answer/>").is(t, 502, "soap.actions has no operation")
			for caller, fault := range map[soap.Version]struct {
				status int
				code   string
			}{soap.V11: {500, ":Client"}, soap.V12: {400, ":Sender"}} {
				got := call("", n.url+"/soap", envelope(caller, "<Ask>é</Ask>")).is(t, 200, `<s:Envelope xmlns:s="`+caller.Namespace(), ">é</Answer></s:Body>")
				holds(t, got.header.Get("Content-Type"), caller.MediaType())
				call("", n.url+"/soap", envelope(caller, "<Ask/>")).is(t, 200, "<s:Body></s:Body>")
				got = call("", n.url+"/soap", envelope(caller, "<Ask>fault</Ask>")).is(t, fault.status, fault.code, "none &amp; gone", ">0</Left>")
				if strings.Contains(got.body, "Stock") != (caller == version) {
					t.Errorf("a caller of %s got %s", caller, got.body)
				}
			}
			call("", n.url+"/notes", envelope(soap.V11, "<Ask/>"), "SOAPAction: urn:note").is(t, 202, "!interchange")
			call("", n.url+"/notes", envelope(soap.V11, "<Ask>fault</Ask>"), "SOAPAction: urn:note").is(t, 202)
			s.awaitSettled("notes send-rejected 1", "pricing send-rejected 2")
			// There were 13 requests, 3 replies and 3 faults.
			if ports := s.status().SendPorts; ports["faults"].Delivered != 3 || ports["all"].Delivered != 16 {
				t.Errorf("got %+v", ports)
			}
		})
	}
}
