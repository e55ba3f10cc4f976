package testkit

import (
	"encoding/binary"
	"io"
	"iter"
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

// Proxy stands between nodes and PostgreSQL or MariaDB, and breaks connections at a COMMIT.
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
	requests := postgresRequests
	if strings.HasPrefix(database, "mysql:") {
		requests = mariaDBRequests
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.relay(client, requests(client))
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
func (p *Proxy) relay(client net.Conn, requests iter.Seq2[[]byte, string]) {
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

	var transaction strings.Builder
	for request, statement := range requests {
		upper := strings.ToUpper(statement)
		if strings.HasPrefix(upper, "BEGIN") || upper == "START TRANSACTION" {
			transaction.Reset()
		}
		transaction.WriteString(statement)
		if upper == "COMMIT" {
			if c := p.cutFor(transaction.String()); c != noCut {
				client.Close()
				if c == DelayCommit {
					time.Sleep(300 * time.Millisecond)
				}
				if c != LoseCommit {
					if _, err := server.Write(request); err == nil {
						<-answered
					}
				}
				return
			}
		}
		if _, err := server.Write(request); err != nil {
			return
		}
	}
}

// postgresRequests gives the bytes of each request, and the statement that it runs, if any.
func postgresRequests(client net.Conn) iter.Seq2[[]byte, string] {
	return func(yield func([]byte, string) bool) {
		requests, prepared := pgproto3.NewBackend(client, nil), map[string]string{}
		var data []byte
		var statement string
		for request, err := requests.ReceiveStartupMessage(); err == nil; request, err = requests.Receive() {
			if _, binds := request.(*pgproto3.Bind); binds && statement != "" { // several are sent together
				if !yield(data, statement) {
					return
				}
				data = nil
			}
			data = must(request.Encode(data))
			switch r := request.(type) {
			case *pgproto3.CancelRequest:
				return // it could undo a COMMIT that is meant to take effect
			case *pgproto3.Parse:
				prepared[r.Name] = r.Query
			case *pgproto3.Bind:
				statement = prepared[r.PreparedStatement]
				continue // it runs only with what follows
			case *pgproto3.Describe, *pgproto3.Execute:
				continue
			case *pgproto3.Query:
				statement = r.String
			}
			if !yield(data, statement) {
				return
			}
			data, statement = nil, ""
		}
	}
}

// mariaDBRequests is like postgresRequests, but gives a prepared statement when it is prepared.
func mariaDBRequests(client net.Conn) iter.Seq2[[]byte, string] {
	const query, prepare = 0x03, 0x16
	return func(yield func([]byte, string) bool) {
		for {
			packet := make([]byte, 4) // three bytes of length, and a sequence number that is 0 for a command
			if _, err := io.ReadFull(client, packet); err != nil {
				return
			}
			packet = append(packet, make([]byte, binary.LittleEndian.Uint32(packet)&0xFFFFFF)...)
			if _, err := io.ReadFull(client, packet[4:]); err != nil {
				return
			}
			var statement string
			if len(packet) > 4 && packet[3] == 0 && (packet[4] == query || packet[4] == prepare) {
				statement = string(packet[5:])
			}
			if !yield(packet, statement) {
				return
			}
		}
	}
}
