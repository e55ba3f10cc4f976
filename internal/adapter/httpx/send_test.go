package httpx

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func newSender(t testing.TB, config SendConfig) adapter.Sender {
	t.Helper()
	at.Prepare(t, &config)
	s, err := config.NewSender(at.Env(t))
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func sendOne(t testing.TB, config SendConfig, m adapter.Outbound) adapter.Result {
	t.Helper()
	return newSender(t, config).Send(t.Context(), []adapter.Outbound{m}, false)[0]
}

// serve passes the handler only those requests whose body arrived whole.
func serve(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, body string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			handle(w, r, string(body))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestHeaders(t *testing.T) {
	t.Setenv("POSTROOM_TEST_KEY", "k%Region%")
	requests := make(chan *http.Request, 1)
	address := serve(t, func(_ http.ResponseWriter, r *http.Request, _ string) { requests <- r })
	m := at.Message("<a/>", at.Region.With("EU\r\nX-Evil: ${POSTROOM_TEST_KEY}"), message.TargetCharset.With("utf-16"))
	result := sendOne(t, SendConfig{
		URL: address, Method: "put", Auth: Auth{Username: "u", Password: adapter.NewSecret("p")},
		Headers: map[string]string{"x-region": "%Region%", "X-Key": "${POSTROOM_TEST_KEY}", "X-File": "%SourceFileName%"},
	}, m)
	at.Expect(t, []adapter.Result{result}, adapter.Done)
	got := <-requests
	for name, want := range map[string]string{
		"X-Region": "EU  X-Evil: ${POSTROOM_TEST_KEY}", "X-Evil": "", "X-File": "", "X-Key": "k%Region%", "Content-Length": "4",
		"Authorization": "Basic dTpw", "Postroom-Message-Id": m.ID.String(), "Content-Type": "text/xml; charset=utf-16",
	} {
		if got.Header.Get(name) != want || got.Method != http.MethodPut {
			t.Errorf("%s has %s: %q, want %q", got.Method, name, got.Header.Get(name), want)
		}
	}
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		want       adapter.Status
		after      time.Duration
	}{
		{200, "", adapter.Done, 0},
		{204, "", adapter.Done, 0},
		{304, "", adapter.Retry, 0},
		{401, "", adapter.Retry, 0},
		{422, "", adapter.Permanent, 0},
		{429, "7", adapter.Retry, 7 * time.Second},
		{500, "soon", adapter.Retry, 0},
		{503, "Fri, 31 Dec 2999 23:59:59 GMT", adapter.Retry, longestRetryAfter},
	} {
		address := serve(t, func(w http.ResponseWriter, r *http.Request, _ string) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
			fmt.Fprint(w, "you sent\x1b[2J\n", r.URL, r.Header.Get("Authorization"), strings.Repeat(".", 9000))
		})
		got := sendOne(t, SendConfig{URL: address + "/?sig=s3cret", Auth: Auth{Token: adapter.NewSecret("t0ken")}}, at.Message("<a/>"))
		text := fmt.Sprint(got.Err, got.Where)
		if got.Status != c.want || got.After != c.after || strings.Contains(text, "s3cret") || strings.Contains(text, "t0ken") ||
			strings.ContainsAny(text, "\x1b\n") || len(text) > 1000 {
			t.Errorf("%d gives %+v", c.status, got)
		}
	}
}

func TestSecretsThatAServerRepeatsAreHidden(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		_, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintln(w, password, r.Header.Get("X-Api-Key"), r.URL.Query().Get("code"), r.Header.Get("X-Region"), "2")
	})
	got := sendOne(t, SendConfig{
		URL: address + "/?v=2&code=s3cret%2Bcode", Auth: Auth{Username: "u", Password: adapter.NewSecret("s3cret")},
		Headers: map[string]string{"X-Api-Key": "s3cret-key", "X-Region": "EU"},
	}, at.Message("<a/>"))
	if want := ": (hidden) (hidden) (hidden) EU 2"; !strings.HasSuffix(fmt.Sprint(got.Err), want) {
		t.Errorf("the error is %v, and should end in %s", got.Err, want)
	}
}

