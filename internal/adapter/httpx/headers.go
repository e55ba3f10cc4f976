package httpx

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
)

const xmlType = "text/xml"

// contentTypeOf gives XML the type that BizTalk sends, which old services insist on.
func contentTypeOf(mediaType string) string {
	if mediaType == "application/xml" {
		return xmlType
	}
	return mediaType
}

// header builds a request's headers. Configured ones replace ours, but auth replaces those.
func (s *sender) header(m *adapter.Outbound, key string) http.Header {
	header := http.Header{"User-Agent": {"Postroom"}, "Postroom-Message-Id": {m.ID.String()}, "Idempotency-Key": {key}}
	typeName, contentType := "Content-Type", cmp.Or(s.config.ContentType, contentTypeOf(m.MediaType), xmlType)
	for name, template := range s.headers {
		switch value, complete := template.Expand(m, time.Now(), escapeHeader); {
		case !complete:
		case strings.EqualFold(name, typeName):
			typeName, contentType = name, value
		default:
			setHeader(header, name, value)
		}
	}
	if charset, known := m.Properties.Lookup(message.TargetCharset.Name); known {
		contentType = withCharset(contentType, escapeHeader(charset.Value))
	}
	if hasBody(s.config.Method) {
		header[typeName] = []string{contentType}
	}
	if s.authorization != "" {
		setHeader(header, "Authorization", s.authorization)
	}
	return header
}

// setHeader keeps the name's spelling, which some servers insist on, and removes any other spelling of it.
func setHeader(header http.Header, name, value string) {
	maps.DeleteFunc(header, func(other string, _ []string) bool { return strings.EqualFold(other, name) })
	if strings.EqualFold(name, "User-Agent") {
		header["User-Agent"] = []string{""} // or net/http would add its own
	}
	header[name] = []string{value}
}

// escapeHeader keeps a value on its own line.
func escapeHeader(value string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, value)
}

// typeParameter matches one parameter of a media type, and captures its name and value.
var typeParameter = regexp.MustCompile(`;\s*([^\s;=]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^\s;]*)`)

// withCharset makes a media type name that character set. The rest stays as it
// was written, where mime.FormatMediaType would reorder and requote it.
func withCharset(contentType, charset string) string {
	if !strings.Contains(contentType, ";") {
		return contentType + "; charset=" + charset
	}
	named := false
	contentType = typeParameter.ReplaceAllStringFunc(contentType, func(parameter string) string {
		parts := typeParameter.FindStringSubmatch(parameter)
		if !strings.EqualFold(parts[1], "charset") {
			return parameter
		}
		if named = true; strings.EqualFold(strings.Trim(parts[2], `"`), charset) {
			return parameter
		}
		return strings.TrimSuffix(parameter, parts[2]) + charset
	})
	if named {
		return contentType
	}
	return strings.TrimRight(contentType, "; ") + "; charset=" + charset
}

// keyScope is what tells a port's requests from those of any other port or
// backup. It takes the settings as written, before references are filled in, so
// that a key outlasts a new secret and a header that holds the time.
func keyScope(port string, c *SendConfig) []byte {
	scope := fmt.Appendf(nil, "%q %q %q %q %q", port, c.Method, c.URL, cmp.Or(c.ContentType, xmlType), c.Auth.Username)
	if c.SOAP != nil {
		scope = fmt.Appendf(scope, " %q %q %q", c.SOAP.Version, c.SOAP.Action, c.SOAP.Actions)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		scope = fmt.Appendf(scope, " %q %q", name, c.Headers[name])
	}
	return scope
}

// idempotencyKey reads the body, and so also learns its size. The message's ID
// alone would not do: a server that remembers it would drop a corrected body, a
// resend, or a second port's request. Keys must not change from one release to the next.
func idempotencyKey(scope []byte, m *adapter.Outbound) (key string, size int64, err error) {
	body, err := m.Open()
	if err != nil {
		return "", 0, err
	}
	defer body.Close()
	digest := sha256.New()
	fmt.Fprintf(digest, "%s %d\n", scope, m.Resends)
	if size, err = adapter.Copy(digest, body); err != nil {
		return "", 0, err
	}
	// Some services take only a UUID.
	return uuid.NewSHA1(uuid.UUID(m.ID), digest.Sum(nil)).String(), size, nil
}

func charset(header http.Header) string {
	contentType := header.Get("Content-Type")
	if !strings.Contains(contentType, ";") {
		return ""
	}
	_, parameters, _ := mime.ParseMediaType(contentType) // an unreadable type declares nothing
	return parameters["charset"]
}

// headerProperties keeps the headers as BizTalk does, but for those that may hold a secret.
func headerProperties(header http.Header) message.Context {
	names := make([]string, 0, 16)
	for name := range header {
		if name == "Idempotency-Key" || !isSecretHeader(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	lines := make([]byte, 0, 512)
	for _, name := range names {
		for _, value := range header[name] {
			lines = append(append(append(append(lines, name...), ": "...), value...), "\r\n"...)
		}
	}
	properties := append(make(message.Context, 0, 10), message.HTTPInboundHeaders.With(strings.ToValidUTF8(string(lines), "?")))
	if contentType := header.Get("Content-Type"); contentType != "" {
		properties = append(properties, message.HTTPContentType.With(strings.ToValidUTF8(contentType, "?")))
	}
	return properties
}
