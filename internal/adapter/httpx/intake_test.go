package httpx

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

// partialPost is a request whose body the test sends piece by piece.
type partialPost struct{ net.Conn }

func startPost(t *testing.T, address string, length int, start string) partialPost {
	t.Helper()
	target, err := url.Parse(address)
	check(t, err)
	conn, err := net.Dial("tcp", target.Host)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", target.Path, length, start)
	return partialPost{conn}
}

func (p partialPost) answer(t *testing.T) answer {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(p), nil)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

// awaitWaiting returns once n uploads wait for their clients, and have at least that lag.
func (in *intake) awaitWaiting(t *testing.T, n int, lag time.Duration) {
	t.Helper()
	testkit.Eventually(t, "uploads that wait", func() bool {
		in.mu.Lock()
		defer in.mu.Unlock()
		waiting := 0
		for u := range in.uploads {
			if u.lagAt(time.Now()) > lag {
				waiting++
			}
		}
		return waiting == n
	})
}

func (in *intake) awaitEmpty(t *testing.T) {
	t.Helper()
	testkit.Eventually(t, "the budgets to be given back", func() bool { return in.memory.Used() == 0 && in.disk.Used() == 0 })
}

func TestATrickleEndsHoweverFastItBegan(t *testing.T) {
	store := &at.Store{PassThrough: true}
	address, _ := listen(t, ReceiveConfig{Timeout: quantity.Duration(300 * time.Millisecond)}, store.Sink)
	trickle := startPost(t, address, 4<<20, strings.Repeat("x", 2<<20))
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			if _, err := fmt.Fprint(trickle, "x"); err != nil {
				return
			}
		}
	}()
	check(t, trickle.SetReadDeadline(time.Now().Add(30*time.Second)))
	trickle.answer(t).is(t, 408, "min_rate of 1 KiB")
	store.Holds(t)
}

func TestASlowUploadThatKeepsUpOutlastsTheTimeout(t *testing.T) {
	store := &at.Store{PassThrough: true}
	address, _ := listen(t, ReceiveConfig{Timeout: quantity.Duration(time.Second), MinRate: 1}, store.Sink)
	slow := startPost(t, address, 60, "")
	for range 60 {
		time.Sleep(20 * time.Millisecond)
		fmt.Fprint(slow, "x")
	}
	slow.answer(t).is(t, 202, "")
}

func TestSlowUploadsGiveWayToNewRequests(t *testing.T) {
	in, store := newIntake(2*requestMemory+requestMemory/2, 1<<20), &at.Store{}
	single, _ := listenWithin(t, in, ReceiveConfig{Path: "single", Concurrency: 1}, store.Sink)
	second, _ := listenWithin(t, in, ReceiveConfig{Path: "second"}, store.Sink)
	third, _ := listenWithin(t, in, ReceiveConfig{Path: "third"}, store.Sink)
	oldest := startPost(t, second, 100, "")
	in.awaitWaiting(t, 1, 0)
	younger := startPost(t, single, 100, "")
	in.awaitWaiting(t, 2, displaceLag)

	// Only its own upload can make room in a full location.
	post(t, single, strings.NewReader("<a/>")).is(t, 202, "")
	younger.answer(t).is(t, 503, "arriving slowly")
	// Any location's can make room in the memory.
	newest := startPost(t, single, 4, "")
	in.awaitWaiting(t, 2, 0)
	post(t, third, strings.NewReader("<b/>")).is(t, 202, "")
	oldest.answer(t).is(t, 503, "arriving slowly")
	fmt.Fprint(newest, "<c/>")
	newest.answer(t).is(t, 202, "")
	store.Holds(t, "<a/>", "<b/>", "<c/>")
	in.awaitEmpty(t)
}

// holdingSink keeps each item that starts with "hold" until proceed is closed.
func holdingSink(store *at.Store) (sink adapter.Sink, entered, proceed chan bool) {
	entered, proceed = make(chan bool, 8), make(chan bool)
	return func(ctx context.Context, item *adapter.Item) (adapter.Answer, error) {
		if start, _ := io.ReadAll(io.LimitReader(item.Reader(), 4)); string(start) == "hold" {
			entered <- true
			<-proceed
		}
		return store.Sink(ctx, item)
	}, entered, proceed
}

