package console

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/quantity"
)

func (c *Console) endpoints() []endpoint {
	const get, post, patch = http.MethodGet, http.MethodPost, http.MethodPatch
	limit := parameter{"limit", "integer", "How many to return: 50 by default, and at most 1000."}
	paging := []parameter{limit, {"after", "string", "The previous page's next."}}
	original := parameter{"original", "boolean", "Give the body from before any correction."}
	port := parameter{"port", "string", "The port whose body and failure to give. The default is the one that most needs attention."}
	unmapped := parameter{"unmapped", "boolean", "Give the body from before a map."}
	outbound := parameter{"outbound", "boolean", "Give what the send port's map makes of the body now."}
	sample := []parameter{
		{"location", "string", "The location whose pipeline to use, as port/name. The default is the first."},
		{"name", "string", "The file name that the sample would arrive with."},
		{"limit", "integer", "How many documents to list: 100 by default."},
		{"from", "integer", "The number of the first document to list."},
	}
	for _, s := range settingsOf(&ops.Switches{}) {
		sample = append(sample, parameter{s.Name, "boolean", s.Help + " The default is the location's setting."})
	}
	return []endpoint{
		{get, "/status", "getStatus", "Counts, ports, nodes and what needs attention, as `postroom status --json` gives them.", reader, nil, gives(c.status)},
		{get, "/history", "getHistory", "Throughput and backlog over time.", reader,
			[]parameter{{"span", "string", "How far back, such as 15m or 7d. The default is 1h."}}, gives(c.history)},
		{get, "/messages", "searchMessages", "Search messages, newest first.", reader, slices.Concat(searchParameters(), paging), gives(searching(c.Operator.Search))},
		{get, "/messages/{id}", "getMessage", "A message's context, deliveries, history and routing.", reader, []parameter{port}, gives(c.message)},
		{get, "/messages/{id}/body", "getBody", "A message's exact bytes.", reader, []parameter{original, port, unmapped, outbound},
			handling{serve: c.download, response: reflect.TypeFor[rawBody]()}},
		{post, "/messages/{id}/resubmit", "resubmitMessage", "Validate a corrected body, and resume a suspended or routed message with it.", operator, []parameter{
			{"dry_run", "boolean", "Only validate."},
			{"force", "boolean", "Resubmit it even if it would fail again."},
			{"port", "string", "Which send port, where it is suspended at several."},
			{"revision", "integer", "The message's revision when its body was fetched. It is refused if it has been corrected since."},
		}, takesMessage(c.resubmit)},
		{get, "/interchanges", "searchInterchanges", "The accounts of the interchanges that hold a matching message, newest first.", reader,
			slices.Concat(searchParameters(), paging), gives(searching(c.Operator.Interchanges))},
		{get, "/interchanges/{id}", "getInterchange", "An interchange's account, and a page of its tree.", reader, paging, gives(c.interchange)},
		{post, "/resume", "resume", "Resume the suspended or routed messages that a query selects.", operator, nil, takes(acting(c.Operator.Resume))},
		{post, "/resend", "resend", "Send the delivered messages that a query selects again.", operator, nil, takes(acting(c.Operator.Resend))},
		{post, "/terminate", "terminate", "Give up on the messages that a query selects.", operator, nil, takes(acting(c.Operator.Terminate))},
		{post, "/ports/state", "setPortState", "Start, stop or unenlist a send port or group; enable or disable a location.", operator, nil, takes(c.switchPort)},
		{patch, "/locations/{port}/{name}/pipeline", "setPipeline", "Change a location's pipeline in postroom.yaml, and put that into force.", operator, nil, takes(c.patchPipeline)},
		{get, "/schemas", "getSchemas", "Message types, Body XPaths, wildcard rules and promotions.", reader, nil,
			gives(func(*visit) (*schemaReport, error) { return c.schemas(), nil })},
		{post, "/try", "try", "Split and route a sample, and store nothing.", reader, sample, takesMessage(c.try)},
		{get, "/audit", "getAudit", "Operators' actions, newest first.", reader,
			[]parameter{limit, {"before", "integer", "The previous page's next."}}, gives(c.audit)},
		{get, "/openapi.json", "getDescription", "This description.", reader, nil,
			gives(func(*visit) (map[string]any, error) { return describeAPI(c.endpoints()), nil })},
	}
}

