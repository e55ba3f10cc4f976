package console

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
)

// The environment variables that set the tokens.
const (
	TokenVariable     = "POSTROOM_TOKEN"
	ReadTokenVariable = "POSTROOM_READ_TOKEN"
)

// Tokens are the secrets that open the console.
type Tokens struct {
	// Operator allows everything, and ReadOnly everything that changes nothing.
	Operator, ReadOnly string
}

// ErrNoToken means that the environment has no token and none has been generated.
var ErrNoToken = errors.New("there is no token yet")

// ReadTokens returns the tokens from the environment, or else from the token file.
func ReadTokens(app *config.App) (Tokens, error) {
	t := Tokens{Operator: strings.TrimSpace(os.Getenv(TokenVariable))}
	if t.Operator == "" {
		path := tokenFile(app)
		saved, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return t, ErrNoToken
		}
		if err != nil {
			return t, fmt.Errorf("reading the console's token: %w; run this as the engine's user, or set %s", err, TokenVariable)
		}
		if t.Operator = strings.TrimSpace(string(saved)); t.Operator == "" {
			return t, fmt.Errorf("%s is empty; delete it, and the engine makes a new token when it starts", path)
		}
	}
	// Deriving it leaves one secret to keep, and nodes that share that one share both.
	derived := base32.StdEncoding.EncodeToString(sign(t.Operator, "read-only")[:15])
	t.ReadOnly = cmp.Or(strings.TrimSpace(os.Getenv(ReadTokenVariable)), derived)
	if t.ReadOnly == t.Operator {
		return t, fmt.Errorf("%s is the same as the operator's token, so it would allow changes; give it another value", ReadTokenVariable)
	}
	return t, nil
}

// EnsureTokens is ReadTokens, but generates the token file if it is needed.
func EnsureTokens(app *config.App) (Tokens, error) {
	if t, err := ReadTokens(app); !errors.Is(err, ErrNoToken) {
		return t, err
	}
	if err := createPrivately(tokenFile(app), rand.Text()+"\n"); err != nil {
		return Tokens{}, fmt.Errorf("saving the console's token: %w; set %s instead", err, TokenVariable)
	}
	return ReadTokens(app)
}

// tokenFile is in the store's folder. With PostgreSQL it is in the folder
// that the store would have by default.
func tokenFile(app *config.App) string {
	folder := app.Store
	if box.IsPostgres(app.Store) {
		folder = filepath.Join(filepath.Dir(app.Path), "data")
	}
	return filepath.Join(folder, "console-token")
}

// createPrivately makes a file that only its owner can read, whole or not at
// all. Of nodes that start together, the first one's file stays.
func createPrivately(path, contents string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".console-token-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(contents)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err = os.Link(temp.Name(), path); errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// roleOf compares in constant time, whatever the lengths.
func (t Tokens) roleOf(token string) role {
	for _, r := range []role{operator, reader} {
		if token != "" && hmac.Equal(sign(t.of(r), ""), sign(token, "")) {
			return r
		}
	}
	return nobody
}

func (t Tokens) of(r role) string {
	if r == operator {
		return t.Operator
	}
	return t.ReadOnly
}

func sign(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
