package console

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/postroom-io/postroom/internal/ops"
)

// TestAPIMatchesItsDescription has an independent library check the served
// description, and then real requests and answers against it.
func TestAPIMatchesItsDescription(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	description, err := openapi3.NewLoader().LoadFromData([]byte(s.call(readerToken, "GET", "/api/v1/openapi.json", "").expect(http.StatusOK).body))
	s.must(err)
	s.must(description.Validate(t.Context()))
	for _, schema := range description.Components.Schemas {
		schema.Value.WithoutAdditionalProperties() // so that a field which is not described fails
	}
	router, err := legacy.NewRouter(description)
	s.must(err)

	messages := s.receive("drop", "mixed.xml", mixedBatch)
	s.delivered("eu", 1)
	invalid, unrouted := messagePath(messages[1].ID), messagePath(messages[3].ID)
	exercised := map[string]bool{}
	for _, c := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"GET", "/status", "", 200, `"suspended":2`},
		{"GET", "/history?span=15m", "", 200, `"step_seconds":10`},
		{"GET", "/history?span=soon", "", 400, "span"},
		{"GET", "/messages?limit=1&state=suspended&since=1h", "", 200, `"next":`},
		{"GET", "/messages?where=" + url.QueryEscape("DocumentId=A-3"), "", 200, `"sequence":3`},
		{"GET", "/messages?state=lost", "", 400, "not a state"},
		{"GET", invalid, "", 200, "a dozen"},
		{"GET", unrouted, "", 200, `"takes":false`},
		{"GET", messagePath(messages[3].ID.Message(9)), "", 404, `"error"`},
		{"GET", invalid + "/body", "", 200, "<Quantity>a dozen</Quantity>"},
		{"GET", "/interchanges/" + messages[0].Interchange.String(), "", 200, `"found":4`},
		{"GET", "/interchanges?source=mix*", "", 200, `"published":2`},
		{"GET", "/schemas", "", 200, `"body_xpath":"/Batch/Documents"`},
		{"POST", "/try?location=strict", mixedBatch, 200, `"accepted":false`},
		{"POST", "/try?location=strict&recoverable=true", mixedBatch, 200, `"published":2`},
		{"POST", invalid + "/resubmit", order("A-2", "EU", "many"), 200, `"resubmitted":false`},
		{"POST", invalid + "/resubmit?revision=1", order("A-2", "EU", "12"), 409, "someone else"},
		{"POST", invalid + "/resubmit?dry_run=true", order("A-2", "EU", "12"), 200, `"resubmitted":false`},
		{"POST", invalid + "/resubmit", order("A-2", "EU", "12"), 200, `"resubmitted":true`},
		{"POST", messagePath(messages[0].ID) + "/resubmit", order("A-1", "EU", "12"), 409, "only a suspended"},
		{"POST", "/resume", `{"query":{"code":"no-subscriber"},"dry_run":true}`, 200, `"count":1`},
		{"POST", "/resend", `{"query":{"destination":"none.xml"}}`, 200, `"count":0`},
		{"POST", "/terminate", `{}`, 400, "which messages"},
		{"POST", "/terminate", `{"query":{"ids":["` + messages[3].ID.String() + `"]}}`, 200, `"count":1`},
		{"POST", "/ports/state", `{"name":"us","verb":"start"}`, 200, `"to":"started"`},
		{"PATCH", "/locations/partners/strict/pipeline", `{"recoverable":true}`, 200, `"recoverable":true,"validate":true`},
		{"PATCH", "/locations/partners/absent/pipeline", `{"recoverable":true}`, 404, "no location"},
		{"GET", "/audit?limit=2", "", 200, `"actor":"API from 127.0.0.1"`},
		{"GET", "/openapi.json", "", 200, `"openapi"`},
	} {
		request := s.request(operatorToken, c.method, apiPrefix+c.path, c.body)
		if request.Header.Set("Content-Type", "application/octet-stream"); strings.HasPrefix(c.body, "{") {
			request.Header.Set("Content-Type", "application/json")
		}
		relative := request.Clone(t.Context())
		relative.URL.Scheme, relative.URL.Host, relative.Body = "", "", io.NopCloser(strings.NewReader(c.body))
		route, parameters, err := router.FindRoute(relative)
		s.must(err)
		input := &openapi3filter.RequestValidationInput{
			Request: relative, PathParams: parameters, Route: route,
			Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
		}
		s.must(openapi3filter.ValidateRequest(t.Context(), input))
		r := s.send(http.DefaultClient, request).expect(c.status, c.want)
		if err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: r.status, Header: r.header, Body: io.NopCloser(strings.NewReader(r.body)),
		}); err != nil {
			t.Errorf("%s %s: %v", c.method, c.path, err)
		}
		if r.status == http.StatusOK {
			exercised[route.Operation.OperationID] = true
		}
	}
	for _, e := range new(Console).endpoints() {
		if !exercised[e.id] {
			t.Errorf("%s %s is not described, or has no case here", e.method, e.path)
		}
	}
	s.delivered("eu", 2)
	s.delivered("us", 1)
}

