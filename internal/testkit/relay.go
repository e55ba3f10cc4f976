package testkit

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Relay stands between clients and a server of any protocol, and breaks their connections.
type Relay struct {
	// Address is host:port.
	Address string
	faultyNetwork

	mu      sync.Mutex
	down    bool
	clients []net.Conn
}

// StartRelay relays connections to a server until the test ends.
func StartRelay(t testing.TB, server string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Address: listener.Addr().String()}
	t.Cleanup(func() {
		listener.Close()
		r.SetDown(true)
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.serve(client, server)
		}
	}()
	return r
}

func (r *Relay) serve(client net.Conn, address string) {
	defer client.Close()
	r.mu.Lock()
	r.clients = append(r.clients, client)
	down := r.down
	r.mu.Unlock()
	if down {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		r.relay(server, client)
	}()
	r.relay(client, server)
}

// SetDown ends every connection. While down is set, new ones are ended too.
func (r *Relay) SetDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, client := range r.clients {
		client.Close()
	}
	r.down, r.clients = down, nil
}

// faultyNetwork carries bytes until it is told to cut or to drop them.
type faultyNetwork struct {
	// Cuts counts the connections that CutAfter has ended.
	Cuts atomic.Int64

	budget atomic.Int64
	frozen atomic.Bool
}

func (s *faultyNetwork) relay(to io.Writer, from io.Reader) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if left := s.budget.Add(-int64(n)); left <= 0 && left+int64(n) > 0 {
			s.Cuts.Add(1)
			return
		}
		if s.frozen.Load() {
			n = 0
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}

// CutAfter ends a connection, once, when that many more bytes have passed either way.
func (s *faultyNetwork) CutAfter(bytes int64) { s.budget.Store(bytes) }

// Freeze makes the network drop everything, or carry it again.
func (s *faultyNetwork) Freeze(frozen bool) { s.frozen.Store(frozen) }
