package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// bareVariable makes this program a bare server. Its value is how long each request takes.
const bareVariable = "POSTROOM_BENCH_BARE"

// serveBare prints its URL, drops what is posted until its standard input ends,
// and prints the number of posts.
func serveBare(delay time.Duration) {
	var posts atomic.Int64
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			must(io.Copy(io.Discard, r.Body))
			time.Sleep(delay)
			posts.Add(1)
			w.WriteHeader(http.StatusAccepted)
		})))
	}()
	fmt.Printf("http://%s/\n", listener.Addr())
	must(io.Copy(io.Discard, os.Stdin))
	fmt.Println(posts.Load())
}

// withBareServer runs work against a bare server in a process of its own, which must get that many posts.
func withBareServer(delay time.Duration, posts int, work func(url string) usage) usage {
	process := exec.Command(must(os.Executable()))
	process.Env, process.Stderr = append(os.Environ(), bareVariable+"="+delay.String()), os.Stderr
	stdin, stdout := must(process.StdinPipe()), must(process.StdoutPipe())
	check(process.Start())
	var url string
	must(fmt.Fscanln(stdout, &url))
	u := work(url)
	check(stdin.Close())
	var got int
	must(fmt.Fscanln(stdout, &got))
	check(process.Wait())
	expect("posts at the receiver", got, posts)
	return u
}

func (l load) toBareServer() trial {
	return steps(func() usage { return withBareServer(0, l.posts, l.sendTo) })
}

func (b *bench) httpReceive() {
	w := b.generate(reference.withCount(40_000))
	defer w.remove()
	documents := w.documents()
	for _, kind := range []struct {
		name    string
		connect func(string) client
	}{{"`net/http` clients", newStandardClient}, {"lean clients", newLeanClient}} {
		l := load{kind.connect, clients, w.count, func(n int) []byte { return documents[n] }}
		ours := func(s store) usage {
			a := b.newApplication(s, w, toNowhere)
			defer a.removeStore()
			e := a.start()
			defer e.stop()
			u := l.sendTo(e.web)
			a.expect(counts{Queued: w.count})
			return u
		}
		b.compare(fmt.Sprintf("%d %s posting single orders", clients, kind.name), "A bare `net/http` handler", w.count, ours, l.toBareServer())
	}
}

// sendOverHTTP times some nodes as they empty one queue.
func (b *bench) sendOverHTTP(s store, w workload, nodes int, delay time.Duration) usage {
	return withBareServer(delay, w.count, func(url string) usage {
		a := b.newApplication(s, w, fmt.Sprintf(toURL, url))
		defer a.removeStore()
		a.queue(w)
		var group errgroup.Group
		u := timed(func() {
			for range nodes {
				args := a.onePass().args
				group.Go(exec.Command(args[0], args[1:]...).Run)
			}
			check(group.Wait())
		})
		a.expect(counts{Delivered: w.count})
		return u
	})
}

// portConcurrency is an HTTP port's default.
const portConcurrency = 8

func (b *bench) httpSend() {
	w := b.generate(reference.withCount(20_000))
	defer w.remove()
	documents := w.documents()
	peer := load{newStandardClient, portConcurrency, w.count, func(n int) []byte { return documents[n] }}
	b.compare(fmt.Sprint(w.count, " queued orders out over HTTP"), fmt.Sprint(portConcurrency, " `net/http` clients with no store"), w.count,
		func(s store) usage { return b.sendOverHTTP(s, w, 1, 0) }, peer.toBareServer())
}

func (b *bench) nodes() {
	w := b.generate(reference.withCount(1500))
	defer w.remove()
	heading("Nodes on PostgreSQL, sending to a receiver that takes 50 ms", "Nodes", "Documents/s", "Times one node")
	one := b.sendOverHTTP(postgres, w, 1, 50*time.Millisecond)
	three := b.sendOverHTTP(postgres, w, 3, 50*time.Millisecond)
	row("1", rate(w.count, one), "")
	row("3", rate(w.count, three), times(three.wall, one.wall))
}
