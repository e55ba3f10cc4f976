package config_test

import (
	"path/filepath"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestAFilterOnATypeThatNoSchemaHas(t *testing.T) {
	const order = "urn:o#Order"
	schema := filepath.Join(testkit.Folder(t, map[string]string{
		"o.xsd": `<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:o"><element name="Order"/></schema>`,
	}), "o.xsd")
	app := func(pipeline, messageType, extra string) string {
		return "schemas: ['" + schema + "']\nreceive: {in: {locations: {drop: {file: {folder: in}, pipeline: {" + pipeline + "}}}}}\n" +
			"send:\n  erp:\n    filter: BTS.MessageType == \"" + messageType + "\"\n    discard: {}\n    " + extra + "\n"
	}
	expectProblems(t, app("", order, ""))
	expectProblems(t, app("", order+" ", ""), `5: warning: ...no schema declares the message type "`+order+` ", so no message has it; did you mean "`+order+`"?`)
	expectProblems(t, app("", order+" ", "ignore_trailing_spaces: true"))
	expectProblems(t, app("", "urn:x#Unheard", ""), "5: warning: ...lists the types")
	expectProblems(t, app("allow_unrecognized: true", "urn:x#Unheard", ""))
	expectProblems(t, app("", "http://schemas.xmlsoap.org/soap/envelope/#Fault", ""))
}
