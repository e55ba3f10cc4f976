package alert

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

func suspended(n int) ops.Notice {
	return ops.Notice{Level: ops.LevelError, Kind: "suspended", Subject: "erp", Text: fmt.Sprint(n, " suspended"), Suspended: n}
}

func TestWhatIsToldAndWhen(t *testing.T) {
	retrying := ops.Notice{Level: ops.LevelWarning, Kind: "retrying", Subject: "erp", Text: "retrying"}
	type notices = []ops.Notice
	settings, tracked := &config.Alert{After: time.Minute, Every: 10 * time.Minute}, new(tracker)
	for _, step := range []struct {
		minute  int64
		notices notices
		fails   bool
		want    string
	}{
		{0, notices{retrying}, false, ""},
		{1, nil, false, ""}, // what passes by itself is never told
		{2, notices{suspended(1)}, false, ""},
		{3, notices{suspended(5)}, true, "[5 suspended] []"},
		{4, notices{suspended(6)}, false, "[6 suspended] []"},
		{5, notices{suspended(7), retrying}, false, ""},
		{14, notices{suspended(8), retrying}, false, "[8 suspended retrying] []"},
		{30, notices{suspended(8), retrying}, false, ""},
		{31, notices{suspended(2)}, false, ""},
		{32, notices{suspended(2), retrying}, false, ""}, // a gap between two retries is no end
		{40, notices{suspended(3), retrying}, false, "[3 suspended retrying] []"},
		{41, nil, false, ""},
		{50, nil, false, "[] [3 suspended retrying]"},
		{90, nil, false, ""},
	} {
		now, got := time.Unix(60*step.minute, 0), ""
		tracked.observe(now, step.notices)
		if due := tracked.due(now, settings); due != nil {
			texts := func(notices []ops.Notice) (all []string) {
				for _, n := range notices {
					all = append(all, n.Text)
				}
				return all
			}
			got = fmt.Sprint(texts(due.Open), texts(due.Ended))
			tracked.attempted(now, due, !step.fails)
		}
		if got != step.want {
			t.Fatalf("at minute %d: got %q, want %q", step.minute, got, step.want)
		}
	}
}

func TestEachOfANodesTroublesIsTold(t *testing.T) {
	tracked := new(tracker)
	for _, reason := range []string{"refused", "timed out"} {
		tracked.observe(time.Time{}, []ops.Notice{
			{Kind: "trouble", Subject: "one", Text: "Node one cannot send the alert chat: " + reason},
			{Kind: "trouble", Subject: "one", Text: "Node one cannot send the alert mail: " + reason},
		})
		if due := tracked.due(time.Time{}, new(config.Alert)); (due != nil) != (reason == "refused") || due != nil && len(due.Open) != 2 {
			t.Fatalf("when they are %s, the news is %+v", reason, due)
		} else if due != nil {
			tracked.attempted(time.Time{}, due, true)
		}
	}
}

func TestARemovedAlertIsNoLongerInTrouble(t *testing.T) {
	const settings = "console: off\nreceive: {in: {locations: {drop: {file: {folder: in}}}}}\n"
	dir := testkit.Folder(t, map[string]string{"in/a.xml": "<a/>", "postroom.yaml": settings + `alerts: {chat: {http: {url: "${POSTROOM_TEST_UNSET}"}, after: 0s}}`})
	inTrouble := func() bool {
		status, _ := testkit.Command(t, dir, "status").CombinedOutput()
		return strings.Contains(string(status), "cannot send the alert chat")
	}
	testkit.StartEngine(t, testkit.Command(t, dir, "run"))
	testkit.Eventually(t, "the alert is in trouble", inTrouble)
	testkit.WriteFile(t, dir, "postroom.yaml", settings)
	testkit.Eventually(t, "the trouble is over", func() bool { return !inTrouble() })
}

// webhook gathers the alerts that it is sent.
func webhook(t *testing.T) (url string, await func(text string) []webhookBody) {
	var log testkit.Log
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			t.Errorf("the Content-Type is %s", r.Header.Get("Content-Type"))
		}
		_, _ = log.Write(append(body, '\n'))
	}))
	t.Cleanup(server.Close)
	return server.URL, func(text string) (all []webhookBody) {
		testkit.Eventually(t, "an alert says "+text, func() bool { return strings.Contains(log.String(), text) })
		for line := range strings.Lines(log.String()) {
			var body webhookBody
			if err := json.Unmarshal([]byte(line), &body); err != nil {
				t.Fatal(err)
			}
			all = append(all, body)
		}
		return all
	}
}

func TestAlertsByWebhookAndByMail(t *testing.T) {
	url, await := webhook(t)
	mail := testkit.StartMail(t, testkit.MailOptions{})
	dir := testkit.Folder(t, map[string]string{"in/a.xml": "<a xmlns='@here'/>", "postroom.yaml": fmt.Sprintf(`console: off
receive: {in: {locations: {drop: {file: {folder: in}}}}}
alerts:
  chat: {http: {url: %q}, after: 0s, every: 0s}
  mail: {smtp: {host: %s, port: %d, encryption: none, from: room@example.com, to: ops@example.com}, after: 0s, every: 0s}`, url, mail.Host, mail.Port)})
	testkit.StartEngine(t, testkit.Command(t, dir, "run"))
	first := await("unknown-type")[0]
	if len(first.Open) != 1 || first.Open[0].Suspended != 1 || !strings.Contains(first.Open[0].Text, "@here") || strings.Contains(first.Text, "@here") {
		t.Errorf("the alert is %+v", first)
	}
	testkit.Eventually(t, "a mail", func() bool { return len(mail.Mails()) == 1 })
	if m := mail.Mails()[0]; !strings.HasSuffix(m.Headers["Subject"], ": 1 thing needs attention") || !strings.Contains(string(m.Parts[0].Content), "postroom show ") {
		t.Errorf("the mail is %+v", m)
	}

	back := mail.Away(t)
	if output, err := testkit.Command(t, dir, "terminate", "--all", "--yes").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	await("cannot send the alert mail")
	back()
	testkit.Eventually(t, "a mail tells of the end", func() bool {
		return slices.ContainsFunc(mail.Mails(), func(m testkit.Mail) bool {
			return strings.Contains(string(m.Parts[0].Content), "No longer so:\n- 1 message")
		})
	})
}

func TestOneNodeSpeaksUnlessTheStoreIsAway(t *testing.T) {
	url, await := webhook(t)
	database := testkit.StartPostgres(t)
	dir := testkit.Folder(t, map[string]string{"postroom.yaml": fmt.Sprintf(`console: off
store: %s
receive: {in: {locations: {drop: {file: {folder: in}}}}}
alerts: {chat: {http: {url: %q}, after: 0s, every: 0s}}`, database.NewDatabase(t), url)})
	for _, name := range []string{"first", "second"} {
		testkit.StartEngine(t, testkit.Command(t, dir, "run", "--node", name)).AwaitLog("engine started", 1)
	}
	testkit.WriteFile(t, dir, "in/a.xml", "<a/>")
	await("unknown-type")
	database.Stop(t)
	await("Node first cannot reach the store")
	for _, body := range await("Node second cannot reach the store") {
		if tells := strings.Contains(body.Text, "unknown-type"); tells != (body.Node == "first") {
			t.Errorf("node %s says:\n%s", body.Node, body.Text)
		}
	}
}
