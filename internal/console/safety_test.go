package console

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/testkit"
)

// everyRoute lists the real routes, with something in each wildcard.
func everyRoute() (routes []page) {
	var c Console
	routes = append(c.pages(), page{pattern: "GET /metrics", needs: reader})
	for _, e := range c.endpoints() {
		routes = append(routes, page{pattern: e.method + " " + apiPrefix + e.path, needs: e.needs})
	}
	for i := range routes {
		routes[i].pattern = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.TrimSuffix(routes[i].pattern, "{$}"), "x")
	}
	return routes
}

func TestEveryRouteNeedsItsToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	open := map[string]bool{"GET /sign-in": true, "POST /sign-in": true, "POST /sign-out": true}
	for _, route := range everyRoute() {
		method, path, found := strings.Cut(route.pattern, " ")
		if open[route.pattern] || !found {
			continue
		}
		for _, token := range []string{"", "wrong", operatorToken + "x"} {
			if r := s.call(token, method, path, "").expect(http.StatusUnauthorized); r.header.Get("WWW-Authenticate") != "Bearer" {
				t.Errorf("%s does not say how to authenticate", route.pattern)
			}
		}
		if method != http.MethodGet && !strings.HasSuffix(path, "/try") {
			s.call(readerToken, method, path, "").expect(http.StatusForbidden, "read-only")
		}
	}
	s.call("", "GET", "/api/v1/nothing", "").expect(http.StatusUnauthorized)
	s.call("", "GET", "/healthz", "").expect(http.StatusOK)
	s.call("", "GET", "/readyz", "").expect(http.StatusOK)
	s.signIn(operatorToken).get("/api/v1/status").expect(http.StatusUnauthorized)
}

func TestGeneratedToken(t *testing.T) {
	t.Parallel()
	s := newApplication(t)
	if out, err := s.command(nil, "token").CombinedOutput(); err == nil || !strings.Contains(string(out), "no token yet") {
		t.Errorf("before the first start, token gave %v: %s", err, out)
	}
	s.start()
	token, readOnly := s.output("token"), s.output("token", "--read-only")
	s.call(token, "POST", "/api/v1/resume", `{"all":true}`).expect(http.StatusOK)
	s.call(readOnly, "GET", "/api/v1/status", "").expect(http.StatusOK)
	s.call(readOnly, "POST", "/api/v1/resume", `{"all":true}`).expect(http.StatusForbidden)
	info, err := os.Stat(filepath.Join(s.dir, "data", "console-token"))
	s.must(err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token file has mode %v", info.Mode())
	}

	if got, want := s.output("token", "--json"), s.url+"/sign-in?token="+token; !strings.Contains(got, want) {
		t.Errorf("token --json gave %s, want the link %s", got, want)
	}
	s.signIn(token)
	s.engine.Kill()
	s.start()
	s.call(token, "GET", "/api/v1/status", "").expect(http.StatusOK)
	if log := s.engine.Log(); strings.Contains(log, token) || strings.Contains(log, readOnly) {
		t.Errorf("a token is in the log:\n%s", log)
	}
}

func TestRefusesToStart(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	s := newApplication(t)
	s.write("postroom.yaml", configuration+"console_hosts: [postroom.example]\n")
	for _, c := range []struct {
		address, want string
		env           []string
	}{
		{taken.Addr().String(), "choose another address", nil},
		{"127.0.0.1:0", "at least 16 characters", []string{TokenVariable + "=short"}},
		{"127.0.0.1:0", "would allow changes", []string{TokenVariable + "=same", ReadTokenVariable + "=same"}},
	} {
		cmd := s.command(c.env, "run", "--console", c.address)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), c.want) {
			t.Errorf("status %d and %q, want 2 and %q", cmd.ProcessState.ExitCode(), out, c.want)
		}
	}
}

