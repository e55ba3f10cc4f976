package biztalk

import (
	"encoding/json"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/testkit"
)

// These build the parts of a binding export. Where an element is repeated in
// extra it comes first, and so wins.

func export(parts ...string) string {
	return "<BindingInfo>" + strings.Join(parts, "") + "</BindingInfo>"
}

func escaped(element, document string) string {
	return fmt.Sprintf("<%s>\n%s</%[1]s>", element, html.EscapeString(`<?xml version="1.0" encoding="utf-16"?>`+document))
}

func transport(element, adapter, address, properties, extra string) string {
	return fmt.Sprintf(`<%s><Address>%s</Address><TransportType Name="%s"/>%s%s</%[1]s>`,
		element, html.EscapeString(address), html.EscapeString(adapter), escaped("TransportTypeData", "<CustomProps>"+properties+"</CustomProps>"), extra)
}

func primary(adapter, address, properties string) string {
	return transport("PrimaryTransport", adapter, address, properties, "")
}

// filterOf takes a group as statements such as "BTS.MessageType 0 urn:a#B", joined by commas.
func filterOf(groups ...string) string {
	var out strings.Builder
	for _, group := range groups {
		out.WriteString("<Group>")
		for statement := range strings.SplitSeq(group, ", ") {
			parts := append(strings.SplitN(statement, " ", 3), "")
			fmt.Fprintf(&out, `<Statement Property=%q Operator=%q Value="%s"/>`, parts[0], parts[1], html.EscapeString(parts[2]))
		}
		out.WriteString("</Group>")
	}
	return escaped("Filter", "<Filter>"+out.String()+"<Group/></Filter>")
}

func send(name, extra string) string {
	return fmt.Sprintf(`<SendPortCollection><SendPort Name="%s" IsStatic="true" IsTwoWay="false">%s
		<TransmitPipeline Name="Microsoft.BizTalk.DefaultPipelines.PassThruTransmit"/>%s%s</SendPort></SendPortCollection>`,
		html.EscapeString(name), extra, primary("FILE", `D:\Ferry\Out\%MessageID%.xml`, ""), filterOf("BTS.ReceivePortName 0 Quay"))
}

func receive(portExtra, locationExtra string) string {
	return `<ReceivePortCollection><ReceivePort Name="Quay" IsTwoWay="false">` + portExtra +
		`<ReceiveLocations><ReceiveLocation Name="Drop">` + locationExtra + at("FILE", `D:\Ferry\In\*.xml`, "") +
		`<ReceivePipeline Name="XMLReceive"/></ReceiveLocation></ReceiveLocations></ReceivePort></ReceivePortCollection>`
}

func at(adapter, address, properties string) string {
	return fmt.Sprintf(`<Address>%s</Address><ReceiveLocationTransportType Name=%q/>%s`,
		html.EscapeString(address), adapter, escaped("ReceiveLocationTransportTypeData", "<CustomProps>"+properties+"</CustomProps>"))
}

func overrides(element, component, properties string) string {
	return escaped(element, `<Root><Stages><Stage><Components><Component Name="`+component+`"><Properties>`+
		properties+`</Properties></Component></Components></Stage></Stages></Root>`)
}

func groupOf(name, extra string) string {
	return `<DistributionListCollection><DistributionList Name="` + name + `">` + extra +
		`<SendPorts><SendPortRef Name="Ship"/></SendPorts></DistributionList></DistributionListCollection>`
}

func orchestrationUsing(reference, name string) string {
	return `<ModuleRefCollection><ModuleRef><Services><Service Name="Ferry.Book"><Ports><Port Name="P"><` + reference + ` Name="` + name +
		`"/></Port></Ports></Service></Services></ModuleRef></ModuleRefCollection>`
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// imported is the result of an import, whose configuration has been loaded.
type imported struct {
	*Report
	app  *config.App
	yaml string
}

func importFrom(t *testing.T, sources ...string) imported {
	t.Helper()
	report, err := Import(sources, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(report.Dir, ConfigFile)
	app, err := config.Load(path, builtin.Parts)
	if err != nil {
		t.Fatal(err)
	}
	yaml, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return imported{report, app, string(yaml)}
}

// importFerry imports bindings together with the projects in testdata.
func importFerry(t *testing.T, parts ...string) imported {
	t.Helper()
	return importFrom(t, "testdata/ferry", write(t, filepath.Join(t.TempDir(), "bindings.xml"), export(parts...)))
}

// importDock has the maps, pipelines and orchestration in testdata too.
func importDock(t *testing.T, parts ...string) imported {
	t.Helper()
	return importFrom(t, "testdata", write(t, filepath.Join(t.TempDir(), "bindings.xml"), export(parts...)))
}

func mapsOf(list, name string) string {
	return fmt.Sprintf(`<%s><Transform FullName="%s"/></%[1]s>`, list, name)
}

func twoWay(port string) string {
	return strings.Replace(port, `IsTwoWay="false"`, `IsTwoWay="true"`, 1)
}

// postroom runs a command in the application's folder.
func (im imported) postroom(t *testing.T, args ...string) string {
	t.Helper()
	output, err := testkit.Command(t, im.Dir, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%s", args, err, output, im.yaml)
	}
	return string(output)
}

// sent lists what the files in one of the application's folders hold, sorted.
func (im imported) sent(t *testing.T, folder string) (contents []string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(im.Dir, portsFolder, folder, "*"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		contents = append(contents, strings.TrimSpace(string(content)))
	}
	slices.Sort(contents)
	return contents
}

func (im imported) queued(t *testing.T, port string) int {
	t.Helper()
	var status struct {
		SendPorts map[string]struct{ Queued int } `json:"send_ports"`
	}
	if err := json.Unmarshal([]byte(im.postroom(t, "status", "--json")), &status); err != nil {
		t.Fatal(err)
	}
	return status.SendPorts[port].Queued
}

func (im imported) port(t *testing.T, name string) *Port {
	t.Helper()
	for _, p := range im.Ports {
		if p.Name == name {
			return p
		}
	}
	t.Fatalf("no port %s in\n%v", name, im.Report)
	return nil
}

// has checks for settings in postroom.yaml, whatever their indentation.
func (im imported) has(t *testing.T, settings ...string) {
	t.Helper()
	for _, want := range settings {
		if !strings.Contains(strings.Join(strings.Fields(im.yaml), " ")+" ", want+" ") {
			t.Errorf("no %s in\n%s", want, im.yaml)
		}
	}
}