func TestSlipsNeverWidenAnAction(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.receive("drop", "mixed.xml", mixedBatch)
	for path, body := range map[string]string{
		"/terminate":              `{"all":true,"dryrun":true}`,
		"/terminate?":             `{"all":true,"query":{"prot":"eu"}}`,
		"/terminate?dry_run=true": `{"all":true}`,
		"/terminate?dry_run=%":    `{"all":true}`,
		"/terminate?&":            `{"all":true} {"dry_run":true}`,
	} {
		s.call(operatorToken, "POST", apiPrefix+path, body).expect(http.StatusBadRequest, `"error"`)
	}
	for _, empty := range []string{`"ids":[]`, `"ids":null`, `"ids":[""]`, `"code":""`, `"source":null`} {
		s.call(operatorToken, "POST", "/api/v1/terminate", `{"query":{"port":"partners",`+empty+`}}`).expect(http.StatusBadRequest)
	}
	s.call(readerToken, "GET", "/api/v1/messages?state=suspended&state=queued", "").expect(http.StatusBadRequest, "only once")
	if out, err := s.command(nil, "terminate", "--port", "eu", "--port", "partners").CombinedOutput(); err == nil || !strings.Contains(string(out), "only once") {
		t.Errorf("a repeated flag gave %v: %s", err, out)
	}
	s.call(operatorToken, "GET", "/api/v1/terminate", "").expect(http.StatusMethodNotAllowed, "use POST")
	if n := s.status().Suspended; n != 2 {
		t.Errorf("%d are left suspended, want 2", n)
	}
}

func TestEverySearchConditionIsAParameter(t *testing.T) {
	described := map[string]bool{}
	for _, p := range searchParameters() {
		described[p.name] = true
	}
	for _, field := range new(ops.Query).Fields() {
		if !described[field.Name] {
			t.Errorf("the API would refuse the condition %s", field.Name)
		}
	}
}

func TestStatusMatchesTheCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.receive("drop", "mixed.xml", mixedBatch)
	s.delivered("eu", 1)
	var served, printed map[string]any
	s.getJSON("/api/v1/status", &served)
	out, _ := s.command(nil, "status", "--json").Output() // its exit status says that something is suspended
	s.must(json.Unmarshal(out, &printed))
	clocks := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "time" || key == "seen" })
	if diff := cmp.Diff(printed, served, clocks); diff != "" {
		t.Errorf("(-command +API):\n%s", diff)
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.receive("drop", "mixed.xml", mixedBatch)
	s.delivered("eu", 1)
	text := s.call(readerToken, "GET", "/metrics", "").expect(http.StatusOK,
		`postroom_received_documents_total{location="drop",port="partners"} 4`,
		`postroom_delivered_messages_total{port="eu"} 1`,
		`postroom_queued_messages{port="us"} 1`,
		`postroom_backlog_age_seconds{port="eu"} 0`+"\n",
		`postroom_suspended_messages{port="partners",side="receive"} 2`,
		`postroom_suspended_by_cause{code="no-subscriber",port="partners",side="receive"} 1`,
		`postroom_send_port_started{port="us"} 0`,
		"postroom_nodes 1",
	).body
	for _, aged := range []string{`postroom_backlog_age_seconds{port="us"} `, `postroom_location_silent_seconds{location="raw",port="partners"} `} {
		if !strings.Contains(text, aged) || strings.Contains(text, aged+"0\n") {
			t.Errorf("%s is missing or 0", aged)
		}
	}
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	if err != nil || len(problems) > 0 {
		t.Errorf("Prometheus finds fault: %v %v", problems, err)
	}
}
