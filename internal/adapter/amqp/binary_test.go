package amqp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	client "github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/testkit"
)

const propertySchema = `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" targetNamespace="urn:p">
  <xs:annotation><xs:appinfo><b:schemaInfo schema_type="property"/></xs:appinfo></xs:annotation>
  <xs:element name="Count" type="xs:int"/> <xs:element name="Urgent" type="xs:boolean"/> <xs:element name="Total" type="xs:decimal"/>
  <xs:element name="Due" type="xs:dateTime"/> <xs:element name="Weight" type="xs:double"/> <xs:element name="City" type="xs:string"/>
</xs:schema>`

// application returns a way to run commands on a configuration, in which BUS stands for the settings that reach a broker.
func application(t *testing.T, hostPort, configuration string) (postroom func(args ...string) string) {
	t.Setenv("PASSWORD", testkit.RabbitMQPassword)
	folder := testkit.Folder(t, map[string]string{
		"p.xsd":         propertySchema,
		"d.xsd":         testkit.Schema("", testkit.Root("a", "", "", "")+testkit.Root("All", "/All", "", "")),
		"postroom.yaml": "schemas: [p.xsd, d.xsd]\n" + strings.ReplaceAll(configuration, "{BUS", `{url: "amqp://postroom:${PASSWORD}@`+hostPort+`"`),
	})
	return func(args ...string) string {
		output, err := testkit.Command(t, folder, args...).CombinedOutput()
		if strings.Contains(string(output), "s3cret") {
			t.Errorf("%s shows the password:\n%s", args, output)
		}
		return fmt.Sprintf("%s\nerror: %v", output, err)
	}
}

func expectIn(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from:\n%s", part, output)
		}
	}
}