func TestOtherSitesAreTurnedAway(t *testing.T) {
	t.Parallel()
	s := newApplication(t)
	s.write("postroom.yaml", configuration+"console_hosts: [postroom.example]\n")
	s.start(TokenVariable+"="+operatorToken, ReadTokenVariable+"="+readerToken)
	b := s.signIn(operatorToken)
	for _, header := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://other.example"}, {"Origin", "null"}} {
		request := s.request("", "POST", "/ports/state", "name=eu&verb=stop")
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set(header[0], header[1])
		s.send(b.client, request).expect(http.StatusForbidden, "other sites")
	}
	if state := s.status().SendPorts["eu"].State; state != "started" {
		t.Errorf("another site made the port %s", state)
	}
	for host, want := range map[string]int{
		"other.example:8420": http.StatusForbidden, "127.0.0.1.other.example": http.StatusForbidden,
		"localhost:8420": http.StatusOK, "[::1]:8420": http.StatusOK, "Postroom.example": http.StatusOK,
	} {
		request := s.request(operatorToken, "GET", "/api/v1/status", "")
		request.Host = host // the header alone; the connection is still to our own listener
		s.send(http.DefaultClient, request).expect(want)
	}
}

func TestSignInAndOut(t *testing.T) {
	t.Parallel()
	b := newSite(t).signIn(operatorToken)
	b.post("/sign-out", "").expect(http.StatusOK, "Sign in to Postroom")
	b.get("/ports?name=eu").expect(http.StatusUnauthorized, `name="next" value="/ports?name=eu"`)
	b.post("/sign-in", "token=wrong").expect(http.StatusUnauthorized, "not this console")
	b.post("/sign-in", "name=Night+shift&next=%2Fports&token="+operatorToken).expect(http.StatusOK, "<h1>Ports")
	b.post("/ports/state", "name=eu&verb=stop&back=%2Faudit").expect(http.StatusOK, "eu is stopped", "Night shift (console from 127.0.0.1)")

	address, err := url.Parse(b.url)
	b.must(err)
	for _, cookie := range b.client.Jar.Cookies(address) {
		if strings.Contains(cookie.Value, operatorToken) {
			t.Errorf("the cookie %s holds the token", cookie.Name)
		}
		b.call(cookie.Value, "GET", "/api/v1/status", "").expect(http.StatusUnauthorized)
	}
}

func TestSigningOutEndsCopiesOfTheCookie(t *testing.T) {
	t.Parallel()
	for name, store := range map[string]func(*testing.T) string{
		"SQLite":     func(*testing.T) string { return "./data" },
		"PostgreSQL": func(t *testing.T) string { return testkit.StartPostgres(t).NewDatabase(t) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newApplication(t)
			s.write("postroom.yaml", "store: "+store(t)+"\n"+configuration)
			s.start(TokenVariable + "=" + operatorToken)
			address, err := url.Parse(s.url)
			s.must(err)
			leaving, staying := s.signIn(operatorToken), s.signIn(operatorToken)
			copied, other := leaving.client.Jar.Cookies(address)[0], staying.client.Jar.Cookies(address)[0]
			visitWith := func(cookie *http.Cookie) reply {
				request := s.request("", "GET", "/ports", "")
				request.Host = address.Host // which the cookie's name depends on
				request.AddCookie(cookie)
				return s.send(http.DefaultClient, request)
			}
			visitWith(copied).expect(http.StatusOK)
			leaving.post("/sign-out", "").expect(http.StatusOK)
			visitWith(copied).expect(http.StatusUnauthorized)

			s.engine.Kill()
			s.start(TokenVariable + "=" + operatorToken)
			visitWith(copied).expect(http.StatusUnauthorized)
			visitWith(other).expect(http.StatusOK)
		})
	}
}

