package console

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"github.com/postroom-io/postroom/internal/config"
)

// URL returns where a browser on this machine finds a console that listens on address.
func URL(address *net.TCPAddr) string {
	host := "127.0.0.1"
	if !address.IP.IsUnspecified() {
		host = address.IP.String()
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
}

// SignInLink returns a link that signs a browser in under that name. It is as secret as the token.
func SignInLink(consoleURL, token, name string) string {
	return consoleURL + "/sign-in?token=" + url.QueryEscape(token) + "&name=" + url.QueryEscape(name)
}

// Announce notes a console's URL beside the token file until withdraw is called.
// The configuration cannot tell it, and a link to the wrong port would hand the
// token to another program. Where the note cannot be written, there is no link.
func Announce(app *config.App, consoleURL string) (withdraw func()) {
	_ = os.WriteFile(urlFile(app), []byte(consoleURL), 0o600)
	return func() { _ = os.Remove(urlFile(app)) }
}

// Announced returns the URL of the application's console, or "" if none is known.
func Announced(app *config.App) string {
	text, _ := os.ReadFile(urlFile(app))
	return string(text)
}

func urlFile(app *config.App) string {
	return filepath.Join(filepath.Dir(tokenFile(app)), "console-url")
}
