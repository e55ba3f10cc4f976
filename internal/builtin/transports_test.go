package builtin_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/postroom-io/postroom/internal/adapter/discard"
	"github.com/postroom-io/postroom/internal/adapter/file"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/adapter/httpx"
	"github.com/postroom-io/postroom/internal/adapter/sftp"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var often = quantity.Duration(20 * time.Millisecond)

func TestFile(t *testing.T) {
	at.SendSuite(t, func(t *testing.T) at.Destination {
		config := new(file.SendConfig)
		config.Folder = t.TempDir()
		return at.FolderDestination(t, config, config.Folder)
	})
	at.ReceiveSuite(t, func(t *testing.T) at.Source {
		config := new(file.ReceiveConfig)
		config.Folder, config.Poll = t.TempDir(), often
		return at.FolderSource(t, config, config.Folder)
	})
}

func TestFileAppending(t *testing.T) {
	at.SendSuite(t, func(t *testing.T) at.Destination {
		config := new(file.SendConfig)
		config.Folder, config.Name, config.Mode = t.TempDir(), "all.xml", folder.Append
		destination := at.FolderDestination(t, config, config.Folder)
		destination.Ordered = true
		return destination
	})
}

func TestSFTP(t *testing.T) {
	account := func(t *testing.T) (sftp.Server, string) {
		ssh := testkit.StartSSH(t)
		return sftp.Server{Host: ssh.Host, Port: ssh.Port, Username: ssh.User, Key: ssh.Key, HostKey: ssh.HostKey()}, ssh.Folder
	}
	at.SendSuite(t, func(t *testing.T) at.Destination {
		config := new(sftp.SendConfig)
		config.Server, config.Folder = account(t)
		return at.FolderDestination(t, config, config.Folder)
	})
	at.ReceiveSuite(t, func(t *testing.T) at.Source {
		config := new(sftp.ReceiveConfig)
		config.Server, config.Folder = account(t)
		config.Poll = often
		return at.FolderSource(t, config, config.Folder)
	})
}

func TestDiscard(t *testing.T) {
	at.SendSuite(t, func(*testing.T) at.Destination { return at.Destination{Config: new(discard.Config)} })
}

func TestHTTP(t *testing.T) {
	at.SendSuite(t, func(t *testing.T) at.Destination {
		var arrived testkit.Log
		var away atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, err := io.ReadAll(r.Body); err != nil || away.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
			} else {
				_, _ = arrived.Write(body)
			}
		}))
		t.Cleanup(server.Close)
		return at.Destination{Config: &httpx.SendConfig{URL: server.URL}, Arrived: arrived.String, Ordered: true, Break: func() func() {
			away.Store(true)
			return func() { away.Store(false) }
		}}
	})
	at.ReceiveSuite(t, func(t *testing.T) at.Source {
		config := &httpx.ReceiveConfig{Listen: testkit.FreeAddress(t)}
		var waiting atomic.Int32
		var clients sync.WaitGroup
		t.Cleanup(clients.Wait)
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		// A client keeps its document, and posts it again until it is accepted.
		post := func(document string) {
			defer waiting.Add(-1)
			for ; t.Context().Err() == nil; time.Sleep(time.Duration(often)) {
				if response, err := client.Post("http://"+config.Listen, "text/xml", strings.NewReader(document)); err == nil {
					if response.Body.Close(); response.StatusCode == http.StatusAccepted {
						return
					}
				}
			}
		}
		return at.Source{Config: config, Waiting: func() int { return int(waiting.Load()) }, Offer: func(document string) {
			waiting.Add(1)
			clients.Go(func() { post(document) })
		}}
	})
}
