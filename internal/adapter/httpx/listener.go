package httpx

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// stopGrace is how long a stop waits for uploads in progress.
	stopGrace = 5 * time.Second
)

// listeners holds the open sockets by their listen setting. Ports belong to the
// process, so this does too.
var listeners struct {
	sync.Mutex
	open map[string]*listener
}

// listener is one socket and the locations that share it.
type listener struct {
	server *http.Server
	socket net.Listener
	secure bool

	mu sync.RWMutex
	// locations is oldest first. During a reload two may have the same path,
	// and the newer one serves.
	locations []*location
}

// addLocation starts routing requests to l, and opens its socket if no other location has.
func addLocation(l *location) (*listener, error) {
	listeners.Lock()
	defer listeners.Unlock()
	shared, secure := listeners.open[l.config.Listen], l.certificates != nil
	if shared != nil && shared.secure != secure {
		return nil, fmt.Errorf("%s is in use by a location with different tls settings", l.config.Listen)
	}
	isNew := shared == nil
	if isNew {
		socket, err := net.Listen("tcp", l.config.Listen)
		if err != nil {
			return nil, fmt.Errorf("cannot listen on %s: %w", l.config.Listen, err)
		}
		shared = newListener(socket, secure, l.env.Log)
		if listeners.open == nil {
			listeners.open = map[string]*listener{}
		}
		listeners.open[l.config.Listen] = shared
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.locations = append(shared.locations, l)
	if isNew {
		go shared.serve()
	}
	return shared, nil
}

func newListener(socket net.Listener, secure bool, log *slog.Logger) *listener {
	s := &listener{socket: socket, secure: secure}
	s.server = &http.Server{
		Handler: s, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 64 << 10,
		// This bounds requests whose body is never read; reading renews it.
		ReadTimeout: headerTimeout,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		TLSConfig:   &tls.Config{GetCertificate: s.certificate},
		HTTP2:       &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow, MaxReadFrameSize: 16 << 10},
	}
	return s
}

// serve returns when the server is shut down; it retries failed accepts itself.
func (s *listener) serve() {
	if s.secure {
		_ = s.server.ServeTLS(s.socket, "", "")
	} else {
		_ = s.server.Serve(s.socket)
	}
}

// certificate takes the newest location's, so that a reload renews it.
func (s *listener) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.locations) == 0 {
		return nil, net.ErrClosed
	}
	return &s.locations[len(s.locations)-1].certificates[0], nil
}

// removeLocation returns once l's requests have ended. Removing the last one closes the socket.
func (s *listener) removeLocation(l *location) {
	listeners.Lock()
	s.mu.Lock()
	s.locations = slices.DeleteFunc(s.locations, func(other *location) bool { return other == l })
	last := len(s.locations) == 0
	s.mu.Unlock()
	if last {
		delete(listeners.open, l.config.Listen)
		s.socket.Close()
	}
	listeners.Unlock()

	interrupter := time.AfterFunc(stopGrace, func() { l.intake.interruptAll(l) })
	defer interrupter.Stop()
	l.requests.Wait()
	if last {
		// Answers are still being flushed.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.server.Shutdown(ctx)
		s.server.Close()
	}
}

func (s *listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l, closing := s.route(r)
	switch {
	case l != nil:
		defer l.requests.Done()
		l.serve(w, r)
	case closing:
		responder{ResponseWriter: w}.unavailable("the engine is stopping")
	default:
		responder{ResponseWriter: w}.refuse(http.StatusNotFound, "not-found", "no receive location is running at this path")
	}
}

// route counts the request in while it holds the lock, so that removeLocation sees it.
func (s *listener) route(r *http.Request) (found *location, closing bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	key := routeKey(r.URL.Path)
	for _, l := range slices.Backward(s.locations) {
		if l.config.pattern.matches(key, r.URL) && (found == nil || l.config.suitsBetter(r.Method, found.config)) {
			found = l
		}
	}
	if found != nil {
		found.requests.Add(1)
	}
	return found, len(s.locations) == 0
}

// suitsBetter chooses between two locations whose paths match: by the method, and then by the first literal segment.
func (c *ReceiveConfig) suitsBetter(method string, other *ReceiveConfig) bool {
	if takes := c.takes(method); takes != other.takes(method) {
		return takes
	}
	return c.pattern.key < other.pattern.key
}
