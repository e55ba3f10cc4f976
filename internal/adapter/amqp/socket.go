package amqp

import (
	"net"
	"sync"
	"time"
)

// maxHeld is how many bytes of messages may be in progress before the socket is left unread.
const maxHeld = 32 << 20

// throttledSocket bounds the memory of received messages. Link credit cannot,
// as it counts messages and is given before their sizes are known.
type throttledSocket struct {
	net.Conn

	mu       sync.Mutex
	released *sync.Cond
	// messages counts those in progress, and bytes their sizes.
	messages, bytes int
	active          time.Time
	deadline        time.Time
}

func newThrottledSocket(conn net.Conn) *throttledSocket {
	s := &throttledSocket{Conn: conn, active: time.Now()}
	s.released = sync.NewCond(&s.mu)
	return s
}

// SetReadDeadline keeps a copy for awaitRoom to extend, so that a wait of our own does not count against the broker.
func (s *throttledSocket) SetReadDeadline(deadline time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deadline = deadline
	return s.Conn.SetReadDeadline(deadline)
}

func (s *throttledSocket) Read(p []byte) (int, error) {
	s.awaitRoom()
	n, err := s.Conn.Read(p)
	if n > heartbeatSize {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.active = time.Now()
	}
	return n, err
}

const heartbeatSize = 8

func (s *throttledSocket) awaitRoom() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bytes <= maxHeld {
		return
	}
	began := time.Now()
	for s.bytes > maxHeld {
		s.released.Wait()
	}
	if !s.deadline.IsZero() {
		_ = s.Conn.SetReadDeadline(s.deadline.Add(time.Since(began))) // on a closed socket the read fails too
	}
}

// hold counts a message until release is called.
func (s *throttledSocket) hold(size int) (release func()) {
	s.add(1, size)
	return func() { s.add(-1, -size) }
}

func (s *throttledSocket) add(messages, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages, s.bytes, s.active = s.messages+messages, s.bytes+bytes, time.Now()
	s.released.Signal()
}

// quietFor is how long nothing has been arriving or in progress.
func (s *throttledSocket) quietFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.messages > 0 {
		return 0
	}
	return time.Since(s.active)
}