func TestPropertiesFromQueueToQueue(t *testing.T) {
	in, out := newFixture(t, nil), newFixture(t, nil)
	postroom := application(t, in.broker.Address, fmt.Sprintf(`
receive: {in: {locations: {bus: {amqp: {BUS, address: %s}, pipeline: {pass_through: true, promote: {Partner: acme}}}}}}
send:
  out:
    filter: Count > 9 and AMQP.Subject == "order" and BTS.ReceivePortName == "in"
    amqp: {BUS, address: %s, subject: "%%City%%", correlation_id: "%%AMQP.MessageId%%", group_id: "%%AMQP.GroupId%%"}
`, in.Address, out.Address))
	in.Put(&client.Message{
		Data:       [][]byte{[]byte("<a>\xe9"), []byte("</a>")},
		Properties: &client.MessageProperties{MessageID: uint64(7), Subject: new("order"), ContentType: new("text/xml; charset=ISO-8859-1")},
		ApplicationProperties: map[string]any{
			"Count": " 10 ", "urn:p#Urgent": true, "Total": 1.5, "Due": time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), "Weight": int32(3), "City": "Zürich",
			"Partner": "forged", "BTS.ReceivePortName": "forged", message.ReceivePortName.Name.String(): "forged", "Undeclared": "x", "PostroomHops": int64(4),
		},
	})
	expectIn(t, postroom("run", "--until-idle"), "error: <nil>")
	in.expectLeft(0)
	got := out.Take()
	if len(got) != 1 {
		t.Fatalf("%d messages arrived", len(got))
	}
	m := got[0]
	expectIn(t, postroom("show", fmt.Sprint(m.ApplicationProperties["PostroomMessageId"])), "Zürich", "amqp://"+in.broker.Address+out.Address)
	delete(m.ApplicationProperties, "PostroomMessageId")
	if diff := cmp.Diff([]any{
		"<a>\xe9</a>", new("text/xml; charset=ISO-8859-1"), new("Zürich"), "7", (*string)(nil), map[string]any{
			"Count": int64(10), "Urgent": true, "Total": "1.5", "Due": "2030-01-02T03:04:05Z", "Weight": 3.0, "City": "Zürich", "Partner": "acme", "PostroomHops": int64(5),
		},
	}, []any{string(m.GetData()), m.Properties.ContentType, m.Properties.Subject, m.Properties.CorrelationID, m.Properties.GroupID, m.ApplicationProperties}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBadMessagesAreSuspended(t *testing.T) {
	in, out := newFixture(t, nil), newFixture(t, nil)
	postroom := application(t, in.broker.Address, fmt.Sprintf(`
receive: {in: {locations: {bus: {amqp: {BUS, address: %s, properties: [Count]}, pipeline: {allow_unrecognized: true}}}}}
send: {out: {filter: BTS.ReceivePortName == "in", amqp: {BUS, address: %s}}}
`, in.Address, out.Address))
	in.Put(
		&client.Message{Value: `<?xml version="1.0" encoding="utf-16"?><a>é</a>`, ApplicationProperties: map[string]any{"Urgent": "not listed"}},
		&client.Message{Value: "<b/>", ApplicationProperties: map[string]any{"Count": "many"}},
		&client.Message{Value: map[string]any{"a": "b"}}, &client.Message{Sequence: [][]any{{"a"}}}, text("<a>", nil), text("", nil),
	)
	postroom("run", "--until-idle")
	in.expectLeft(0)
	expectIn(t, postroom("status"), "bad-promotion", "decode-failed", "truncated-xml", "empty-input")
	if got := out.Take(); len(got) != 1 || !strings.HasSuffix(string(got[0].GetData()), "<a>é</a>") {
		t.Fatalf("got %+v", got)
	}
	expectIn(t, postroom("resume", "--code", "bad-promotion"), "error: <nil>")
	postroom("run", "--until-idle")
	if got := out.Take(); len(got) != 1 || string(got[0].GetData()) != "<b/>" {
		t.Errorf("after a resume, got %+v", got)
	}
}

func TestABatchCarriesOnlyWhatItsDocumentsShare(t *testing.T) {
	in, out := newFixture(t, nil), newFixture(t, nil)
	postroom := application(t, in.broker.Address, fmt.Sprintf(`
receive: {in: {locations: {bus: {amqp: {BUS, address: %s}}}}}
send: {out: {filter: exists City, state: stopped, batch: {count: 2, by: [City]}, pipeline: {envelopes: [All]}, amqp: {BUS, address: %s}}}
`, in.Address, out.Address))
	for count := range 2 {
		in.Put(&client.Message{Data: [][]byte{[]byte("<a/>")}, ApplicationProperties: map[string]any{"City": "Bern", "Count": int64(count)}})
	}
	postroom("run", "--until-idle")
	postroom("port", "start", "out")
	output := postroom("run", "--until-idle")
	if got := out.Take(); len(got) != 1 || got[0].ApplicationProperties["City"] != "Bern" || got[0].ApplicationProperties["Count"] != nil {
		t.Errorf("got %+v after:\n%s", got, output)
	}
}

func TestAReplyKeepsItsRequestsFieldsAndHops(t *testing.T) {
	in, out := newFixture(t, nil), newFixture(t, nil)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<a>reply</a>") }))
	defer service.Close()
	postroom := application(t, in.broker.Address, fmt.Sprintf(`
receive: {in: {locations: {bus: {amqp: {BUS, address: %s}}}}}
send:
  ask: {filter: AMQP.Subject == "ask", http: {url: %s, reply: true}}
  out: {filter: BTS.SPName == "ask", amqp: {BUS, address: %s, correlation_id: "%%AMQP.MessageId%%"}}
`, in.Address, service.URL, out.Address))
	in.Put(&client.Message{
		Data: [][]byte{[]byte("<a/>")}, Properties: &client.MessageProperties{MessageID: "7", Subject: new("ask")},
		ApplicationProperties: map[string]any{"PostroomHops": int64(4)},
	})
	output := postroom("run", "--until-idle")
	got := out.Take()
	if len(got) != 1 {
		t.Fatalf("%d messages arrived after:\n%s", len(got), output)
	}
	if diff := cmp.Diff([]any{"<a>reply</a>", "7", int64(5)},
		[]any{string(got[0].GetData()), got[0].Properties.CorrelationID, got[0].ApplicationProperties["PostroomHops"]}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestALoopThatTheCheckCannotSeeEnds(t *testing.T) {
	f := newFixture(t, nil)
	name := strings.TrimPrefix(f.Address, "/queues/")
	// The check does not know this other spelling for the same queue.
	postroom := application(t, f.broker.Address, fmt.Sprintf(`
receive: {in: {locations: {bus: {amqp: {BUS, address: %s}, pipeline: {pass_through: true}}}}}
send: {out: {filter: BTS.ReceivePortName == "in", amqp: {BUS, address: %s}}}
`, f.Address, fmt.Sprintf(`"/queues/%%%X%s"`, name[0], name[1:])))
	f.Put(text("<a/>", nil))
	postroom("run", "--until-idle")
	expectIn(t, postroom("status"), "send-rejected", "through queues 32 times")
}

func TestMistakesInTheConfiguration(t *testing.T) {
	t.Setenv("UNESCAPED", "amqp://me:12/s3cret@localhost")
	location := func(settings string) string {
		return "receive: {in: {locations: {bus: {pipeline: {pass_through: true}, amqp: {" + settings + "}}}}}\n"
	}
	for configuration, want := range map[string]string{
		location(`BUS`): "give the queue's address",
		location(`url: "${UNESCAPED}", address: q`):                                                  "percent-encoding",
		location(`url: "amqp://me:s3cret%@localhost", address: q`):                                   "percent-encoding",
		location(`url: "Endpoint=sb://n.example/;SharedAccessKey=s3cret", address: q`):               "amqps://KEYNAME",
		location(`url: "amqp://me:s3cret@localhost", address: q`):                                    "spelled out",
		location(`url: "amqp://me:${PASSWORD}@broker.invalid", address: q`):                          "unencrypted",
		location(`url: "${NOT_SET}", address: q`):                                                    "NOT_SET is not set",
		location(`BUS, address: q, tls: {ca: p.xsd}`):                                                "amqps://",
		location(`BUS, address: q, properties: [BTS.MessageType]`):                                   "no sender may set",
		location(`BUS, address: q, properties: [Cuont]`):                                             "did you mean Count",
		location(`BUS, address: q, ordered: true, prefetch: 5`):                                      "one message at a time",
		location(`BUS, address: q`) + "send: {out: {filter: exists Count, amqp: {BUS, address: q}}}": "without end",
		"receive: {in: {locations: {a: {amqp: {BUS, address: q}}, b: {amqp: {BUS, address: q}}}}}":   "the same queue",
	} {
		expectIn(t, application(t, "localhost", configuration)("check"), want)
	}
	sound := location(`BUS, address: q, properties: []`) + "send: {out: {filter: exists Count, amqp: {BUS, address: q}}}"
	expectIn(t, application(t, "localhost", sound)("check"), "error: <nil>")
}
