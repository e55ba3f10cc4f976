package message

// The values of ErrorReport.FailureCode. They are BizTalk's, since users filter on them.
const (
	ReceivePipelineFailureCode = "0xc0c01657"
	SendPipelineFailureCode    = "0xc0c01658"
	TransportFailureCode       = "0xc0c0167a" // what BizTalk gives for an HTTP endpoint's error
	RoutingFailureCode         = "0xc0c01680" // E_BTS_NO_SUBSCRIPTION; 0xc0c01b4e marks BizTalk's separate report
)

// BizTalkCodes lists every value of ErrorReport.FailureCode that the engine gives.
func BizTalkCodes() []string {
	return []string{ReceivePipelineFailureCode, SendPipelineFailureCode, TransportFailureCode, RoutingFailureCode}
}

// IsErrorReport reports whether a message was published in place of one that failed.
func IsErrorReport(properties Properties) bool {
	_, found := properties.Lookup(ErrorType.Name)
	return found
}
