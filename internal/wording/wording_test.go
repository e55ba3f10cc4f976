package wording

import (
	"strings"
	"testing"
)

func TestWording(t *testing.T) {
	sixty := strings.Repeat("𠀀", 60)
	for _, c := range []struct{ got, want string }{
		{Count(0, "batch", "batches"), "0 batches"},
		{Count(1, "batch", "batches"), "1 batch"},
		{Count(1200, "batch", "batches"), "1,200 batches"},
		{Start("订单号", 2), "订单"},
		{Start("订单号", 3), "订单号"},
		{Quote("a\nb"), `"a\nb"`},
		{Quote(sixty), `"` + sixty + `"`},
		{Quote([]byte(sixty + "x")), `"` + sixty + `"...`},
		{BaseName(`C:\in\a.xml`), "a.xml"},
		{BaseName("/in/a.xml"), "a.xml"},
		{LocalName("http://example.com/a#b#Order"), "Order"},
		{ShellWord("demo/postroom.yaml"), "demo/postroom.yaml"},
		{ShellWord("Bob's $HOME"), `'Bob'\''s $HOME'`},
		{ShellWord(""), "''"},
		{LocalName("Order"), "Order"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestNearest(t *testing.T) {
	known := []string{"Regions", "Region", "Count", "a", "订单编号", "erp", "stop_on_failure", "interval"}
	for typed, want := range map[string]string{
		"Regoin": "Region", "REGION": "Region", "Cuont": "Count", "订单号": "订单编号", "b": "", "Total": "", "": "",
		"epr": "erp", "era": "erp", "xyp": "", "stopOnFailure": "stop_on_failure", "stop": "stop_on_failure", "intervalSeconds": "interval", "amount_due": "",
	} {
		if got, found := Nearest(typed, known, func(name string) string { return name }); got != want || found != (want != "") {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	for want, names := range map[string][]string{
		`did you mean "retry"?`: {"filter", "retry"}, "the choices are file, http": {"file", "http"}, "there are none": nil,
	} {
		if got := Suggest("retrys", names); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
