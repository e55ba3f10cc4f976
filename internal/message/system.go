package message

import (
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
)

const bizTalk = "http://schemas.microsoft.com/BizTalk/"

// BizTalk's own property namespaces.
const (
	SystemNamespace      = bizTalk + "2003/system-properties"
	FileNamespace        = bizTalk + "2003/file-properties"
	HTTPNamespace        = bizTalk + "2003/http-properties"
	XMLNormNamespace     = bizTalk + "2003/xmlnorm-properties"
	ErrorReportNamespace = bizTalk + "2005/error-report"
	SFTPNamespace        = bizTalk + "2012/Adapter/sftp-properties"
	WCFNamespace         = bizTalk + "2006/01/Adapters/WCF-properties"
	// DistinguishedNamespace holds distinguished fields, each named by its XPath.
	DistinguishedNamespace = bizTalk + "2003/btsDistinguishedFields"
)

// PostroomNamespace holds the properties for which BizTalk has no name.
const PostroomNamespace = "urn:postroom:system-properties"

// AMQPNamespace holds the fields of a message that came from a broker.
const AMQPNamespace = "urn:postroom:amqp-properties"

// Prefixes maps the prefix that filters use, as in BTS.MessageType, to its namespace.
var Prefixes = map[string]string{
	"BTS":         SystemNamespace,
	"FILE":        FileNamespace,
	"HTTP":        HTTPNamespace,
	"XMLNORM":     XMLNormNamespace,
	"ErrorReport": ErrorReportNamespace,
	"SFTP":        SFTPNamespace,
	"WCF":         WCFNamespace,
	"AMQP":        AMQPNamespace,
	"Postroom":    PostroomNamespace,
}

// The system properties that the engine sets or reads.
var (
	MessageType               = promoted(SystemNamespace, "MessageType", datatype.String)
	ReceivePortName           = promoted(SystemNamespace, "ReceivePortName", datatype.String)
	ReceivePortID             = promoted(SystemNamespace, "ReceivePortID", datatype.String)
	InboundTransportLocation  = promoted(SystemNamespace, "InboundTransportLocation", datatype.String)
	InboundTransportType      = promoted(SystemNamespace, "InboundTransportType", datatype.String)
	ReceiveLocationName       = written(SystemNamespace, "ReceiveLocationName", datatype.String)
	MessageID                 = written(SystemNamespace, "MessageID", datatype.String)
	SchemaStrongName          = written(SystemNamespace, "SchemaStrongName", datatype.String)
	InterchangeID             = written(SystemNamespace, "InterchangeID", datatype.String)
	InterchangeSequenceNumber = promoted(SystemNamespace, "InterchangeSequenceNumber", datatype.Int)
	LastInterchangeMessage    = promoted(SystemNamespace, "LastInterchangeMessage", datatype.Boolean)
	OutboundTransportLocation = promoted(SystemNamespace, "OutboundTransportLocation", datatype.String)
	OutboundTransportType     = promoted(SystemNamespace, "OutboundTransportType", datatype.String)
	RetryCount                = written(SystemNamespace, "RetryCount", datatype.Int)
	RetryInterval             = written(SystemNamespace, "RetryInterval", datatype.Int)
	SendPortName              = promoted(SystemNamespace, "SPName", datatype.String)
	Operation                 = promoted(SystemNamespace, "Operation", datatype.String)
	SourcePartyID             = written(SystemNamespace, "SourcePartyID", datatype.String)

	FileReceivedFileName = written(FileNamespace, "ReceivedFileName", datatype.String)
	FileCreationTime     = written(FileNamespace, "FileCreationTime", datatype.DateTime)

	HTTPInboundHeaders = written(HTTPNamespace, "InboundHttpHeaders", datatype.String)
	HTTPUserHeaders    = written(HTTPNamespace, "UserHttpHeaders", datatype.String)
	HTTPContentType    = written(HTTPNamespace, "ContentType", datatype.String)
	HTTPMethod         = promoted(HTTPNamespace, "InboundHttpMethod", datatype.String)
	HTTPStatus         = promoted(HTTPNamespace, "ResponseStatusCode", datatype.Int)

	SOAPAction = promoted(WCFNamespace, "Action", datatype.String)

	SourceCharset = written(XMLNormNamespace, "SourceCharset", datatype.String)
	TargetCharset = written(XMLNormNamespace, "TargetCharset", datatype.String)
	// FlatFileHeaderDocument is the XML of a flat file's header, where the pipeline preserves it.
	FlatFileHeaderDocument = written(XMLNormNamespace, "FlatFileHeaderDocument", datatype.String)

	SFTPReceivedFileName = written(SFTPNamespace, "ReceivedFileName", datatype.String)

	AMQPMessageID     = written(AMQPNamespace, "MessageId", datatype.String)
	AMQPCorrelationID = promoted(AMQPNamespace, "CorrelationId", datatype.String)
	AMQPSubject       = promoted(AMQPNamespace, "Subject", datatype.String)
	AMQPGroupID       = written(AMQPNamespace, "GroupId", datatype.String)
	AMQPReplyTo       = written(AMQPNamespace, "ReplyTo", datatype.String)
	AMQPContentType   = written(AMQPNamespace, "ContentType", datatype.String)
	// AMQPHops counts the times that a Postroom has sent the message, or what it was made from, to a broker.
	AMQPHops = written(AMQPNamespace, "Hops", datatype.UnsignedShort)

	ErrorType                      = promoted(ErrorReportNamespace, "ErrorType", datatype.String)
	ErrorFailureCode               = promoted(ErrorReportNamespace, "FailureCode", datatype.String)
	ErrorFailureCategory           = promoted(ErrorReportNamespace, "FailureCategory", datatype.Int)
	ErrorDescription               = written(ErrorReportNamespace, "Description", datatype.String)
	ErrorMessageType               = promoted(ErrorReportNamespace, "MessageType", datatype.String)
	ErrorReceivePortName           = promoted(ErrorReportNamespace, "ReceivePortName", datatype.String)
	ErrorInboundTransportLocation  = promoted(ErrorReportNamespace, "InboundTransportLocation", datatype.String)
	ErrorSendPortName              = promoted(ErrorReportNamespace, "SendPortName", datatype.String)
	ErrorOutboundTransportLocation = promoted(ErrorReportNamespace, "OutboundTransportLocation", datatype.String)
	ErrorRoutingFailureReportID    = promoted(ErrorReportNamespace, "RoutingFailureReportID", datatype.String)
	ErrorFailureTime               = written(ErrorReportNamespace, "FailureTime", datatype.DateTime)
	ErrorFailureMessageID          = written(ErrorReportNamespace, "FailureMessageID", datatype.String)
	ErrorFailureInstanceID         = written(ErrorReportNamespace, "FailureInstanceID", datatype.String)
	ErrorFailureAdapter            = written(ErrorReportNamespace, "FailureAdapter", datatype.String)

	// EntryName is the name that a document's file had in its archive.
	EntryName = promoted(PostroomNamespace, "EntryName", datatype.String)
	// Subject is a line that sums a message up for people, as an alert has.
	Subject = written(PostroomNamespace, "Subject", datatype.String)
	// DecodedBy lists the decoders that a suspended input has passed, so that a resume does not repeat them.
	DecodedBy = written(PostroomNamespace, "DecodedBy", datatype.String)

	// Caller is the location at which the sender of a request waits, until CallerDeadline. Its reply has it too.
	Caller         = written(PostroomNamespace, "Caller", datatype.String)
	CallerDeadline = written(PostroomNamespace, "CallerDeadline", datatype.DateTime)
	// InReplyTo is the ID of the message that a reply answers.
	InReplyTo = promoted(PostroomNamespace, "InReplyTo", datatype.String)
	// RepliedBy lists, a line each, the send ports whose replies led to a message.
	RepliedBy = written(PostroomNamespace, "RepliedBy", datatype.String)
	// FaultFrom is the send port whose destination answered with a fault, and FaultReason is what that said.
	FaultFrom   = promoted(PostroomNamespace, "FaultFrom", datatype.String)
	FaultReason = written(PostroomNamespace, "FaultReason", datatype.String)
)

