//go:build !windows

package service

import "errors"

var errNotWindows = errors.New("this makes a Windows service; on Linux, use the systemd unit that docs/deployment.md describes")

// UseSystemVariables replaces this process's variables with those that a service starts with.
func UseSystemVariables() error { return errNotWindows }

// Install creates a service that starts with Windows, and starts it.
func Install(Definition) error { return errNotWindows }

// Uninstall stops a service, and removes it.
func Uninstall(string) error { return errNotWindows }

// Run is the body of the process that Windows starts.
func Run(string, Work) error { return errNotWindows }
