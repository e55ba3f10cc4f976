package biztalk

import (
	"regexp"
	"strings"
)

// withOperation adds the path and the query of a WCF operation to those of an address.
func withOperation(address, operation string) string {
	address, query, _ := strings.Cut(address, "?")
	route, parameters, _ := strings.Cut(operation, "?")
	if route != "" {
		address = strings.TrimSuffix(address, "/") + "/" + route
	}
	return strings.TrimSuffix(address+"?"+strings.Trim(query+"&"+parameters, "&"), "?")
}

var urlParts = pattern(`(?s)^(\w+://)?(?:([^/?]*)@)?([^/?]*)([^?]*)\??(.*)$`)

// publicURL moves whatever may be a secret out of an address, into the environment. It returns the user's name apart.
func publicURL(s settings, address string) (target expression, user string) {
	p, parts := s.port, urlParts().FindStringSubmatch(address)
	scheme, credentials, host, route, query := parts[1], parts[2], parts[3], parts[4], parts[5]
	if host == "" || scheme == "" && !startsWithPlaceholder(host) {
		p.lack(badSetting, "its address is not a URL")
		return "", ""
	}
	target = s.expression(p, scheme+host)
	for _, step := range strings.Split(route, "/")[1:] {
		if mayBeKey(step) {
			target += "/" + s.secret(p, step, "key in the path")
		} else {
			target += "/" + s.expression(p, step)
		}
	}
	separator := expression("?")
	for parameter := range strings.SplitSeq(query, "&") {
		switch name, value, named := strings.Cut(parameter, "="); {
		case parameter == "":
			continue
		case named && mayBeSecret(name, value) && !isReference().MatchString(value):
			target += separator + literal(name) + "=" + s.secret(p, value, "parameter "+name)
		case !named && mayBeSecret("", name):
			target += separator + s.secret(p, name, "query")
		default:
			target += separator + s.expression(p, parameter)
		}
		separator = "&"
	}
	user, _, _ = strings.Cut(credentials, ":")
	return target, user
}

// isReference matches a property's place in a URL.
var isReference = pattern(`^%\pL[^%]+%$`)

// mayBeKey judges a step of a URL's path, which in a web hook is secret:
// a long run with digits here and there, or more than a plain name.
func mayBeKey(step string) bool {
	step = withoutPlaceholders(step)
	return !isReference().MatchString(step) && (regexp.MustCompile(`[\w+=-]{20}`).MatchString(step) && regexp.MustCompile(`\d\D+\d`).MatchString(step) || strings.ContainsAny(step, ";@"))
}

// mayBeSecret judges a header or a query parameter by its name, and by whether
// its value has a run of characters too long for a word.
func mayBeSecret(name, value string) bool {
	return mentionsSecret(name+value) ||
		regexp.MustCompile(`(?i)pass|^pw$|key|sig|code|auth|cred|cookie|session`).MatchString(name) ||
		regexp.MustCompile(`(?i)^(basic|bearer) |[\w+=%-]{20}`).MatchString(value)
}