// SystemProperties lists the definitions above.
var SystemProperties = []Definition{
	MessageType, ReceivePortName, ReceivePortID, InboundTransportLocation,
	InboundTransportType, ReceiveLocationName, MessageID, SchemaStrongName,
	InterchangeID, InterchangeSequenceNumber, LastInterchangeMessage, OutboundTransportLocation,
	OutboundTransportType, RetryCount, RetryInterval, SourcePartyID,
	FileReceivedFileName, FileCreationTime,
	HTTPInboundHeaders, HTTPUserHeaders, HTTPContentType,
	SourceCharset, TargetCharset, FlatFileHeaderDocument,
	SFTPReceivedFileName,
	AMQPMessageID, AMQPCorrelationID, AMQPSubject, AMQPGroupID, AMQPReplyTo, AMQPContentType, AMQPHops,
	ErrorType, ErrorFailureCode, ErrorFailureCategory, ErrorDescription,
	ErrorMessageType, ErrorReceivePortName, ErrorInboundTransportLocation, ErrorSendPortName,
	ErrorOutboundTransportLocation, ErrorRoutingFailureReportID, ErrorFailureTime, ErrorFailureMessageID,
	ErrorFailureInstanceID, ErrorFailureAdapter,
	EntryName, Subject, DecodedBy,
	SendPortName, Operation, HTTPMethod, HTTPStatus, SOAPAction, Caller, CallerDeadline, InReplyTo, RepliedBy, FaultFrom, FaultReason,
}

func promoted(namespace, local string, t datatype.Type) Definition {
	return Definition{Name: NewName(namespace, local), Type: t, Promoted: true}
}

func written(namespace, local string, t datatype.Type) Definition {
	return Definition{Name: NewName(namespace, local), Type: t}
}

// IsBizTalks reports whether a namespace is one in which BizTalk defines properties.
func IsBizTalks(namespace string) bool { return strings.HasPrefix(namespace, bizTalk) }

// Label is the name as people write it: BTS.MessageType for a system
// property, and the short name for any other.
func (n Name) Label() string {
	for prefix, namespace := range Prefixes {
		if namespace == n.Namespace() {
			return prefix + "." + n.Local()
		}
	}
	return n.Local()
}

// IsSystem reports whether a namespace is BizTalk's or Postroom's, and so not a user's.
func IsSystem(namespace string) bool {
	return IsBizTalks(namespace) || namespace == PostroomNamespace || namespace == AMQPNamespace
}
