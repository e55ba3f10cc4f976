package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// clients is how many post at once.
const clients = 64

// client is one connection that posts.
type client interface {
	post(body []byte) (*http.Response, error)
	io.Closer
}

type standardClient struct {
	http.Client
	url string
}

func newStandardClient(address string) client {
	return &standardClient{http.Client{Transport: new(http.Transport)}, address}
}

func (c *standardClient) post(body []byte) (*http.Response, error) {
	return c.Post(c.url, "text/xml", bytes.NewReader(body))
}

func (c *standardClient) Close() error {
	c.CloseIdleConnections()
	return nil
}

// leanClient writes straight to its socket, and so leaves more of the machine to the server.
type leanClient struct {
	net.Conn
	answers *bufio.Reader
	request []byte
}

func newLeanClient(address string) client {
	connection := must(net.Dial("tcp", must(url.Parse(address)).Host))
	return &leanClient{Conn: connection, answers: bufio.NewReader(connection)}
}

func (c *leanClient) post(body []byte) (*http.Response, error) {
	c.request = fmt.Appendf(c.request[:0], "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/xml\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	if _, err := c.Write(c.request); err != nil {
		return nil, err
	}
	return http.ReadResponse(c.answers, nil)
}

// accepted reads an answer to its end.
func accepted(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusAccepted {
		answer, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// load is posts that are shared among some clients.
type load struct {
	connect        func(url string) client
	clients, posts int
	body           func(number int) []byte
}

func (l load) sendTo(url string) usage {
	var next atomic.Int64
	var group errgroup.Group
	return timed(func() {
		for range l.clients {
			c := l.connect(url)
			group.Go(func() (err error) {
				defer c.Close()
				for n := int(next.Add(1)); n <= l.posts && err == nil; n = int(next.Add(1)) {
					err = accepted(c.post(l.body(n - 1)))
				}
				return err
			})
		}
		check(group.Wait())
	})
}
