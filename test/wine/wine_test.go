package wine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func asNotepadSaves(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestWindows(t *testing.T) {
	booted := boot(t)
	within := func(name string, test func(w windows)) {
		t.Run(name, func(t *testing.T) {
			w := booted
			w.T = t
			test(w)
		})
	}
	within("the example", func(w windows) {
		w.says("5 documents found, 4 published", 0, "init", "my demo", "--run")
		w.says("1 passed, 0 failed", 0, "test", "-c", `my demo\postroom.yaml`)
		w.says("invalid-document", 0, "messages", "-c", `my demo\postroom.yaml`, "--state", "suspended")
		w.says(`-c "my demo\postroom.yaml"`, 0, "status", "-c", `my demo\postroom.yaml`) // as cmd.exe quotes
		if n := w.count("my demo/out/*/*.xml"); n != 5 {
			w.Errorf("%d files were written", n)
		}
	})
	within("a map, with wildcards", func(w windows) {
		for _, name := range []string{"[1] a.xml", "[1] b.XML", "1 c.xml", "[1] d.txt", "[1] folder.xml/e.xml"} {
			testkit.WriteFile(w, w.drive, "maps/in/"+name, "<a/>")
		}
		testkit.WriteFile(w, w.drive, "maps/b.xslt", `<b xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"/>`)
		w.says("", 0, "map", "--out", `C:\maps\out`, `maps\b.xslt`, `maps\in\[1]*.xml`)
		if w.count("maps/out/*") != 2 || w.count("maps/out/* [ab].*") != 2 {
			w.Error("other files were mapped than a and b")
		}
		w.says(`no file matches maps\in\*.csv`, 2, "validate", `maps\in\*.csv`)
	})
	within("a command", func(w windows) {
		testkit.WriteFile(w, w.drive, "decode/postroom.yaml", `receive: {in: {locations: {drop: {file: {folder: in}, pipeline: {pass_through: true, decode: [command: ['.\tools\answer.cmd']]}}}}}
send: {out: {filter: exists BTS.ReceivePortName, file: {folder: out, name: a.txt}}}`)
		testkit.WriteFile(w, w.drive, "decode/tools/answer.cmd", "@echo from %POSTROOM_BTS_RECEIVEPORTNAME%\r\n")
		testkit.WriteFile(w, w.drive, "decode/a.xml", "<a/>")
		w.says("1 published", 0, "run", "--until-idle", "-c", `decode\postroom.yaml`, `decode\*.xml`)
		if got, err := os.ReadFile(filepath.Join(w.drive, "decode/out/a.txt")); string(got) != "from in\r\n" {
			w.Errorf("%q was sent (%v)", got, err)
		}
	})
	within("Windows paths, a suspension and a resumption", func(w windows) {
		const config = `store: 'C:\Büro\Store #1'
receive: {in: {locations: {drop: {file: {folder: '\\nas\drop\'}, pipeline: {pass_through: true}}}}}
send: {out: {filter: BTS.ReceivePortName == "%s", file: {folder: '%s', name: '%%SourceFileName%%'}}}`
		configure := func(port, folder string) {
			testkit.WriteFile(w, w.drive, "Büro/postroom.yaml", asNotepadSaves(fmt.Sprintf(config, port, folder)))
		}
		const file = `--config=c:\BÜRO\postroom.yaml`
		testkit.WriteFile(w, w.drive, "Büro/postroom.yaml", `store: D:data`)
		w.says("neither a full path nor a relative one", 2, "check", file)
		configure("in", `\\NAS\Drop`)
		w.says("without end", 2, "check", file)
		testkit.WriteFile(w, w.drive, "../dosdevices/unc/nas/drop/注文 (1) - Copy.XML", "<a/>")
		configure("other", `.\out\eu`)
		w.says("no-subscriber", 0, "run", "--until-idle", file)
		configure("in", `.\out\eu`)
		w.says("", 0, "resume", "--source", "注文*", file)
		w.says("", 0, "run", "--until-idle", file)
		if w.count("Büro/out/eu/注文 (1) - Copy.XML") != 1 || w.count("../dosdevices/unc/nas/drop/*") != 0 {
			w.Error("the file did not pass through")
		}
	})
	within("a service", func(w windows) {
		testkit.WriteFile(w, w.drive, "my app/postroom.yaml", `receive: {in: {locations: {drop: {file: {folder: in}, pipeline: {pass_through: true}}}}}
send: {out: {filter: exists BTS.ReceivePortName, file: {folder: "${OUT}"}}}`)
		testkit.WriteFile(w, w.drive, "my app/app.env", asNotepadSaves("OUT=C:\\my app\\sent\n"))
		testkit.WriteFile(w, w.drive, "my app/unset.yaml", "store: ${FROM_THE_PROMPT}")
		w.env = append(slices.Clip(w.env), "FROM_THE_PROMPT=data")
		w.says("FROM_THE_PROMPT", 2, "service", "install", "-c", `my app\unset.yaml`)
		install := []string{"service", "install", "--name", "orders", "-c", `my app\postroom.yaml`, "--env-file", `my app\app.env`, "--", "--console", "off"}
		w.says("is running", 0, install...)
		w.says("there is already a service orders", 2, install...)
		testkit.WriteFile(w, w.drive, "my app/in/a.xml", "<a/>")
		testkit.Eventually(w, "the service sends the file", func() bool { return w.count("my app/sent/*.xml") == 1 })

		w.says("an engine is already running", 2, "run", "--until-idle", "-c", `my app\postroom.yaml`, "--env-file", `my app\app.env`)
		w.says("the service was not installed", 2, "service", "install", "--name", "rival", "-c", `my app\postroom.yaml`, "--env-file", `my app\app.env`)
		w.says("there is no service rival", 2, "service", "uninstall", "--name", "rival")
		w.run(0, "net", "stop", "orders")
		testkit.Eventually(w, "the service stops", func() bool { return strings.Contains(w.run(0, "sc", "query", "orders"), "STOPPED") })
		testkit.WriteFile(w, w.drive, "my app/in/b.xml", "<b/>")
		w.run(0, "net", "start", "orders")
		testkit.Eventually(w, "the service sends again", func() bool { return w.count("my app/sent/*.xml") == 2 })

		w.says("was not installed by Postroom", 2, "service", "uninstall", "--name", "MountMgr")
		w.says("", 0, "service", "uninstall", "--name", "orders")
		w.says("2 received, 0 queued, 2 delivered", 0, "status", "-c", `my app\postroom.yaml`, "--env-file", `my app\app.env`)
		log, _ := os.ReadFile(w.server)
		for _, event := range []string{`trace:eventlog:ReportEventW L"msg=\"engine started`, `trace:eventlog:ReportEventW L"msg=\"engine stopped`, `err:eventlog:ReportEventW L"store C:\\my app\\data: an engine is already running`} {
			if !strings.Contains(string(log), event) {
				w.Errorf("no event has %s:\n%s", event, log)
			}
		}
	})
	within("the file transport's tests", func(w windows) {
		run(w.T, forWindows, "go", "test", "-c", "-tags=wine", "-ldflags=-checklinkname=0", "-o", filepath.Join(w.drive, "file.test.exe"), "../../internal/adapter/file")
		if output := w.run(0, `C:\file.test.exe`, "-test.v", "-test.short", "-test.timeout=8m"); !strings.Contains(output, "--- PASS") {
			w.Error(output)
		}
	})
}
