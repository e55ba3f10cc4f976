package ops_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// BenchmarkSearchCommand times whole commands on a store of a million orders,
// a tenth of them suspended, that were posted to a running engine.
func BenchmarkSearchCommand(b *testing.B) {
	const orders = 1_000_000
	for _, perPost := range []int{100_000, 1} {
		b.Run(fmt.Sprint("orders_per_post=", perPost), func(b *testing.B) {
			s := newSite(b)
			s.fill(orders, perPost)
			for _, c := range []struct {
				name, command string
				lines         int
			}{
				{"oldest", "messages --json OrderId=1", 1},
				{"newest", fmt.Sprint("messages --json OrderId=", orders-1), 1},
				{"absent", "messages --json OrderId=none", 0},
				{"either", "messages --json (OrderId=1)or(OrderId=500000)", 2},
				{"decimal", "messages --json Total=500.5", 1},
				{"inherited", "messages --json --limit 50 Sender=acme", 50},
				{"suspended", "messages --json --state suspended OrderId=10", 1},
				{"range", "messages --json Total>=999.999", 1},
				{"status", "status --json", 1},
			} {
				b.Run(c.name, func(b *testing.B) {
					var cpu time.Duration
					for b.Loop() {
						cmd := s.command(strings.Fields(c.command)...)
						if output, err := cmd.Output(); err != nil || bytes.Count(output, []byte("\n")) != c.lines {
							b.Fatalf("want %d lines, got %v\n%s", c.lines, err, output)
						}
						cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
					}
					b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
				})
			}
		})
	}
}

func (s site) fill(orders, perPost int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	address := listener.Addr().String()
	s.check(listener.Close())
	s.configure("file: {folder: ./in/alone}", fmt.Sprintf("http: {listen: %q, path: /}", address))
	s.run("port", "stop", "eu")
	s.startEngine()
	s.await("the listener", func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})

	clients := min(64, orders/perPost/10)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	var posts atomic.Int64
	var group errgroup.Group
	for range clients {
		group.Go(func() error {
			for {
				first := int(posts.Add(1)-1) * perPost
				if first >= orders {
					return nil
				}
				documents := make([]string, perPost)
				for i := range documents {
					n, region := first+i, "EU"
					if n%10 == 0 {
						region = "US"
					}
					documents[i] = fmt.Sprintf(`<Order id="%d" region="%s" total="%d.%03d"/>`, n, region, n/1000, n%1000)
				}
				response, err := client.Post("http://"+address+"/", "text/xml", strings.NewReader(batch(documents...)))
				if err != nil {
					return err
				}
				answer, _ := io.ReadAll(response.Body)
				if response.Body.Close(); response.StatusCode != http.StatusAccepted {
					return fmt.Errorf("%s: %s", response.Status, answer)
				}
			}
		})
	}
	s.check(group.Wait())
	s.equal("received", s.status().Received, orders)
}
