package httpx

import (
	"encoding/base64"
	"strings"

	"github.com/postroom-io/postroom/internal/adapter"
)

// Auth is a bearer token, or else a user name and password for basic authentication.
type Auth struct {
	Token    adapter.Secret `yaml:"token,omitempty" doc:"A bearer token, as a secret: ${NAME} or file:PATH."`
	Username string         `yaml:"username,omitempty" doc:"The user name for basic authentication."`
	Password adapter.Secret `yaml:"password,omitempty" doc:"Its password, as a secret: ${NAME} or file:PATH."`
}

func (a *Auth) given() bool { return *a != Auth{} }

func (a *Auth) prepare(setup adapter.Setup, problems *adapter.Problems) {
	a.Token.Prepare("auth.token", setup, problems)
	a.Password.Prepare("auth.password", setup, problems)
	switch {
	case !a.Token.IsZero() && (a.Username != "" || !a.Password.IsZero()):
		problems.Errorf("auth", "give either token, or username and password")
	case (a.Username == "") != a.Password.IsZero():
		problems.Errorf("auth", "basic authentication needs both username and password")
	case strings.Contains(a.Username, ":"):
		problems.Errorf("auth.username", "basic authentication allows no colon in a user name")
	}
}

// reveal returns the two halves of the Authorization header, which are empty
// if there is no authentication.
func (a *Auth) reveal() (scheme, credentials string, err error) {
	switch {
	case !a.given():
		return "", "", nil
	case !a.Token.IsZero():
		token, err := a.Token.Reveal()
		return "Bearer", token, err
	}
	password, err := a.Password.Reveal()
	return "Basic", base64.StdEncoding.EncodeToString([]byte(a.Username + ":" + password)), err
}

// isSecretHeader goes by parts of words, since people write X-Api-Key, api_key
// and AccessToken alike. Hiding a harmless header costs less than showing a secret.
func isSecretHeader(name string) bool {
	name = strings.ToLower(name)
	for _, part := range []string{"auth", "cookie", "credential", "jwt", "key", "pass", "pwd", "secret", "session", "signature", "token"} {
		if strings.Contains(name, part) {
			return true
		}
	}
	return false
}
