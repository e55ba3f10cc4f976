package box

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestFullDiskRefusesAndRecovers(t *testing.T) {
	t.Parallel()
	f := start(t, sqliteAddress(t))
	f.publish([]string{"before"}, "out")
	for _, size := range []int{inlineLimit, 6 * segmentBytes} {
		in := intake(1)
		in.Receipt = strconv.Itoa(size)
		publish := func() error {
			p := f.Begin(f.ctx, in)
			_ = p.AddStream(order(in, 1, ""), bytes.NewReader(noise(size)), out) // Commit reports it
			_, err := p.Commit()
			return err
		}
		f.sql("PRAGMA max_page_count = 1") // it cannot go below the present size
		if err := publish(); err == nil || !strings.Contains(err.Error(), "free some disk space") {
			t.Fatalf("publishing %d bytes: %v", size, err)
		}
		f.sql("PRAGMA max_page_count = 1000000")
		f.must(publish())
	}
	f.equal("delivered", len(f.delivered("out")), 3)
	f.checkInvariants()
}

func TestFailedSettleChangesNothingAndCanBeRepeated(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish([]string{"a"}, "out")
		c, _ := f.take("out", ClaimOptions{})
		c.MarkRest(RouteFailure(refused, f.prepare(intake(1), []string{"report"}, "errors")))
		f.sql("ALTER TABLE head RENAME TO elsewhere")
		if c.Settle(f.ctx) == nil {
			f.Fatal("it settled without publishing")
		}
		f.sql("ALTER TABLE elsewhere RENAME TO head")
		f.equal("counts", f.status().SendPorts["out"].Counts, Counts{Queued: 1})
		f.must(c.Settle(f.ctx))
		f.equal("reports", f.delivered("errors"), []string{"report"})
	})
}

// cutter relays connections to PostgreSQL, and cuts one at the COMMIT of a publication.
type cutter struct {
	// cut is 0, or says what to lose the next time.
	cut atomic.Int32
}

const (
	loseCommit = iota + 1
	loseAnswer
)

// relay returns the address to use instead.
func (c *cutter) relay(t *testing.T, address string) string {
	_, rest, _ := strings.Cut(address, "@")
	server, _, _ := strings.Cut(rest, "/")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go c.serve(client, server)
		}
	}()
	return strings.Replace(address, server, listener.Addr().String(), 1)
}

func (c *cutter) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	answered := make(chan struct{})
	go func() {
		_, _ = io.Copy(client, server) // it ends when either side does
		close(answered)
	}()
	requests := pgproto3.NewBackend(client, nil)
	queries, publishing := map[string]string{}, false
	for request, err := requests.ReceiveStartupMessage(); err == nil; request, err = requests.Receive() {
		query := ""
		switch r := request.(type) {
		case *pgproto3.CancelRequest:
			return
		case *pgproto3.Parse:
			queries[r.Name] = r.Query
		case *pgproto3.Bind:
			query = queries[r.PreparedStatement]
		case *pgproto3.Query:
			query = r.String
		}
		publishing = query != "BEGIN" && (publishing || strings.HasPrefix(query, "UPDATE head"))
		if publishing && query == "COMMIT" {
			switch c.cut.Swap(0) {
			case loseCommit:
				return
			case loseAnswer:
				client.Close()
				commit, _ := (&pgproto3.Query{String: "COMMIT"}).Encode(nil)
				_, _ = server.Write(commit) // the test fails if it is lost
				<-answered
				return
			}
		}
		data, _ := request.Encode(nil)
		if _, err := server.Write(data); err != nil {
			return
		}
	}
}

func TestCommitFindsOutWhatHappened(t *testing.T) {
	t.Parallel()
	var c cutter
	f := start(t, c.relay(t, postgresAddress(t)))
	for _, all := range [][]string{{"small"}, bodies("staged", 600)} {
		c.cut.Store(loseAnswer)
		f.publish(all, "out")
		f.equal("cut", c.cut.Load(), int32(0))
		f.equal("with the answer lost", f.delivered("out"), all)

		c.cut.Store(loseCommit)
		if _, err := f.prepare(intake(1), all, "out").Commit(); err == nil || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("with the commit lost: %v", err)
		}
		f.equal("with the commit lost", f.delivered("out"), []string{})
	}
	f.checkInvariants()
}

func TestWorkGoesOnAfterPostgresRestarts(t *testing.T) {
	t.Parallel()
	server := testkit.StartPostgres(t)
	f := start(t, server.NewDatabase(t))
	f.publish([]string{"before"}, "out")
	c, _ := f.take("out", ClaimOptions{})
	server.Stop(t)
	if _, err := f.prepare(intake(1), []string{"during"}, "out").Commit(); err == nil || strings.Contains(err.Error(), testkit.PostgresPassword) {
		t.Errorf("publishing to a stopped server: %v", err)
	}
	f.eventually("the node knows", func() bool { return f.Err() != nil })
	server.Start(t)
	f.eventually("it is back", func() bool { return f.Err() == nil })
	f.settle(c, Sent())
	f.publish([]string{"after"}, "out")
	f.equal("delivered", f.delivered("out"), []string{"after"})

	// A wake-up for a queue with nothing in it can only come by LISTEN.
	f.eventually("it listens again", func() bool {
		f.sql("SELECT pg_notify('postroom', ?)", "another node\n"+string(sendQueue("quiet")))
		return len(f.Ready("quiet")) > 0
	})
}
