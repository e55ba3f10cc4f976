package console

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// role is what a token allows. Each includes those before it.
type role int

const (
	nobody role = iota
	reader
	operator
)

// user is whoever made a request.
type user struct {
	role role
	// Name is what they typed when signing in. Nothing vouches for it.
	Name string
	// Session identifies one sign-in. It is empty for a bearer token.
	Session string
}

// SignedIn and CanAct tell templates which controls to show.
func (u user) SignedIn() bool { return u.role >= reader }
func (u user) CanAct() bool   { return u.role >= operator }

// actor names the user in the audit log.
func (v *visit) actor() string {
	door := "console"
	if strings.HasPrefix(v.URL.Path, "/api/") {
		door = "API"
	}
	from := door + " from " + hostOf(v.RemoteAddr)
	if v.user.Name == "" {
		return from
	}
	return v.user.Name + " (" + from + ")"
}

// sealedCookie is a cookie that is signed with a token, and never holds one: a
// browser also sends its cookies to every other port of the same host.
type sealedCookie struct {
	purpose  string
	lifetime time.Duration
}

var (
	sessionCookie = sealedCookie{"session", 7 * 24 * time.Hour}
	flashCookie   = sealedCookie{"flash", time.Minute}
)

type sealed[T any] struct {
	Value   T
	Expires time.Time
}

// name differs between two consoles on one host.
func (k sealedCookie) name(v *visit) string {
	return fmt.Sprintf("postroom-%s-%08x", k.purpose, crc32.ChecksumIEEE([]byte(v.Host)))
}

func (k sealedCookie) write(v *visit, value string, maxAge int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: k.name(v), Value: value, MaxAge: maxAge, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func (k sealedCookie) clear(v *visit) { k.write(v, "", -1) }

func (k sealedCookie) seal(key, payload string) string {
	return payload + "." + base64.RawURLEncoding.EncodeToString(sign(key, k.purpose+"."+payload))
}

func (k sealedCookie) set(v *visit, key string, value any) {
	plain, _ := json.Marshal(sealed[any]{value, time.Now().Add(k.lifetime)}) // values are plain structs
	k.write(v, k.seal(key, base64.RawURLEncoding.EncodeToString(plain)), int(k.lifetime.Seconds()))
}

// get fills value, and reports whether the cookie is genuine and current.
func (k sealedCookie) get(v *visit, key string, value any) bool {
	cookie, err := v.Cookie(k.name(v))
	if err != nil {
		return false
	}
	payload, _, _ := strings.Cut(cookie.Value, ".")
	if !hmac.Equal([]byte(cookie.Value), []byte(k.seal(key, payload))) {
		return false
	}
	plain, err := base64.RawURLEncoding.DecodeString(payload)
	contents := sealed[any]{Value: value}
	return err == nil && json.Unmarshal(plain, &contents) == nil && time.Now().Before(contents.Expires)
}

func (c *Console) bearer(v *visit) user {
	scheme, token, _ := strings.Cut(v.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return user{}
	}
	return user{role: c.Tokens.roleOf(strings.TrimSpace(token))}
}

// browserUser reads the session. Changing a token ends the sessions that it began.
func (c *Console) browserUser(v *visit) (user, error) {
	for _, r := range []role{operator, reader} {
		if u := (user{role: r}); sessionCookie.get(v, c.Tokens.of(r), &u) {
			if ended, err := c.Sessions.SessionEnded(v.Context(), u.Session); !ended {
				return u, err
			}
		}
	}
	return c.bearer(v), nil
}

type signInView struct {
	Next, Name string
	Refused    bool
}

func (c *Console) signInPage(v *visit) error {
	v.user = user{} // whoever was signed in is about to be replaced
	query := v.URL.Query()
	if query.Has("token") {
		return c.signIn(v, query.Get("token"), signInView{Next: query.Get("next"), Name: nameIn(query)})
	}
	return c.render(v, http.StatusOK, "sign-in", signInView{Next: query.Get("next")})
}

func (c *Console) signInForm(v *visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	return c.signIn(v, form.Get("token"), signInView{Next: form.Get("next"), Name: nameIn(form)})
}

func nameIn(form url.Values) string { return clip(strings.TrimSpace(form.Get("name")), 60) }

// nameForm changes the name that the audit log gives this session.
func (c *Console) nameForm(v *visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	if v.user.Session == "" {
		return refusef(http.StatusBadRequest, "only a browser that has signed in has a name")
	}
	v.user.Name = nameIn(form)
	sessionCookie.set(v, c.Tokens.of(v.user.role), v.user)
	return v.redirect(form.Get("back"))
}

func (c *Console) signIn(v *visit, token string, view signInView) error {
	u := user{role: c.Tokens.roleOf(strings.TrimSpace(token)), Name: view.Name, Session: rand.Text()}
	if u.role == nobody {
		view.Refused, v.user = true, u
		return c.render(v, http.StatusUnauthorized, "sign-in", view)
	}
	sessionCookie.set(v, c.Tokens.of(u.role), u)
	return v.redirect(view.Next)
}

// signOut also ends any copy of the cookie, such as another port of this host was sent.
func (c *Console) signOut(v *visit) error {
	if v.user.Session != "" {
		if err := c.Sessions.EndSession(v.Context(), v.user.Session, sessionCookie.lifetime); err != nil {
			return err
		}
	}
	sessionCookie.clear(v)
	return v.redirect("/sign-in")
}
