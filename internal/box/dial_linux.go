package box

import (
	"errors"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitRetransmission breaks a connection whose server has vanished with data
// on the way, as in a failover. Linux would otherwise resend for 15 minutes,
// and keep-alives apply only to a quiet connection.
func limitRetransmission(network, _ string, conn syscall.RawConn) (err error) {
	if !strings.HasPrefix(network, "tcp") {
		return nil
	}
	control := conn.Control(func(socket uintptr) {
		err = unix.SetsockoptInt(int(socket), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, 30_000)
	})
	return errors.Join(control, err)
}