func searchParameters() []parameter {
	return []parameter{
		{"id", "array", "A message's ID."},
		{"state", "string", "One of " + strings.Join(ops.States, ", ") + "."},
		{"side", "string", "receive or send."},
		{"port", "string", "A send port, or the receive port that the message came through."},
		{"code", "string", "The failure's code."},
		{"since", "string", "Received at or after: 2h, today, 2026-03-01 14:30 or RFC 3339."},
		{"until", "string", "Received at or before."},
		{"source", "string", "The name of the file received; it may hold * and ?."},
		{"destination", "string", "The name of the file, or the URL, that it was delivered to; it may hold * and ?."},
		{"interchange", "string", "The ID of an interchange, or of any of its messages."},
		{"where", "string", "Name=value, or any filter on properties."},
		{"oldest_first", "boolean", "Reverse the order."},
	}
}

func (c *Console) history(v *visit) (*ops.History, error) {
	var span quantity.Duration
	if err := span.UnmarshalText([]byte(cmp.Or(v.URL.Query().Get("span"), "1h"))); err != nil {
		return nil, refusef(http.StatusBadRequest, "span: %v", err)
	}
	return c.Operator.History(v.Context(), time.Duration(span))
}

func pagingOf(v *visit) (p ops.Paging, err error) {
	p.After = v.URL.Query().Get("after")
	if p.Limit, err = v.count("limit"); err != nil {
		return p, err
	}
	p.OldestFirst, err = v.flag("oldest_first")
	return p, err
}

func searching[Page any](search func(context.Context, ops.Query, ops.Paging) (*Page, error)) func(*visit) (*Page, error) {
	return func(v *visit) (*Page, error) {
		paging, err := pagingOf(v)
		if err != nil {
			return nil, err
		}
		return search(v.Context(), ops.QueryFrom(v.URL.Query()), paging)
	}
}

func (c *Console) interchange(v *visit) (*ops.Interchange, error) {
	paging, err := pagingOf(v)
	if err != nil {
		return nil, err
	}
	return c.Operator.Interchange(v.Context(), v.PathValue("id"), paging)
}

func (c *Console) resubmit(v *visit, body io.Reader) (_ *ops.Corrected, err error) {
	correction := ops.Correction{ID: v.PathValue("id"), Port: v.URL.Query().Get("port"), Body: body, Actor: v.actor()}
	if correction.DryRun, err = v.flag("dry_run"); err != nil {
		return nil, err
	}
	if correction.Force, err = v.flag("force"); err != nil {
		return nil, err
	}
	if v.URL.Query().Has("revision") {
		correction.Revision = new(int)
		if *correction.Revision, err = v.count("revision"); err != nil {
			return nil, err
		}
	}
	return c.Operator.Correct(v.Context(), correction)
}

func acting(apply func(context.Context, ops.Action) (*ops.Outcome, error)) func(*visit, ops.Action) (*ops.Outcome, error) {
	return func(v *visit, action ops.Action) (*ops.Outcome, error) {
		action.Actor = v.actor()
		return apply(v.Context(), action)
	}
}

// pipelineRequest leaves alone the switches that it leaves out.
type pipelineRequest struct {
	Recoverable       *bool `json:"recoverable,omitempty"`
	Validate          *bool `json:"validate,omitempty"`
	ValidateEnvelope  *bool `json:"validate_envelope,omitempty"`
	AllowUnrecognized *bool `json:"allow_unrecognized,omitempty"`
}

func (c *Console) patchPipeline(v *visit, r pipelineRequest) (*pipelineState, error) {
	return c.setPipeline(v, v.PathValue("port")+"/"+v.PathValue("name"), func(s *ops.Switches) {
		s.Recoverable = *cmp.Or(r.Recoverable, &s.Recoverable)
		s.Validate = *cmp.Or(r.Validate, &s.Validate)
		s.ValidateEnvelope = *cmp.Or(r.ValidateEnvelope, &s.ValidateEnvelope)
		s.AllowUnrecognized = *cmp.Or(r.AllowUnrecognized, &s.AllowUnrecognized)
	})
}

func (c *Console) try(v *visit, body io.Reader) (*ops.Trial, error) {
	query := v.URL.Query()
	location, err := c.Engine.App().Location(query.Get("location"))
	if err != nil {
		return nil, refusef(http.StatusNotFound, "%v", err)
	}
	status, err := c.status(v)
	if err != nil {
		return nil, err
	}
	sample := ops.Sample{Location: location.ID(), Name: query.Get("name"), Body: body, Switches: new(status.Locations[location.ID()].Pipeline)}
	if sample.Limit, err = v.count("limit"); err != nil {
		return nil, err
	}
	if sample.From, err = v.count("from"); err != nil {
		return nil, err
	}
	for _, s := range settingsOf(sample.Switches) {
		if !query.Has(s.Name) {
			continue
		}
		if *s.Value, err = v.flag(s.Name); err != nil {
			return nil, err
		}
	}
	return c.Operator.Try(v.Context(), sample)
}
