package httpx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/soap"
	"github.com/postroom-io/postroom/internal/spool"
)

const (
	// quotedAnswer is how much of a refusal's body goes into the error.
	quotedAnswer = 512
	// longestRetryAfter keeps a mistaken header from delaying a message for years.
	longestRetryAfter = 24 * time.Hour
)

// resultOf judges a server's answer. It leaves a result's Reply to the engine to close, and closes the rest.
func (s *sender) resultOf(answer *response) adapter.Result {
	if s.config.SOAP != nil {
		if result, isJudged := s.resultOfEnvelope(answer); isJudged {
			return result
		}
	}
	if answer.status/100 == 2 {
		return s.done(answer, answer.whole, "", false)
	}
	reason := string(answer.body)
	if answer.status/100 == 3 {
		target, _, _ := strings.Cut(answer.header.Get("Location"), "?")
		reason = "the redirect to " + target + " was not followed; if that address is right, make it the port's url"
	}
	result := s.refusal(answer, reason)
	if s.config.Reply && s.config.SOAP == nil && answer.status/100 == 4 && judgesRequest(answer) {
		return s.fault(answer, answer.body, strings.TrimSuffix(statusLine(answer)+": "+s.quote(answer, reason), ": "), result.Status == adapter.Retry)
	}
	return result
}

// judgesRequest tells an answer to what was asked from one about Postroom's credentials or the server's load.
func judgesRequest(answer *response) bool {
	switch answer.status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	}
	return answer.status <= http.StatusInternalServerError && answer.status/100 != 3 && retryAfter(answer.header) == 0
}

func (s *sender) refusal(answer *response, reason string) adapter.Result {
	text := fmt.Sprintf("%s answered %s: %s", s.config.Address(), statusLine(answer), s.quote(answer, reason))
	result := adapter.Result{Status: adapter.Retry, Err: errors.New(strings.TrimSuffix(text, ": ")), After: retryAfter(answer.header)}
	switch answer.status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		// These judge the message. Others, such as 401 and 404, come and go with deployments.
		if result.After == 0 {
			result.Status = adapter.Permanent
		}
	}
	return result
}

func statusLine(answer *response) string {
	return strings.TrimSpace(strconv.Itoa(answer.status) + " " + http.StatusText(answer.status))
}

// quote makes a server's words fit for an error.
func (s *sender) quote(answer *response, text string) string {
	return fmt.Sprintf("%.*s", quotedAnswer, oneLine(s.secrets.Replace(hiding([]string{answer.token}).Replace(text))))
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(escapeHeader(strings.ToValidUTF8(text, "?"))), " ")
}

// done takes over body, which is nil on a port that publishes no replies.
func (s *sender) done(answer *response, body *spool.Buffer, fault string, mayPass bool) adapter.Result {
	result := adapter.Result{Status: adapter.Done, Where: s.config.Address()}
	if !s.config.Reply {
		return result
	}
	result.Reply = &adapter.Reply{
		Body: body, Charset: charset(answer.header), Fault: fault, MayPass: mayPass,
		Context: append(headerProperties(answer.header), message.HTTPStatus.With(strconv.Itoa(answer.status))),
	}
	if s.config.SOAP != nil {
		result.Reply.Charset = "UTF-8"
		result.Reply.Context = result.Reply.Context.Set(message.HTTPContentType.With(xmlType))
	}
	return result
}

// fault hides our credentials, which a server may quote, as the body is passed on to strangers.
func (s *sender) fault(answer *response, body []byte, reason string, mayPass bool) adapter.Result {
	hidden := spool.New(s.tempDir)
	if len(body) < longestRefusal { // or else it is cut off, and only the reason is passed on
		if _, err := s.longSecrets.WriteString(hidden, hiding([]string{answer.token}).Replace(string(body))); err != nil {
			return adapter.Result{Status: adapter.Retry, Err: errors.Join(err, hidden.Close())}
		}
	}
	return s.done(answer, hidden, reason, mayPass)
}

// resultOfEnvelope leaves an answer to be judged by its status if it holds neither a reply nor a fault.
func (s *sender) resultOfEnvelope(answer *response) (_ adapter.Result, isJudged bool) {
	source := io.NewSectionReader(bytes.NewReader(answer.body), 0, int64(len(answer.body)))
	if answer.whole != nil {
		source = answer.whole.Reader()
	}
	if source.Size() == 0 {
		return adapter.Result{}, false
	}
	if answer.whole != nil {
		defer answer.whole.Close()
	}
	document := spool.New(s.tempDir)
	envelope, err := soap.Unwrap(document, source, charset(answer.header))
	if err == nil && !envelope.IsFault && answer.whole != nil && envelope.NotUnderstood == "" {
		return s.done(answer, document, "", false), true
	}
	defer document.Close()
	switch _, isBad := errors.AsType[*message.Failure](err); {
	case err == nil && envelope.IsFault:
		return s.resultOfFault(answer, document), true
	case answer.whole == nil:
		return adapter.Result{}, false
	case err != nil && !isBad:
		return adapter.Result{Status: adapter.Retry, Err: fmt.Errorf("keeping the reply of %s: %w", s.config.Address(), err)}, true
	}
	err = cmp.Or(err, fmt.Errorf("its header %s is marked mustUnderstand", envelope.NotUnderstood))
	start, _ := io.ReadAll(io.NewSectionReader(source, 0, 4*quotedAnswer)) // it has just been read
	return adapter.Result{Status: adapter.Permanent, Err: fmt.Errorf("%s answered %s, and may have acted on the message, but its answer is no SOAP reply that Postroom can take (%w): %s",
		s.config.Address(), statusLine(answer), err, s.quote(answer, string(start)))}, true
}

func (s *sender) resultOfFault(answer *response, document *spool.Buffer) adapter.Result {
	element, err := io.ReadAll(io.LimitReader(document.Reader(), longestRefusal))
	if err != nil {
		return adapter.Result{Status: adapter.Retry, Err: err}
	}
	fault, version, _ := soap.ReadFault(element) // one that is cut off still gives its reason
	reason, mayPass := cmp.Or(s.quote(answer, fault.Reason), "it gave no reason"), fault.Code == soap.Receiver
	if s.config.Reply && judgesRequest(answer) {
		result := s.fault(answer, element, reason, mayPass)
		if result.Reply != nil {
			result.Reply.Context = append(result.Reply.Context, message.MessageType.With(message.Qualify(version.Namespace(), "Fault")))
		}
		return result
	}
	result := s.refusal(answer, "a SOAP fault: "+reason)
	if result.Status = adapter.Retry; !mayPass && judgesRequest(answer) {
		result.Status = adapter.Permanent
	}
	return result
}

func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	if when, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(when), 0), longestRetryAfter)
	}
	return 0
}
