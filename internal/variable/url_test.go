package variable_test

import (
	"testing"

	"github.com/postroom-io/postroom/internal/variable"
)

func TestExpandURL(t *testing.T) {
	t.Setenv("PASSWORD", "a@b/c+ ${d}%")
	t.Setenv("WHOLE", "amqp://me:a%40b@host")
	for text, want := range map[string]string{
		"amqp://me:${PASSWORD}@host/x":           "amqp://me:a%40b%2Fc%2B%20%24%7Bd%7D%25@host/x",
		"amqp://${UNSET:-me}:${UNSET:-a/b}@host": "amqp://me:a%2Fb@host",
		"${WHOLE}":                               "amqp://me:a%40b@host",
		"amqp://me:${UNSET}@host":                "the environment variable UNSET is not set",
	} {
		got, err := variable.ExpandURL(text)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
