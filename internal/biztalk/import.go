// Package biztalk turns a BizTalk application, as its binding export and its
// project folders, into a Postroom application.
//
// Its rule is that a port either does what it did in BizTalk or is disabled
// with the reason, and that the report names whatever was not carried over.
package biztalk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/adapter/file"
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
)

// importer holds the state of one import.
type importer struct {
	source *source
	// dir is absolute. Everything is written through out, which cannot leave it.
	dir string
	out *os.Root

	catalog *catalog.Catalog
	scope   *filter.Scope
	// copies maps each schema that is in use to its path below dir.
	copies map[string]string
	// schemasComplete is set if there are schemas, and none is known to be missing.
	schemasComplete bool
	folders         *folders
	variables       map[string]bool
	pipelinesRead   map[string]bool

	receivePorts []*receivePort
	sendPorts    []*sendPort
	groups       []*group
	report       Report
}

// Import reads binding files and project folders, and writes an application in
// dir, which must be new or empty. After an error dir holds nothing new.
func Import(sources []string, dir string) (report *Report, err error) {
	im := &importer{variables: map[string]bool{}, pipelinesRead: map[string]bool{}, report: Report{Dir: dir}}
	if im.source, err = readSources(sources); err != nil {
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
		for _, name := range []string{ConfigFile, ReportFile, schemasFolder, leftOutFolder, portsFolder} {
			err = errors.Join(err, im.out.RemoveAll(name))
		}
		return nil, err
	}
	return &im.report, nil
}

// openEmptyFolder tolerates hidden entries such as .git, which no import writes.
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
	im.report.LeftOut = im.source.leftOut
	if err := im.copySchemas(); err != nil {
		return err
	}
	im.folders = newFolders(im.source.bindings.fileAddresses())
	im.convertPorts()
	if err := im.writeCheckedConfig(); err != nil {
		return err
	}
	for _, port := range im.receivePorts {
		for _, l := range port.locations {
			drop, isFolder := l.settings.Adapter().(*file.ReceiveConfig)
			if !isFolder || l.Status() == Disabled {
				continue
			}
			if err := im.out.MkdirAll(drop.Folder, 0o777); err != nil {
				return err
			}
		}
	}
	return im.out.WriteFile(ReportFile, []byte(im.report.String()), 0o666)
}

func (im *importer) convertPorts() {
	b := im.source.bindings
	for _, e := range b.receivePorts {
		im.receivePorts = append(im.receivePorts, im.receivePort(e))
	}
	for _, e := range b.sendPorts {
		im.sendPorts = append(im.sendPorts, im.sendPort(e))
	}
	for _, e := range b.groups {
		im.groups = append(im.groups, im.group(e))
	}
	for _, name := range b.orchestrations {
		im.report.leaveOut("orchestration", name, "Postroom runs none; one that subscribed straight from the MessageBox gets nothing now")
	}
	for _, name := range b.maps {
		im.report.leaveOut("map", name, "Postroom does not transform messages")
	}
	for _, name := range b.parties {
		im.report.leaveOut("party", name, "Postroom does not resolve parties")
	}
	var unused []string
	for _, path := range im.source.designs {
		if !im.pipelinesRead[path] {
			unused = append(unused, filepath.Base(path))
		}
	}
	if unused != nil {
		im.report.Warnings = append(im.report.Warnings, "maps, and pipelines that no port uses, are not carried over: "+strings.Join(unused, ", "))
	}
}

// writeCheckedConfig writes the configuration and loads it as `check` would.
// A port that it faults is disabled, so the rules for a valid port live in one place.
func (im *importer) writeCheckedConfig() error {
	path := filepath.Join(im.dir, ConfigFile)
	for {
		im.traceSubscriptions()
		doc := im.document()
		if doc.err != nil {
			return doc.err
		}
		if err := im.out.WriteFile(ConfigFile, []byte(doc.String()), 0o666); err != nil {
			return err
		}
		app, err := config.Load(path, builtin.Parts)
		if app == nil || err == nil {
			return err
		}
		var faulted []*Port
		for _, problem := range app.Problems {
			port := doc.owners[problem.Line]
			if !problem.IsWarning() && problem.File == path && port != nil && (port.Status() != Disabled || slices.Contains(faulted, port)) {
				port.lack(badSetting, "%s", im.relative(problem.Message))
				faulted = append(faulted, port)
			}
		}
		if faulted == nil {
			return fmt.Errorf("the imported configuration would not load: %w", err)
		}
	}
}
