package httpx

import (
	"encoding/json"
	"net/http"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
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

// refusal is the body of any other answer.
type refusal struct {
	Error *message.Failure `json:"error"`
}

func reply(w http.ResponseWriter, a adapter.Answer) {
	if a.Stored() {
		writeJSON(w, http.StatusAccepted, receipt{a.Interchange, a.Found, a.Published, a.Suspended, a.Routed, a.Repeat, a.Failure})
	} else {
		writeJSON(w, http.StatusUnprocessableEntity, refusal{a.Failure})
	}
}

func refuse(w http.ResponseWriter, status int, code message.Code, reason string) {
	writeJSON(w, status, refusal{&message.Failure{Code: code, Message: reason}})
}

func unavailable(w http.ResponseWriter, reason string) {
	w.Header().Set("Retry-After", "1")
	refuse(w, http.StatusServiceUnavailable, "unavailable", reason+"; send it again")
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header()["Content-Type"] = []string{"application/json"}
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // a client that has left cannot be told
}
