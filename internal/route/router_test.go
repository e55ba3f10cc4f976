package route_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/testkit"
)

const routes = `schemas: [schemas]
send:
  eu:      {filter: Region == "EU", file: {folder: a}}
  member:  {file: {folder: b}}
  idle:    {filter: Region == "EU", state: unenlisted, file: {folder: c}}
  off:     {filter: Region == "EU", disabled: needs a map}
  nowhere: {filter: not exists Region, file: {folder: d}}
  errors:  {filter: exists ErrorReport.ErrorType, file: {folder: e}}
groups:
  all: {filter: exists Region, members: [eu, member, idle, off]}
`

func region(value string) message.Context {
	return message.Context{{Name: message.NewName("urn:p", "Region"), Type: datatype.String, Value: value, Promoted: true}}
}

func TestRouting(t *testing.T) {
	app := load(t, routes)
	for name, c := range map[string]struct {
		states     map[string]config.State
		properties message.Context
		want       string
	}{
		"own filter and group, once": {nil, region("EU"), "eu member"},
		"group alone":                {nil, region("US"), "eu member"},
		"stopped port":               {map[string]config.State{"eu": config.Stopped}, region("EU"), "eu member"},
		"enlisted by an operator":    {map[string]config.State{"idle": config.Started, "off": config.Started}, region("US"), "eu member idle"},
		"stopped group":              {map[string]config.State{"all": config.Stopped}, region("EU"), "eu all"},
		"unenlisted group":           {map[string]config.State{"all": config.Unenlisted}, region("US"), ""},
		"no enlisted member":         {map[string]config.State{"all": config.Stopped, "eu": config.Unenlisted, "member": config.Unenlisted}, region("US"), ""},
		"no properties":              {nil, nil, "nowhere"},
		"an error message":           {nil, message.Context{message.ErrorType.With("FailedMessage")}, "errors"},
	} {
		t.Run(name, func(t *testing.T) {
			router := route.NewRouter(app, c.states)
			queues := router.Route(nil, c.properties)
			if got := strings.Join(queues, " "); got != c.want {
				t.Errorf("routed to %q, want %q", got, c.want)
			}
			for _, v := range router.Explain(c.properties) {
				if !v.Group && v.Takes != slices.Contains(queues, v.Name) {
					t.Errorf("the explanation disagrees: %+v", v)
				}
			}
		})
	}
}

func TestReasons(t *testing.T) {
	verdicts := route.NewRouter(load(t, routes), map[string]config.State{"all": config.Unenlisted}).Explain(region("US"))
	for i, want := range map[int]string{
		0: `Region == "EU" fails: Region is "US"`,
		1: "it has no filter",
		3: "it is disabled: needs a map",
		6: "its filter matches, but it is unenlisted",
	} {
		if verdicts[i].Reason != want {
			t.Errorf("%s: the reason is %q, want %q", verdicts[i].Name, verdicts[i].Reason, want)
		}
	}
}

func TestRoutingDoesNotAllocate(t *testing.T) {
	router, queues := route.NewRouter(load(t, routes), nil), make([]string, 0, 8)
	m := &message.Message{Interchange: &message.Interchange{}, Context: region("EU")}
	if n := testing.AllocsPerRun(100, func() { router.Route(queues, m) }); n != 0 {
		t.Errorf("%v allocations for each message", n)
	}
}

const properties = `<xs:element name="Region" type="xs:string"/><xs:element name="Total" type="xs:decimal"/>`

func load(t *testing.T, text string) *config.App {
	t.Helper()
	schema := strings.Replace(testkit.Schema(`targetNamespace="urn:p"`, properties), `is_envelope="yes"`, `schema_type="property"`, 1)
	app, err := config.Load(filepath.Join(testkit.Folder(t, map[string]string{"schemas/p.xsd": schema, "postroom.yaml": text}), "postroom.yaml"), builtin.Parts)
	if err != nil {
		t.Fatal(err)
	}
	return app
}
