package amqp

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestReadingPausesAtTheLimitHoweverLateMessagesAreDecoded(t *testing.T) {
	const mebibyte, sent = 1 << 20, 100
	synctest.Test(t, func(t *testing.T) {
		ours, brokers := net.Pipe()
		defer brokers.Close()
		socket := newThrottledSocket(ours)
		var read atomic.Int32
		go func() {
			for {
				if _, err := io.CopyN(io.Discard, socket, mebibyte); err != nil {
					return
				}
				read.Add(1)
			}
		}()
		frames := make([]byte, mebibyte)
		send := func(mebibytes int) {
			go func() {
				for range mebibytes {
					if _, err := brokers.Write(frames); err != nil {
						return
					}
				}
			}()
		}
		for _, step := range []struct {
			name string
			do   func()
			want int32 // mebibytes read so far
		}{
			{"a message over the limit arrives", func() { send(40) }, 40},
			{"it is stored", func() { socket.hold(40 * mebibyte); socket.release(40 * mebibyte) }, 40},
			{"two small ones arrive", func() { send(2) }, 42},
			{"one is decoded, and many more arrive", func() { socket.hold(mebibyte); send(sent) }, 40 + 32},
			{"the other is decoded", func() { socket.hold(mebibyte) }, 40 + 32},
			{"one is stored", func() { socket.release(mebibyte) }, 40 + 33},
			{"the other is stored", func() { socket.release(mebibyte) }, 42 + sent},
			{"what no message accounts for is forgotten", func() {
				socket.hold(mebibyte)
				socket.release(mebibyte)
				socket.hold(mebibyte)
				send(10)
			}, 52 + sent},
		} {
			step.do()
			if synctest.Wait(); read.Load() != step.want {
				t.Errorf("%s: %d MiB were read, want %d", step.name, read.Load(), step.want)
			}
		}
	})
}