func TestRedirects(t *testing.T) {
	var arrived atomic.Int64
	land := func(_ http.ResponseWriter, r *http.Request, body string) {
		if arrived.Add(1); r.Method != http.MethodPost || body != "<a/>" || r.Header.Get("Authorization")+r.Header.Get("X-Key") != "" {
			t.Errorf("%s arrived with %q and %v", r.Method, body, r.Header)
		}
	}
	elsewhere := serve(t, land)
	for _, c := range []struct {
		status   int
		to       string
		config   SendConfig
		followed bool
	}{
		{307, "/new", SendConfig{}, true},
		{308, "/new", SendConfig{}, true},
		{301, "/new", SendConfig{}, false},
		{302, "/new", SendConfig{}, false},
		{303, "/new", SendConfig{}, false},
		{307, "/", SendConfig{}, false},
		{307, elsewhere + "/new", SendConfig{}, false},
		{307, "/new", SendConfig{Auth: Auth{Token: adapter.NewSecret("t0ken")}}, false},
		{307, "/new", SendConfig{Headers: map[string]string{"X-Key": "k"}}, false},
	} {
		c.config.URL = serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
			if r.URL.Path == "/new" {
				land(w, r, body)
			} else {
				http.Redirect(w, r, c.to, c.status)
			}
		})
		got := sendOne(t, c.config, at.Message("<a/>"))
		if (got.Status == adapter.Done) != c.followed || (arrived.Swap(0) == 1) != c.followed || !c.followed && !strings.Contains(got.Err.Error(), c.to) {
			t.Errorf("%d to %s gives %+v", c.status, c.to, got)
		}
	}
}

func TestOrderedSendingStopsAtTheFirstFailure(t *testing.T) {
	bodies := make(chan string, 4)
	address := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		if bodies <- body; body == "3" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	batch := []adapter.Outbound{at.Message("1"), at.Message("2"), at.Message("3"), at.Message("4")}
	at.Expect(t, newSender(t, SendConfig{URL: address}).Send(t.Context(), batch, true), adapter.Done, adapter.Done, adapter.Retry, adapter.Untried)
	if got := <-bodies + <-bodies + <-bodies; got != "123" || len(bodies) > 0 {
		t.Errorf("the server got %s and %d more", got, len(bodies))
	}
}

func TestConcurrencyIsReachedAndNeverPassed(t *testing.T) {
	var current atomic.Int64
	full := make(chan bool)
	fill := sync.OnceFunc(func() { close(full) })
	address := serve(t, func(http.ResponseWriter, *http.Request, string) {
		defer current.Add(-1)
		if n := current.Add(1); n > 3 {
			t.Errorf("%d requests at once", n)
		} else if n == 3 {
			time.AfterFunc(20*time.Millisecond, fill) // time for a fourth to show itself
		}
		<-full
	})
	s := newSender(t, SendConfig{URL: address, Concurrency: 3})
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			at.Expect(t, s.Send(t.Context(), []adapter.Outbound{at.Message("1"), at.Message("")}, false), adapter.Done, adapter.Done)
		})
	}
	calls.Wait()
}

func TestFailuresOnTheWay(t *testing.T) {
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() })
	got := sendOne(t, SendConfig{URL: silent + "?sig=s3cret", Timeout: quantity.Duration(50 * time.Millisecond)}, at.Message("<a/>"))
	if got.Status != adapter.Retry || !strings.Contains(got.Err.Error(), "timeout of 50ms") || strings.Contains(got.Err.Error(), "s3cret") {
		t.Errorf("a silent server gives %+v", got)
	}

	damaged := errors.New("damaged")
	m := at.Message("")
	m.Size, m.Open = -1, func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader("<a>"), iotest.ErrReader(damaged))), nil
	}
	strict := serve(t, func(_ http.ResponseWriter, _ *http.Request, body string) { t.Errorf("%q arrived as if whole", body) })
	if got := sendOne(t, SendConfig{URL: strict}, m); got.Status != adapter.Retry || !errors.Is(got.Err, damaged) {
		t.Errorf("a damaged body gives %+v", got)
	}
}
