package adapter

import (
	"regexp"

	"github.com/postroom-io/postroom/internal/message"
)

// Traits is what the engine and the checks of the configuration know of a transport.
type Traits struct {
	// Endpoint is where it reads or writes. The zero value meets no other.
	Endpoint Endpoint
	// OneNode is set on a source that only one node at a time may read.
	OneNode bool
	// Endless is set on a source that may give the same input each time it is asked. A run until idle drains it only once.
	Endless bool
	// Listens is set on a source whose senders connect, and wait for an answer.
	// It may overlap with its successor, so that its socket stays open.
	Listens bool
	// Queue is set on a source whose inputs are a broker's messages, too many to log one by one.
	Queue bool
	// Replies is set on a destination whose answers are published, and on a
	// source whose senders wait for such an answer.
	Replies bool
	// Local is set on a destination whose speed is this machine's, so that less
	// urgent ports have reason to stand back while it sends.
	Local bool
	// ForPeople is set on a destination that people read, and not programs.
	ForPeople bool
	// Secrets and Files are what it reads when it starts. A reload restarts it if one has changed.
	Secrets []Secret
	Files   []string
	// Takes, if set, reports whether a source would take a file of that name from its folder.
	Takes func(name string) bool
	// Sets, if set, reports whether those who send to a source can give a property its value.
	Sets func(name message.Name) bool
	// Conflict, if set, says why a source cannot run beside another, in place of comparing their endpoints.
	Conflict func(other Config) error
}

// Endpoint is a set of files, or whatever else a server's address names.
type Endpoint struct {
	// Server is empty for this machine's folders.
	Server, Folder string
	// Names is a pattern with * and ?.
	Names string
}

// NamePattern turns a file name's template into a pattern for an Endpoint.
func NamePattern(template string) string {
	return regexp.MustCompile(`%[^%\s]+%`).ReplaceAllString(template, "*")
}
