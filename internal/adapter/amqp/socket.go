package amqp

import (
	"bufio"
	"cmp"
	"net"
	"sync"
	"time"
)

// maxHeld is how many bytes of messages may be in memory before the socket is left unread.
const maxHeld = 32 << 20

// throttledSocket bounds the memory of received messages. Link credit cannot,
// as it counts messages and is given before their sizes are known.
type throttledSocket struct {
	net.Conn
	// The client reads and writes a frame or so at a time.
	in  *bufio.Reader
	out struct {
		sync.Mutex
		*bufio.Writer
		gathering bool
	}

	mu       sync.Mutex
	released *sync.Cond
	// messages counts those in progress, and bytes their sizes.
	messages, bytes int
	// undecoded counts the bytes that were read and are not yet in a message. The client queues any amount of them.
	undecoded int
	active    time.Time
	deadline  time.Time
}

func newThrottledSocket(conn net.Conn) *throttledSocket {
	s := &throttledSocket{Conn: conn, in: bufio.NewReaderSize(conn, 64<<10), active: time.Now()}
	s.out.Writer = bufio.NewWriterSize(conn, 16<<10)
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
	n, err := s.in.Read(p)
	if n > heartbeatSize {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.undecoded, s.active = s.undecoded+n, time.Now()
	}
	return n, err
}

const heartbeatSize = 8

// full is false with no message in progress, since one message may be larger than the limit.
func (s *throttledSocket) full() bool { return s.messages > 0 && s.bytes+s.undecoded > maxHeld }

func (s *throttledSocket) awaitRoom() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.full() {
		return
	}
	began := time.Now()
	for s.full() {
		s.released.Wait()
	}
	if !s.deadline.IsZero() {
		_ = s.Conn.SetReadDeadline(s.deadline.Add(time.Since(began))) // on a closed socket the read fails too
	}
}

func (s *throttledSocket) Write(p []byte) (int, error) {
	s.out.Lock()
	defer s.out.Unlock()
	if s.out.gathering {
		return s.out.Write(p)
	}
	return s.Conn.Write(p)
}

// writeTogether holds back what is written until work ends, so work must not wait for the broker.
func (s *throttledSocket) writeTogether(work func() error) error {
	s.out.Lock()
	s.out.gathering = true
	s.out.Unlock()
	err := work()
	s.out.Lock()
	defer s.out.Unlock()
	s.out.gathering = false
	unwritten := s.out.Flush()
	if unwritten != nil { // the client takes those frames for sent
		s.Close()
	}
	return cmp.Or(err, unwritten)
}

// hold counts a message until release is called.
func (s *throttledSocket) hold(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages, s.bytes, s.undecoded = s.messages+1, s.bytes+size, max(0, s.undecoded-size)
}

func (s *throttledSocket) release(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages, s.bytes, s.active = s.messages-1, s.bytes-size, time.Now()
	if s.messages == 0 { // headers are in no message's size, and would add up
		s.undecoded = 0
	}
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
