//go:build linux

package durability

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// cut is a way to break a connection at a COMMIT. To the node they all look the same.
type cut int

const (
	noCut cut = iota
	// loseCommit keeps the COMMIT from the server.
	loseCommit
	// loseAnswer lets it take effect.
	loseAnswer
	// delayCommit lets it take effect only after the node has begun to ask what happened.
	delayCommit
)

// proxy stands between the nodes and PostgreSQL.
type proxy struct {
	address, server string

	mu sync.Mutex
	// pending holds the cut for the next COMMIT of a transaction that has run
	// a statement with the given text.
	pending struct {
		cut
		statement string
	}
}

func startProxy(t *testing.T, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	p := &proxy{address: listener.Addr().String(), server: server}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.relay(client)
		}
	}()
	return p
}

func (p *proxy) arm(c cut, statement string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending.cut, p.pending.statement = c, statement
}

func (p *proxy) fired() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pending.cut == noCut
}

// cutFor uses up the pending cut if it is for this transaction.
func (p *proxy) cutFor(transaction string) (c cut) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if strings.Contains(transaction, p.pending.statement) {
		c, p.pending.cut = p.pending.cut, noCut
	}
	return c
}

// relay ends at the first error on either side, as a broken connection does.
func (p *proxy) relay(client net.Conn) {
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
				if c == delayCommit {
					time.Sleep(300 * time.Millisecond)
				}
				if forward.Send(&pgproto3.Query{String: "COMMIT"}); c != loseCommit && forward.Flush() == nil {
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
