package testkit

import (
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// Cut is a way to break a connection at a COMMIT. To the node they all look the same.
type Cut int

// The ways.
const (
	noCut Cut = iota
	// LoseCommit keeps the COMMIT from the server.
	LoseCommit
	// LoseAnswer lets it take effect.
	LoseAnswer
	// DelayCommit lets it take effect only after the node has begun to ask what happened.
	DelayCommit
)

// Proxy stands between nodes and PostgreSQL, and breaks connections at a COMMIT.
type Proxy struct {
	// URL is the database, reached through the proxy.
	URL string

	server string

	mu sync.Mutex
	// pending holds the cut for the next COMMIT of a transaction that has run
	// a statement with the given text.
	pending struct {
		cut       Cut
		statement string
	}
}

// StartProxy relays connections to a database from NewDatabase until the test ends.
func StartProxy(t testing.TB, database string) *Proxy {
	t.Helper()
	server := must(url.Parse(database)).Host
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	p := &Proxy{URL: strings.Replace(database, server, listener.Addr().String(), 1), server: server}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.relay(client)
		}
	}()
	return p
}

// Arm cuts, once, the next transaction that runs a statement with the given text.
func (p *Proxy) Arm(c Cut, statement string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending.cut, p.pending.statement = c, statement
}

// Fired reports whether the cut has been made.
func (p *Proxy) Fired() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pending.cut == noCut
}

// cutFor uses up the pending cut if it is for this transaction.
func (p *Proxy) cutFor(transaction string) (c Cut) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if strings.Contains(transaction, p.pending.statement) {
		c, p.pending.cut = p.pending.cut, noCut
	}
	return c
}

// relay ends at the first error on either side, as a broken connection does.
func (p *Proxy) relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		defer client.Close()
		_, _ = io.Copy(client, server)
	}()

	requests, forward := pgproto3.NewBackend(client, nil), pgproto3.NewFrontend(nil, server)
	prepared := map[string]string{}
	var transaction strings.Builder
	for request, err := requests.ReceiveStartupMessage(); err == nil; request, err = requests.Receive() {
		var statement string
		switch r := request.(type) {
		case *pgproto3.CancelRequest:
			return // it could undo a COMMIT that is meant to take effect
		case *pgproto3.Parse:
			prepared[r.Name] = r.Query
		case *pgproto3.Bind:
			statement = prepared[r.PreparedStatement]
		case *pgproto3.Query:
			statement = r.String
		}
		if statement == "BEGIN" {
			transaction.Reset()
		}
		transaction.WriteString(statement)
		if statement == "COMMIT" {
			if c := p.cutFor(transaction.String()); c != noCut {
				client.Close()
				if c == DelayCommit {
					time.Sleep(300 * time.Millisecond)
				}
				if forward.Send(&pgproto3.Query{String: "COMMIT"}); c != LoseCommit && forward.Flush() == nil {
					<-answered
				}
				return
			}
		}
		if forward.Send(request); forward.Flush() != nil {
			return
		}
	}
}
