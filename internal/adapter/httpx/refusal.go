package httpx

import (
	"encoding/json"
	"net/http"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/soap"
)

// receipt is the body of a 202.
type receipt struct {
	Interchange message.ID `json:"interchange"`
	Found       int        `json:"found"`
	Published   int        `json:"published"`
	Suspended   int        `json:"suspended"`
	Routed      int        `json:"routed,omitempty"`
	Repeat      bool       `json:"repeat,omitempty"`
	// Error is set if the whole interchange was suspended.
	Error *message.Failure `json:"error,omitempty"`
}

// refusal is the body of an answer that reports a failure.
type refusal struct {
	Error *message.Failure `json:"error"`
}

// responder answers one request in JSON or, if soap is set, in SOAP. A client that has left cannot be told, so it ignores errors.
type responder struct {
	http.ResponseWriter
	soap *soap.Wrapper
}

// acknowledge answers a client that waits for no reply.
func (w responder) acknowledge(a adapter.Answer) {
	switch {
	case !a.Stored():
		w.fail(http.StatusUnprocessableEntity, a.Failure)
	case w.soap != nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		w.writeJSON(http.StatusAccepted, receipt{a.Interchange, a.Found, a.Published, a.Suspended, a.Routed, a.Repeat, a.Failure})
	}
}

func (w responder) refuse(status int, code message.Code, reason string) {
	w.fail(status, &message.Failure{Code: code, Message: reason})
}

func (w responder) unavailable(reason string) {
	w.Header().Set("Retry-After", "1")
	w.refuse(http.StatusServiceUnavailable, "unavailable", reason+"; send it again")
}

func (w responder) fail(status int, failure *message.Failure) {
	if w.soap == nil {
		w.writeJSON(status, refusal{failure})
		return
	}
	fault := soap.FaultOf(faultCodeOf(status), failure)
	switch status {
	case http.StatusBadRequest, http.StatusGone, http.StatusUnprocessableEntity, http.StatusBadGateway, http.StatusGatewayTimeout:
		w.writeFault(fault)
	default: // clients and proxies act on these statuses
		w.beginEnvelope(status)
		_ = w.soap.WrapFault(w, fault)
	}
}

func faultCodeOf(status int) soap.FaultCode {
	if status/100 == 4 {
		return soap.Sender
	}
	return soap.Receiver
}

func (w responder) writeFault(fault soap.Fault) {
	w.beginEnvelope(w.statusOf(fault))
	_ = w.soap.WrapFault(w, fault)
}

// statusOf is the one under which SOAP's HTTP binding has clients look for a fault.
func (w responder) statusOf(fault soap.Fault) int {
	if w.soap.Version == soap.V12 && fault.Code == soap.Sender {
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func (w responder) envelopeType() string { return w.soap.Version.MediaType() + "; charset=utf-8" }

func (w responder) beginEnvelope(status int) {
	w.Header().Set("Content-Type", w.envelopeType())
	w.WriteHeader(status)
}

func (w responder) writeJSON(status int, body any) {
	w.Header()["Content-Type"] = []string{"application/json"}
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body)
}
