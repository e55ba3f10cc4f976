package sqldb

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// WCF-SQL's namespaces. The generated schemas have ProceduresResultSets, where its manual has ProcedureResultSets.
const (
	wcfNamespace        = "http://schemas.microsoft.com/Sql/2008/05/"
	pollingNamespace    = wcfNamespace + "TypedPolling/"
	resultSetsNamespace = wcfNamespace + "ProceduresResultSets/"
	arraysNamespace     = "http://schemas.microsoft.com/2003/10/Serialization/Arrays"
	dataSetNamespace    = "http://schemas.datacontract.org/2004/07/System.Data"
	nilAttribute        = ` xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"`
)

var (
	escapePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_x(?:[[:xdigit:]]{4}){1,2}_`) })
	// What follows the digits may itself be escaped, and so come to start with _.
	escapeStartPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^_x(?:[[:xdigit:]]{4}){1,2}[^[:alnum:]]`) })
)

// encodeName makes an element's name of any text, as .NET does: Order Date is Order_x0020_Date.
func encodeName(name string) string {
	var encoded strings.Builder
	for at, r := range name {
		fits := xmlscan.IsNCName(string(r)) || at > 0 && xmlscan.IsNCName("_"+string(r))
		if r == '_' && escapeStartPattern().MatchString(name[at:]) {
			fits = false
		}
		switch {
		case r > 0xFFFF:
			fmt.Fprintf(&encoded, "_x%08X_", r)
		case !fits:
			fmt.Fprintf(&encoded, "_x%04X_", r)
		default:
			encoded.WriteRune(r)
		}
	}
	return encoded.String()
}

func decodeName(name string) string {
	if !strings.Contains(name, "_x") {
		return name
	}
	return escapePattern().ReplaceAllStringFunc(name, func(escape string) string {
		code, _ := strconv.ParseInt(escape[2:len(escape)-1], 16, 32) // too large a number gives U+FFFD
		return string(rune(code))
	})
}

// startTag declares the namespace as the default.
func startTag(local, namespace string) string {
	return "<" + local + string(xmlscan.AppendDeclaration(nil, xmlscan.Binding{URI: namespace})) + ">"
}

func endTag(local string) string { return "</" + local + ">" }
