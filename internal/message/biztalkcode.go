package message

// The values of ErrorReport.FailureCode. They are BizTalk's, since users filter on them.
const (
	ReceivePipelineFailureCode = "0xc0c01657"
	SendPipelineFailureCode    = "0xc0c01658"
	RoutingFailureCode         = "0xc0c01b4e"
)

// BizTalkCodes lists every value of ErrorReport.FailureCode that the engine gives.
func BizTalkCodes() []string {
	return []string{ReceivePipelineFailureCode, SendPipelineFailureCode, RoutingFailureCode}
}
