package biztalk

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// chooseExports returns the binding files to import: those that were named, or
// else those in the folders. If two define one port, a person has to choose.
func (s *source) chooseExports() ([]*exportFile, error) {
	named, inside := readExports(s.namedExports), readExports(s.exportsInside)
	own := slices.DeleteFunc(slices.Clone(inside), (*exportFile).isWizardStub)
	chosen := named
	switch stubs := len(inside) - len(own); {
	case named != nil:
	case len(own) == 0:
		chosen = inside
	default:
		if chosen = own; stubs > 0 {
			s.report.warn("passed over %s that a WCF wizard wrote; name one to import it", wording.Count(stubs, "binding file", "binding files"))
		}
	}
	if applications := groupByApplication(chosen); len(applications) < len(chosen) {
		return nil, s.askToChoose(applications)
	}
	if named == nil && len(chosen) > 1 {
		var paths []string
		for _, f := range chosen {
			paths = append(paths, s.shown(f.path))
		}
		s.report.warn("these binding files share no port, and have become one application; name one to import it alone: %s", firstFew(paths))
	}
	for _, f := range chosen {
		if f.isConditional {
			s.report.warn("%s has directives for XmlPreprocess, and is read as it stands; compare it with an export from the server", filepath.Base(f.path))
		}
	}
	for _, f := range own {
		if !slices.ContainsFunc(chosen, f.sharesPortWith) {
			s.otherExports = append(s.otherExports, f.path)
		}
	}
	return chosen, nil
}

// readExports reads one of each set of files that have the same bytes.
func readExports(paths []string) (files []*exportFile) {
	for _, path := range paths {
		if !slices.ContainsFunc(files, func(earlier *exportFile) bool { return haveSameBytes(earlier.path, path) }) {
			files = append(files, readExport(path))
		}
	}
	return files
}

func haveSameBytes(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA != nil || errB != nil || infoA.Size() != infoB.Size() {
		return false
	}
	contentA, errA := os.ReadFile(a)
	contentB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && slices.Equal(contentA, contentB)
}

// isWizardStub knows the samples that Visual Studio leaves beside the schemas
// of a service. Their ports have generated names, and nothing is bound to them.
func (f *exportFile) isWizardStub() bool {
	isOwn := func(port *xmlscan.Element) bool {
		name := port.Attr("Name")
		return !strings.HasPrefix(name, "WcfSendPort_") && !strings.HasPrefix(name, "WcfReceivePort_") || inUse(port.Child("Filter"))
	}
	return f.ports() != nil && f.services() == nil && !slices.ContainsFunc(f.ports(), isOwn)
}

// groupByApplication puts together the files that share a port, as those for several environments do.
func groupByApplication(files []*exportFile) (applications [][]*exportFile) {
	for _, f := range files {
		if i := slices.IndexFunc(applications, func(a []*exportFile) bool { return slices.ContainsFunc(a, f.sharesPortWith) }); i >= 0 {
			applications[i] = append(applications[i], f)
		} else {
			applications = append(applications, []*exportFile{f})
		}
	}
	return applications
}

// defaultApplication is where BizTalk puts whatever is given no application.
const defaultApplication = "BizTalk Application 1"

func (f *exportFile) applicationName() string {
	for _, port := range f.ports() {
		if name := text(port, "ApplicationName"); name != "" && name != defaultApplication {
			return tidyName(name)
		}
	}
	return strings.TrimSuffix(filepath.Base(f.path), filepath.Ext(f.path))
}

// portCount counts as the report does.
func (f *exportFile) portCount() int {
	return len(f.sendPorts()) + len(f.groups()) + len(find(f.root, "ReceivePortCollection", "ReceivePort", "ReceiveLocations", "ReceiveLocation"))
}

func (s *source) askToChoose(applications [][]*exportFile) error {
	command := []string{"postroom import"}
	asGiven := map[string]string{}
	for _, given := range s.given {
		path, _ := filepath.Abs(given) // add has done the same
		if asGiven[path] = given; slices.Contains(s.folders, path) {
			command = append(command, wording.ShellWord(given))
		}
	}
	var t reportText
	t.line("found %s, and binding files that define the same ports; choose one:", wording.Count(len(applications), "application", "applications"))
	for _, files := range applications {
		name := files[0].applicationName()
		out := filepath.Join(s.report.Dir, safeName(name))
		if len(applications) == 1 {
			out = s.report.Dir
		}
		t.heading(1, oneLine(name))
		for _, f := range files {
			if f.err != nil {
				t.line("  %v", f.err)
				continue
			}
			path := cmp.Or(asGiven[f.path], filepath.Join(asGiven[s.folderOf(f.path)], s.shown(f.path)))
			t.line("  %9s  %s %s --out %s", wording.Count(f.portCount(), "port", "ports"), strings.Join(command, " "), wording.ShellWord(path), wording.ShellWord(out))
		}
	}
	return errors.New(strings.TrimSuffix(t.String(), "\n"))
}
