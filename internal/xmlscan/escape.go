package xmlscan

// AppendText appends text as character data that reads back unchanged. The
// text must hold only characters that XML allows; see IsChar.
func AppendText(dst []byte, text string) []byte { return appendEscaped(dst, text, false) }

// AppendAttrValue is AppendText for a value inside either kind of quotes.
func AppendAttrValue(dst []byte, text string) []byte { return appendEscaped(dst, text, true) }

// AppendDeclaration appends a space and a namespace declaration.
func AppendDeclaration(dst []byte, b Binding) []byte {
	dst = append(dst, " xmlns"...)
	if b.Prefix != "" {
		dst = append(append(dst, ':'), b.Prefix...)
	}
	return append(AppendAttrValue(append(dst, `="`...), b.URI), '"')
}

var (
	textEscapes  = ['>' + 1]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;"}
	valueEscapes = ['>' + 1]string{'&': "&amp;", '<': "&lt;", '"': "&quot;", '\'': "&apos;", '\t': "&#9;", '\n': "&#10;", '\r': "&#13;"}
)

func appendEscaped(dst []byte, text string, isValue bool) []byte {
	escapes := &textEscapes
	if isValue {
		escapes = &valueEscapes
	}
	for _, c := range []byte(text) {
		if int(c) < len(escapes) && escapes[c] != "" {
			dst = append(dst, escapes[c]...)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}
