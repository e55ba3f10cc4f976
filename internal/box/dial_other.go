//go:build !linux

package box

import "syscall"

// limitRetransmission leaves it to the system.
func limitRetransmission(string, string, syscall.RawConn) error { return nil }
