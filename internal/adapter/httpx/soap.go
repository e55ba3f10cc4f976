package httpx

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/soap"
	"github.com/postroom-io/postroom/internal/wording"
)

// ReceiveSOAP is a location's soap section.
type ReceiveSOAP struct {
	Actions map[string]string `yaml:"actions,omitempty" doc:"The action of each operation. A request's gives it BTS.Operation, and any other is refused."`
	WSDL    string            `yaml:"wsdl,omitempty" doc:"A file to serve at the location's address with ?wsdl."`
}

func (c *ReceiveSOAP) prepare(setup adapter.Setup, problems *adapter.Problems) {
	checkActions(c.Actions, problems)
	operations := map[string]string{}
	for _, operation := range slices.Sorted(maps.Keys(c.Actions)) {
		if action := c.Actions[operation]; action != "" && operations[action] != "" {
			problems.Errorf("soap.actions."+operation, "%s has the same action, so a request could be either; give each its own", operations[action])
		} else {
			operations[action] = operation
		}
	}
	if c.WSDL = setup.Path(c.WSDL); c.WSDL != "" {
		if _, err := os.Stat(c.WSDL); err != nil {
			problems.Errorf("soap.wsdl", "%v", err)
		}
	}
}

func checkActions(actions map[string]string, problems *adapter.Problems) {
	for operation, action := range actions {
		checkAction("soap.actions."+operation, action, problems)
	}
}

func checkAction(key, action string, problems *adapter.Problems) {
	if strings.ContainsFunc(action, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		problems.Errorf(key, "an action is a URI, and has no quotes, backslashes or characters beyond ASCII")
	}
}

// versionOfRequest is the version in which to refuse a request whose envelope has not been read.
func versionOfRequest(r *http.Request) soap.Version {
	if strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), soap.V12.MediaType()) {
		return soap.V12
	}
	return soap.V11
}

// unwrap writes a request's document, and appends the properties that its action gives. It tells wrapper how to answer.
func (c *ReceiveSOAP) unwrap(document io.Writer, item *adapter.Item, r *http.Request, wrapper *soap.Wrapper) (soap.FaultCode, error) {
	envelope, err := soap.Unwrap(document, item.Reader(), item.Charset)
	*wrapper = soap.Wrapper{Version: cmp.Or(envelope.Version, wrapper.Version), Answering: envelope.Headers}
	failure, _ := errors.AsType[*message.Failure](err)
	switch {
	case failure != nil && failure.Code == soap.NotSOAP && envelope.Version == "":
		return soap.VersionMismatch, err
	case err != nil:
		return soap.Sender, err
	case envelope.NotUnderstood != "":
		return soap.MustUnderstand, message.Failf(soap.NotSOAP, "the header %s is marked mustUnderstand, and this service does not know it", envelope.NotUnderstood)
	case envelope.Root == "":
		return soap.Sender, message.Failf(message.EmptyInput, "the Body is empty; put the request's document in it")
	}
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // an unreadable type names no action
	action := strings.ToValidUTF8(cmp.Or(envelope.Action, parameters["action"], strings.Trim(r.Header.Get("Soapaction"), `"`)), "?")
	if item.Charset = "UTF-8"; action != "" {
		item.Context = append(item.Context, message.SOAPAction.With(action))
	}
	if len(c.Actions) == 0 {
		return "", nil
	}
	for operation, its := range c.Actions {
		if action != "" && action == its || action == "" && operation == envelope.Root {
			item.Context = item.Context.Set(message.Operation.With(operation))
			return "", nil
		}
	}
	return soap.Sender, message.Failf("unknown-action", "this service has no operation with the action %s", wording.Quote(action))
}

// SendSOAP is a send port's soap section.
type SendSOAP struct {
	Version soap.Version      `yaml:"version,omitempty" enum:"1.1,1.2" doc:"Default: 1.1."`
	Action  string            `yaml:"action,omitempty" doc:"The action of every request for which actions has none."`
	Actions map[string]string `yaml:"actions,omitempty" doc:"Actions by a message's BTS.Operation, or else by the name of its root."`
}

func (c *SendSOAP) prepare(problems *adapter.Problems) {
	c.Version = cmp.Or(c.Version, soap.V11)
	checkAction("soap.action", c.Action, problems)
	checkActions(c.Actions, problems)
}

// wrap writes a message's envelope, and sets the headers that go with it.
func (c *SendSOAP) wrap(envelope io.Writer, m *adapter.Outbound, header http.Header) error {
	document, err := m.Open()
	if err != nil {
		return err
	}
	defer document.Close()
	charset, _ := m.Properties.Lookup(message.TargetCharset.Name)
	root, err := soap.Wrapper{Version: c.Version}.Wrap(envelope, document, charset.Value)
	if failure, failed := errors.AsType[*message.Failure](err); failed && failure.Code != message.Damaged {
		return unsendableError{fmt.Errorf("it cannot go in a SOAP envelope: %w", err)}
	} else if err != nil {
		return err
	}
	operation, _ := m.Properties.Lookup(message.Operation.Name)
	action, found := c.Actions[operation.Value]
	if !found {
		action, found = c.Actions[root]
	}
	if !found && len(c.Actions) > 0 && c.Action == "" {
		return unsendableError{fmt.Errorf("soap.actions has no operation %s; add it, or give soap.action", wording.Quote(cmp.Or(operation.Value, root)))}
	} else if !found {
		action = c.Action
	}
	contentType := c.Version.MediaType() + "; charset=utf-8"
	if c.Version == soap.V11 {
		setHeader(header, "SOAPAction", `"`+action+`"`)
	} else if action != "" {
		contentType += `; action="` + action + `"`
	}
	setHeader(header, "Content-Type", contentType)
	return nil
}
