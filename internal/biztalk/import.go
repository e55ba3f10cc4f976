// Package biztalk turns a BizTalk application, as its binding export and its
// project folders, into a Postroom application.
//
// Its rule is that a port either does what it did in BizTalk or does not run
// and has the reason, that no message is lost meanwhile, and that the report
// names whatever was not carried over.
package biztalk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/filter"
)

// The things that an import creates in its folder.
const (
	ConfigFile    = "postroom.yaml"
	ReportFile    = "import-report.txt"
	schemasFolder = "schemas"
	leftOutFolder = "left-out"
	portsFolder   = "folders"
	// servicesFolder is where the services that replace orchestrations put their messages.
	servicesFolder     = "services"
	environmentsFolder = "environments"
	// keysFolder is where a person puts the private keys of SFTP ports.
	keysFolder = "keys"
)

// PrivateFolders are those of an imported application that come to hold messages or secrets.
var PrivateFolders = []string{"data", portsFolder, servicesFolder, keysFolder}

// importer holds the state of one import.
type importer struct {
	*variables
	source *source
	// dir is absolute. Everything is written through out, which cannot leave it.
	dir string
	out *os.Root

	deployed *deployment
	catalog  *catalog.Catalog
	scope    *filter.Scope
	// copies maps each file that is in use to its path below dir.
	copies map[string]string
	// unlisted are the copies that other files need, but whose types would clash with deployed ones.
	unlisted []string
	// schemasComplete is set if there are schemas, and none is known to be missing.
	schemasComplete bool
	folders         *folders
	maps            map[string]*loadedMap

	receivePorts []*receivePort
	sendPorts    []*sendPort
	groups       []*group
	report       Report
}

// Import reads binding files and project folders, and writes an application in
// dir, which must be new or empty. After an error dir holds nothing new.
func Import(sources []string, dir string) (report *Report, err error) {
	im := &importer{maps: map[string]*loadedMap{}, report: Report{Dir: dir}}
	if im.source, err = readSources(sources, &im.report); err != nil {
		return nil, err
	}
	if im.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if im.out, err = openEmptyFolder(dir); err != nil {
		return nil, err
	}
	defer im.out.Close()
	if err := im.run(); err != nil {
		for _, name := range []string{ConfigFile, ReportFile, schemasFolder, leftOutFolder, portsFolder, environmentsFolder} {
			err = errors.Join(err, im.out.RemoveAll(name))
		}
		return nil, err
	}
	return &im.report, nil
}

// openEmptyFolder tolerates hidden entries such as .git, which no import overwrites.
func openEmptyFolder(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") }); i >= 0 {
		return nil, fmt.Errorf("%s already holds %s; import overwrites nothing, so give --out a new or empty folder", dir, entries[i].Name())
	}
	return os.OpenRoot(dir)
}

func (im *importer) run() error {
	im.variables = newVariables(im.source.readWorkbook())
	im.deployed = im.source.findDeployment()
	if err := im.copyArtifacts(); err != nil {
		return err
	}
	im.folders = newFolders(im.source.bindings.fileAddresses())
	im.convertPorts()
	if err := im.writeCheckedConfig(); err != nil {
		return err
	}
	for _, port := range im.receivePorts {
		for _, l := range port.locations {
			if l.folder == "" || l.Status() == Disabled {
				continue
			}
			if err := im.out.MkdirAll(l.folder, 0o777); err != nil {
				return err
			}
		}
	}
	if err := im.writeEnvironments(); err != nil {
		return err
	}
	return im.out.WriteFile(ReportFile, []byte(im.report.String()), 0o666)
}

func (im *importer) convertPorts() {
	b := im.source.bindings
	for _, e := range b.receivePorts {
		if port := im.receivePort(e); port.locations != nil {
			im.receivePorts = append(im.receivePorts, port)
		} else {
			im.report.leaveOut("receive port", port.name, "it has no locations")
		}
	}
	for _, e := range b.sendPorts {
		im.sendPorts = append(im.sendPorts, im.sendPort(e))
	}
	for _, e := range b.groups {
		im.groups = append(im.groups, im.group(e))
	}
	for _, e := range b.services {
		im.standInFor(e)
	}
	im.giveTypesToMaps()
	for _, name := range b.parties {
		im.report.leaveOut("party", name, "Postroom does not resolve parties")
	}
	for _, m := range im.maps {
		if m.err == nil {
			im.report.Maps++
		}
	}
	if unused := im.deployed.unusedDesigns(); unused != nil {
		im.report.warn("no port uses these, so they are not carried over: %s", firstFew(unused))
	}
}

// writeCheckedConfig writes the configuration and loads it as `check` would. A
// port that it faults does not run, so the rules for a valid port live in one place.
func (im *importer) writeCheckedConfig() error {
	path := filepath.Join(im.dir, ConfigFile)
	for {
		im.traceSubscriptions()
		doc := im.document()
		if err := im.out.WriteFile(ConfigFile, []byte(doc.String()), 0o666); err != nil {
			return err
		}
		app, err := config.Load(path, builtin.Parts)
		if app == nil || err == nil {
			return err
		}
		wereDisabled := im.report.with(Disabled)
		for _, problem := range app.Problems {
			if problem.IsWarning() || problem.File != path {
				continue
			}
			for _, port := range doc.owners[problem.Line] {
				if port.isUnreadable = slices.Contains(wereDisabled, port); !im.numberDocuments(port, problem.Message) {
					port.lack(badSetting, "%s", im.relative(problem.Message))
				}
			}
		}
		if im.traceSubscriptions(); im.document().String() == doc.String() {
			return fmt.Errorf("the imported configuration would not load: %w", err)
		}
	}
}
