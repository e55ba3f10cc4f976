package message

// The values of ErrorReport.FailureCode. They are BizTalk's, since users filter on them.
const (
	ReceivePipelineFailure = "0xc0c01657"
	SendPipelineFailure    = "0xc0c01658"
	TransportFailure       = "0xc0c0167a"
	RoutingFailure         = "0xc0c01680"
)

// IsErrorReport reports whether a message was published in place of one that failed.
func IsErrorReport(properties Properties) bool {
	_, found := properties.Lookup(ErrorType.Name)
	return found
}