func TestLocationsShareTheMemory(t *testing.T) {
	in, store := newIntake(requestMemory+requestMemory/2, 1<<20), &at.Store{PassThrough: true}
	sink, entered, proceed := holdingSink(store)
	first, _ := listenWithin(t, in, ReceiveConfig{Path: "first"}, sink)
	second, _ := listenWithin(t, in, ReceiveConfig{Path: "second"}, sink)
	held := startPost(t, first, 4, "hold")
	<-entered
	if in.disk.Used() != 4 {
		t.Errorf("with the memory over half full, %d bytes went to disk", in.disk.Used())
	}
	post(t, second, strings.NewReader("refused")).is(t, 503, "too many")
	close(proceed)
	held.answer(t).is(t, 202, "")
	in.awaitEmpty(t)
	store.Holds(t, "hold")
}

func TestLocationsShareTheDiskAndSmallPostsNeedNone(t *testing.T) {
	const size = 2 << 20
	in, store := newIntake(2<<20, 1), &at.Store{PassThrough: true} // max_size decides the disk's limit
	sink, entered, proceed := holdingSink(store)
	first, _ := listenWithin(t, in, ReceiveConfig{Path: "first", MaxSize: size}, sink)
	second, _ := listenWithin(t, in, ReceiveConfig{Path: "second", MaxSize: size}, sink)
	large := "hold" + strings.Repeat("x", size-4)
	held := []partialPost{startPost(t, first, size, large), startPost(t, first, size, large)}
	<-entered
	<-entered
	startPost(t, second, size, "").answer(t).is(t, 503, "temporary files")
	post(t, second, strings.NewReader(zipped(large)), "Content-Encoding: gzip").is(t, 503, "temporary files")
	post(t, second, strings.NewReader("small")).is(t, 202, "")
	close(proceed)
	for _, p := range held {
		p.answer(t).is(t, 202, "")
	}
	in.awaitEmpty(t)
	store.Holds(t, large, large, "small")
}

func TestGzipExpandsOnlySoFar(t *testing.T) {
	var orders strings.Builder
	for i := 0; orders.Len() < 2*freeExpansion; i++ {
		fmt.Fprintf(&orders, `<Order id="%d"><Region>EU</Region><Item>bolt</Item><Quantity>1</Quantity></Order>`, i)
	}
	padding := zipped(strings.Repeat(" ", freeExpansion))
	for _, c := range []struct {
		name, body   string
		maxExpansion int
		status       int
	}{
		{"orders that are nearly alike", zipped(orders.String()), 0, 202},
		{"a little padding", padding, 0, 202},
		{"padding in many members", strings.Repeat(padding, 8), 0, 413},
		{"a higher limit", strings.Repeat(padding, 2), 1100, 202},
		{"a lower limit", zipped(orders.String()), 2, 413},
	} {
		t.Run(c.name, func(t *testing.T) {
			address, _ := listen(t, ReceiveConfig{MaxExpansion: c.maxExpansion}, (&at.Store{PassThrough: true}).Sink)
			post(t, address, strings.NewReader(c.body), "Content-Encoding: gzip").
				is(t, c.status, map[int]string{413: "max_expansion"}[c.status])
		})
	}
}

func TestAStopEndsUploadsInBothProtocols(t *testing.T) {
	files := at.CertificateFiles(t)
	for _, http2 := range []bool{false, true} {
		in, store := newIntake(1<<20, 1<<20), &at.Store{PassThrough: true}
		address, stop := listenWithin(t, in, ReceiveConfig{TLS: files}, store.Sink)
		secure, err := (&adapter.ClientTLS{CA: files.Cert}).Load()
		check(t, err)
		transport := &http.Transport{TLSClientConfig: secure, ForceAttemptHTTP2: http2}
		body, unfinished := io.Pipe()
		statuses := make(chan string, 1)
		go func() {
			response, err := (&http.Client{Transport: transport}).Post(address, "text/xml", body)
			if err != nil {
				statuses <- err.Error()
				return
			}
			statuses <- fmt.Sprint(response.ProtoMajor == 2, response.StatusCode)
			response.Body.Close()
		}()
		fmt.Fprint(unfinished, "start")
		in.awaitWaiting(t, 1, 0)
		listeners.Lock()
		in.interruptAll(listeners.open[anyPort].locations[0]) // as a stop does after stopGrace
		listeners.Unlock()
		if got := <-statuses; got != fmt.Sprint(http2, 503) {
			t.Errorf("with HTTP/2 %v, the answer is %s", http2, got)
		}
		unfinished.Close()
		transport.CloseIdleConnections()
		stop()
		in.awaitEmpty(t)
		store.Holds(t)
	}
}
