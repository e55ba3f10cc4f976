package adapter_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestSecrets(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("POSTROOM_TEST_SECRET", "hunter2")
	at.Write(t, dir, "unix", "hunter2\n")
	at.Write(t, dir, "notepad", "\ufeffhunter2\r\n")
	at.Write(t, dir, "powershell", "\xff\xfeh\x00u\x00n\x00t\x00e\x00r\x002\x00\r\x00\n\x00")
	at.Write(t, dir, "blank", "\n")
	for source, c := range map[string]struct{ readable, warns bool }{
		"${POSTROOM_TEST_SECRET}": {true, false},
		"file:unix":               {true, false},
		"file: notepad":           {true, false},
		"file:powershell":         {true, false},
		"hunter2":                 {true, true},
		"${POSTROOM_TEST_UNSET}":  {false, true},
		"file:blank":              {false, true},
		"file:missing":            {false, true},
	} {
		secret := adapter.NewSecret(source)
		var problems adapter.Problems
		secret.Prepare("password", at.Setup(dir), &problems)
		if value, err := secret.Reveal(); (err == nil) != c.readable || c.readable && value != "hunter2" || (len(problems) > 0) != c.warns {
			t.Errorf("%s gives %q, %v, %v", source, value, err, problems)
		}
		holder := struct{ Shown, hidden adapter.Secret }{secret, secret}
		encoded, _ := json.Marshal(holder)
		if shown := fmt.Sprintf("%v %+v %#v %s %v", holder, holder, holder, encoded, problems); strings.Contains(shown, "hunter2") {
			t.Errorf("%s is printed: %s", source, shown)
		}
	}
}

func TestMacros(t *testing.T) {
	m := at.Message("", at.Region.With("eu"))
	instant := time.Date(2031, 3, 9, 14, 5, 7, 620e6, time.UTC)
	for _, c := range []struct {
		text, want string
		zone       float64
	}{
		{"%MessageID%.xml", m.ID.Braced() + ".xml", 8},
		{"%messageid%", m.ID.Braced(), 8},
		{"%DateTime%", "2031-03-09T140507", 8},
		{"%datetime_bts2000%", "203103091405076", 8},
		{"%datetime.tz%", "2031-03-09T220507+800", 8},
		{"%time%_%TIME.TZ%", "140507_103507-330", -3.5},
		{"%time.tz%", "000507+1000", 10},
		{"%Region%%Region% 5%% or 6% off", "EUEU 5% or 6% off", 0},
	} {
		template, err := adapter.ParseTemplate(c.text, at.Setup(""))
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := template.Expand(&m, instant.In(time.FixedZone("", int(c.zone*3600))), strings.ToUpper); got != c.want {
			t.Errorf("%s gives %s, want %s", c.text, got, c.want)
		}
	}
	if _, err := adapter.ParseTemplate("%MesageID%", at.Setup("")); err == nil {
		t.Error("a misspelled macro was accepted")
	}
}
