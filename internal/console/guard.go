package console

import (
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
)

// contentPolicy allows the console's own script, style and icon, and nothing inline.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		// Under no-referrer our own forms would be sent with "Origin: null".
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// guard turns away requests that another site had a browser make.
func (c *Console) guard(next http.Handler) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	machine, _ := os.Hostname() // without it, one name fewer is accepted
	own := []string{"localhost", machine, hostOf(c.Address)}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !isOurs(hostOf(r.Host), slices.Concat(own, c.Engine.App().ConsoleHosts)):
			http.Error(w, "The console does not answer to this host name. If the name is right, add it to console_hosts in the configuration.", http.StatusForbidden)
		case crossOrigin.Check(r) != nil:
			http.Error(w, "The console takes no requests from other sites.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOurs guards against DNS rebinding, where a hostile site points its own name
// at this machine. An IP address cannot be pointed elsewhere.
func isOurs(host string, names []string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(hostOf(name), host) })
}

// hostOf drops the port, if there is one.
func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }

// localPath returns target if it is a path on this site, and else the overview's.
// Browsers read a backslash as a slash, and http.Redirect may move one to the
// front when it tidies the path, so none is allowed anywhere.
func localPath(target string) string {
	if _, err := url.ParseRequestURI(target); err != nil || !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") || strings.Contains(target, `\`) {
		return "/"
	}
	return target
}