func TestSealedCookies(t *testing.T) {
	roundTrip := func(write, read sealedCookie, key string, alter func(string) string) bool {
		recorder := httptest.NewRecorder()
		v := &visit{Request: httptest.NewRequest(http.MethodGet, "/", nil), w: recorder}
		write.set(v, "key", user{Name: "A"})
		cookie, err := http.ParseSetCookie(recorder.Header().Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly {
			t.Fatalf("cookie %v, error %v", cookie, err)
		}
		v.AddCookie(&http.Cookie{Name: read.name(v), Value: alter(cookie.Value)})
		var u user
		return read.get(v, key, &u) && u.Name == "A"
	}
	same := func(value string) string { return value }
	if !roundTrip(sessionCookie, sessionCookie, "key", same) {
		t.Error("a genuine cookie is refused")
	}
	for name, accepted := range map[string]bool{
		"of another token":   roundTrip(sessionCookie, sessionCookie, "other", same),
		"of another purpose": roundTrip(flashCookie, sessionCookie, "key", same),
		"that has expired":   roundTrip(sealedCookie{"session", -time.Second}, sessionCookie, "key", same),
		"that was altered":   roundTrip(sessionCookie, sessionCookie, "key", func(value string) string { return "ICAg" + value }),
	} {
		if accepted {
			t.Errorf("a cookie %s is accepted", name)
		}
	}
}

func TestRedirectsStayOnTheSite(t *testing.T) {
	for target, want := range map[string]string{
		"/ports?name=a%5Cb": "/ports?name=a%5Cb", "": "/", "http://other.example/": "/", "//other.example": "/",
		`/\other.example`: "/", "/\t/other.example": "/", "javascript:void(0)": "/",
		`/#/../\other.example`: "/", "/#/../\t/other.example": "/",
	} {
		if got := localPath(target); got != want {
			t.Errorf("localPath(%q) = %q, want %q", target, got, want)
		}
	}
}

func TestDownloadsCannotRun(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const contents = "<html><script>document.title='ran'</script>\r\n\xff\x00</html>"
	id := s.receive("raw", "page.xml", contents)[0].ID
	b := s.signIn(readerToken)
	for _, r := range []reply{b.get(messagePath(id) + "/body"), s.call(readerToken, "GET", apiPrefix+messagePath(id)+"/body", "")} {
		if r.expect(http.StatusOK).body != contents {
			t.Errorf("downloaded %q", r.body)
		}
		for header, want := range map[string]string{
			"Content-Type": "application/octet-stream", "Content-Disposition": "attachment", "X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox",
		} {
			if got := r.header.Get(header); !strings.Contains(got, want) {
				t.Errorf("%s is %q, want %q in it", header, got, want)
			}
		}
	}
	if policy := b.get("/").header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content policy is %q", policy)
	}
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	b := newSite(t).signIn(operatorToken)
	b.upload("/try", "text", strings.Repeat("x", maxPasted+1)).expect(http.StatusRequestEntityTooLarge, "upload it as a file")

	// A length that is declared is refused before any of the body is sent.
	for path, limit := range map[string]int64{"/try": maxUpload, "/api/v1/try": maxUpload, "/resume": maxForm, "/api/v1/resume": maxForm} {
		request := b.request(operatorToken, "POST", path, "x")
		request.ContentLength = limit + 1
		request.Header.Set("Expect", "100-continue")
		patient := &http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute}}
		b.send(patient, request).expect(http.StatusRequestEntityTooLarge, "over the limit")
	}
}

func TestSecretsStayOffThePages(t *testing.T) {
	t.Parallel()
	const secret = "a-partner-s-secret"
	partner := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }))
	defer partner.Close()
	s := newApplication(t)
	s.write("postroom.yaml", strings.Replace(configuration, "file: {folder: ./out/eu}",
		`http: {url: "`+partner.URL+`/orders?key=${PARTNER}", headers: {X-Key: "${PARTNER}"}}`+"\n    retry: {count: 0}", 1))
	s.start(TokenVariable+"="+operatorToken, ReadTokenVariable+"="+readerToken, "PARTNER="+secret)
	id := s.receive("drop", "one.xml", batch(order("A-1", "EU", "1")))[0].ID
	s.await("the send to fail", func() bool { return s.status().Suspended == 1 })
	for _, path := range []string{"/", "/suspended", "/ports", "/nodes", "/messages", messagePath(id), messagePath(id) + "/edit", "/metrics", "/api/v1/status", apiPrefix + messagePath(id)} {
		body := s.call(operatorToken, "GET", path, "").expect(http.StatusOK).body
		for _, hidden := range []string{secret, operatorToken, readerToken} {
			if strings.Contains(body, hidden) {
				t.Errorf("%s shows %s", path, hidden)
			}
		}
	}
}

func TestNotReadyWithoutTheStore(t *testing.T) {
	t.Parallel()
	database, s := testkit.StartPostgres(t), newApplication(t)
	s.write("postroom.yaml", "store: "+database.NewDatabase(t)+"\n"+configuration)
	s.start(TokenVariable + "=" + operatorToken)
	database.Stop(t)
	s.await("the engine to be unready", func() bool { return s.call("", "GET", "/readyz", "").status == http.StatusServiceUnavailable })
	s.call("", "GET", "/healthz", "").expect(http.StatusOK)
	s.call(operatorToken, "GET", "/metrics", "").expect(http.StatusInternalServerError)
	s.call(operatorToken, "GET", "/", "").expect(http.StatusInternalServerError, "Store postgres://")
}
