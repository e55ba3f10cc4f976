// Package service runs the engine as a Windows service, with its log in the event log.
package service

import (
	"context"
	"io"
)

// Definition is a service to install.
type Definition struct {
	Name string
	// Program and Args are what Windows runs.
	Program string
	Args    []string
	// Account and Password are whom it runs as. With no Account it gets a virtual
	// one of its own, which may change what is in Dir, and read Program and Files.
	Account, Password string
	Dir               string
	Files             []string
}

// Work is what a service does until ctx ends. Each write to log is one event.
// It calls started once it is past what can keep it from starting.
type Work func(ctx context.Context, log io.Writer, started func()) error
