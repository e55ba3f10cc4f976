package route

import (
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
)

// errorContext is the context of the error message for m. What was promoted is
// now only written, so that ordinary filters no longer match.
func errorContext(m *message.Message, failure *message.Failure, code string, transport adapter.Config) message.Context {
	c := slices.DeleteFunc(m.Properties(), func(p message.Property) bool { return p.Name == message.MessageID.Name })
	// These hide the promoted values that every message derives from its position.
	c = c.Fill(message.Context{message.InterchangeSequenceNumber.With("1"), message.LastInterchangeMessage.With("false")})
	for i := range c {
		c[i].Promoted = false
	}
	if m.Type != "" { // a disassembler wrote the body
		c = c.Set(message.SourceCharset.With("UTF-8"))
	}
	if messageType, known := m.Lookup(message.MessageType.Name); known {
		c = append(c, message.ErrorMessageType.With(messageType.Value))
	}
	return append(c,
		message.ErrorType.With("FailedMessage"),
		message.ErrorFailureCode.With(code),
		message.ErrorFailureCategory.With("0"),
		message.ErrorDescription.With(failure.Error()),
		message.ErrorFailureTime.With(time.Now().UTC().Format(time.RFC3339Nano)),
		message.ErrorFailureMessageID.With(m.ID().Braced()),
		message.ErrorFailureInstanceID.With(m.Interchange.ID.Braced()),
		message.ErrorFailureAdapter.With(transport.Transport()),
	)
}

// errorMessageOnReceipt returns the error message for a document or an interchange
// that failed on its way in. It takes the failed one's place in the interchange, and its ID.
func errorMessageOnReceipt(m *message.Message, l *config.Location) *message.Message {
	code := message.ReceivePipelineFailureCode
	if m.Failure.Code == message.NoSubscriber || m.Failure.Code == message.AmbiguousReply {
		code = message.RoutingFailureCode
	}
	c := append(errorContext(m, m.Failure, code, l.Adapter()),
		message.ErrorReceivePortName.With(l.Port),
		message.ErrorInboundTransportLocation.With(l.Adapter().Address()))
	if code == message.RoutingFailureCode {
		c = append(c, message.ErrorRoutingFailureReportID.With(m.ID().Braced()))
	}
	return &message.Message{
		Interchange: m.Interchange, Envelope: m.Envelope, Sequence: m.Sequence, Context: c,
		Body: m.Body, Stream: m.Stream, Original: m.Original, Failed: m,
	}
}

// ReportsFailure says whether a port that gives a message up is to publish an
// error message for it. One that is itself such a message never is, so no loop can form.
func ReportsFailure(port *config.SendPort, m message.Properties, failure *message.Failure) bool {
	return port.RouteFailed && !port.StopOnFailure && failure.Code != message.Damaged && !message.IsErrorReport(m)
}

// ErrorMessageOnSending returns the error message for one that a port could not send.
// It starts a new interchange, since other ports may still hold the original.
func ErrorMessageOnSending(m *message.Message, failure *message.Failure, port string, transport adapter.Config) *message.Message {
	code := message.SendPipelineFailureCode
	if failure.Code == message.SendFailed || failure.Code == message.SendRejected {
		code = message.TransportFailureCode
	}
	c := append(errorContext(m, failure, code, transport),
		message.ErrorSendPortName.With(port),
		message.ErrorOutboundTransportLocation.With(transport.Address()))
	return &message.Message{Interchange: &message.Interchange{ID: message.NewID()}, Sequence: 1, Context: c}
}
