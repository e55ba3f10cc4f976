package alert

import (
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/ops"
)

// storeKind is the kind of the notice that the store does not answer.
const storeKind = "store"

// retryInterval is the longest wait after an alert that could not be sent.
const retryInterval = time.Minute

// tracker knows what one destination has been told.
type tracker struct {
	issues []*issue
	// next is the earliest time for another alert.
	next time.Time
	// every is the setting as it last stood.
	every time.Duration
}

// issue is something that needs attention, or did.
type issue struct {
	key    string
	notice ops.Notice
	// began is when it was first seen, and ended when it was first seen no more, or zero.
	began, ended time.Time
	// told is how many messages it concerned when it was last told, and at least 1. It is 0 until then.
	told int
}

// news is what one alert says.
type news struct {
	// Open is all that needs attention, and Ended what no longer does.
	Open, Ended []ops.Notice
}

// keyOf is the same for as long as a notice is about the same thing, whatever its figures.
func keyOf(n ops.Notice) string {
	key := n.Kind + "\x00" + n.Subject
	if n.Query != nil {
		key += "\x00" + n.Query.String()
	} else if n.Kind == "trouble" { // a node can have several, and the reason after the colon may change
		what, _, _ := strings.Cut(n.Text, ": ")
		key += "\x00" + what
	}
	return key
}

// observe takes all that needs attention now.
func (t *tracker) observe(now time.Time, notices []ops.Notice) {
	seen := map[string]bool{}
	for _, n := range notices {
		seen[keyOf(n)] = true
		t.observeAlso(now, n)
	}
	for _, i := range t.issues {
		if !seen[i.key] && i.ended.IsZero() {
			i.ended = now
		}
	}
	t.issues = slices.DeleteFunc(t.issues, func(i *issue) bool { return !i.ended.IsZero() && i.told == 0 })
}

// observeAlso takes one notice, and leaves the others as they stand.
func (t *tracker) observeAlso(now time.Time, n ops.Notice) {
	key := keyOf(n)
	at := slices.IndexFunc(t.issues, func(i *issue) bool { return i.key == key })
	if at < 0 {
		at, t.issues = len(t.issues), append(t.issues, &issue{key: key, began: now})
	}
	t.issues[at].notice, t.issues[at].ended = n, time.Time{}
}

// leaveToAnother forgets what another node now tells of. This one still tells that it has the store back.
func (t *tracker) leaveToAnother(now time.Time) {
	t.issues = slices.DeleteFunc(t.issues, func(i *issue) bool { return i.notice.Kind != storeKind })
	t.observe(now, nil)
}

// due returns the news if an alert is to go now: something is new, is over, or has more messages suspended.
func (t *tracker) due(now time.Time, alert *config.Alert) *news {
	t.every = alert.Every
	all, changed := &news{Open: []ops.Notice{}, Ended: []ops.Notice{}}, false
	for _, i := range t.issues {
		switch {
		case !i.ended.IsZero() && now.Sub(i.ended) >= alert.After:
			all.Ended, changed = append(all.Ended, i.notice), true
		case i.ended.IsZero() && now.Sub(i.began) >= alert.After:
			all.Open, changed = append(all.Open, i.notice), changed || max(i.notice.Suspended, 1) > i.told
			i.told = min(i.told, max(i.notice.Suspended, 1)) // so that a rise after a fall is news
		}
	}
	if !changed || now.Before(t.next) {
		return nil
	}
	return all
}

// attempted records an alert. One that was not sent is put together afresh for the next try.
func (t *tracker) attempted(now time.Time, sent *news, succeeded bool) {
	if !succeeded {
		t.next = now.Add(min(t.every, retryInterval))
		return
	}
	t.next = now.Add(t.every)
	among := func(notices []ops.Notice, i *issue) bool {
		return slices.ContainsFunc(notices, func(n ops.Notice) bool { return keyOf(n) == i.key })
	}
	t.issues = slices.DeleteFunc(t.issues, func(i *issue) bool { return among(sent.Ended, i) })
	for _, i := range t.issues {
		if among(sent.Open, i) {
			i.told = max(i.notice.Suspended, 1)
		}
	}
}
