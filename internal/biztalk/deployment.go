package biztalk

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/winpath"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// deployment is the part of the sources that the application is made of. BizTalk
// deploys whole assemblies, so a project that the bindings lead to counts whole.
type deployment struct {
	source *source
	all    []btproj.Artifact
	// byCloseness has every project, those nearest to the bindings first, and projects those that are deployed.
	byCloseness, projects []*project
	schemas               []string
	// designs are the pipelines, maps and stylesheets that ports and orchestrations use.
	designs []string
	// absentSchemas are listed in the bindings, and in no project.
	absentSchemas []string
	// isLenient is set if a pipeline lets XML with no schema pass.
	isLenient bool
	// flows holds the orchestrations of the bindings whose source was found, by name.
	flows    map[string]*flow
	elements map[string][]globalElement
}

func (s *source) findDeployment() *deployment {
	b := s.bindings
	d := &deployment{source: s, all: artifactsOf(s.projects), elements: map[string][]globalElement{}}
	d.byCloseness = slices.SortedStableFunc(slices.Values(s.projects), func(p, q *project) int {
		// Visual Studio's upgrade leaves a copy of each project, without its files, in Backup.
		return cmp.Or(closeness(q.path, b.paths)-closeness(p.path, b.paths), len(p.missing)-len(q.missing))
	})
	for _, assembly := range b.assemblies {
		d.addBest(func(p *project) bool { return p.assembly != "" && strings.EqualFold(p.assembly, assembly) })
	}
	for _, t := range b.schemas {
		if !d.followType(t, ".xsd") {
			d.absentSchemas = appendNew(d.absentSchemas, t.Name)
		}
	}
	var statements []statement
	for _, port := range slices.Concat(b.receivePorts, b.sendPorts, b.groups) {
		d.followPort(port)
		alternatives, _ := readFilter(port) // its port reports the fault
		statements = append(statements, slices.Concat(alternatives...)...)
	}
	d.flows = d.findFlows()
	for _, service := range b.services {
		if f := d.flows[service.Attr("Name")]; f != nil {
			statements = append(statements, d.followFlow(f)...)
		}
	}
	// These come last, as a project that is deployed anyway may have what they name.
	for _, s := range statements {
		d.followStatement(s)
	}
	d.addUnnamed()
	return d
}

func (d *deployment) artifacts() []btproj.Artifact { return artifactsOf(d.projects) }

func (d *deployment) add(p *project) {
	if slices.Contains(d.projects, p) {
		return
	}
	d.projects = append(d.projects, p)
	for _, path := range p.schemas() {
		d.schemas = appendNew(d.schemas, path)
	}
	if p.err != nil {
		d.source.report.leaveOut("project", p.path, p.err.Error())
	}
	for _, listed := range p.missing {
		d.source.report.leaveOut("file", listed, filepath.Base(p.path)+" lists it, but it is not in the folders given")
	}
	for _, other := range d.source.projects {
		if slices.Contains(p.references, other.path) {
			d.add(other)
		}
	}
}

// addBest adds the nearest project that fits, unless one that fits is deployed already.
func (d *deployment) addBest(fits func(*project) bool) {
	if slices.ContainsFunc(d.projects, fits) {
		return
	}
	if i := slices.IndexFunc(d.byCloseness, fits); i >= 0 {
		d.add(d.byCloseness[i])
	}
}

func (d *deployment) addProjectOf(file string) {
	d.addBest(func(p *project) bool {
		return slices.ContainsFunc(p.artifacts, func(a btproj.Artifact) bool { return a.Path == file })
	})
}

// choose returns the one of several files that was deployed, or why there is not exactly one.
func (d *deployment) choose(files []string) (file, problem string) {
	own := d.artifacts()
	if deployed := slices.DeleteFunc(slices.Clone(files), func(path string) bool {
		return !slices.ContainsFunc(own, func(a btproj.Artifact) bool { return a.Path == path })
	}); len(deployed) > 0 {
		files = deployed
	}
	switch files = d.source.nearest(files); {
	case len(files) == 0:
		return "", "is in none of the projects given; import again with its project's folder"
	case slices.ContainsFunc(files[1:], func(other string) bool { return !haveSameBytes(files[0], other) }):
		return "", "is in several projects; import again with only the one that is deployed"
	}
	return files[0], ""
}

// resolve returns the file of a .NET type.
func (d *deployment) resolve(t btproj.Type, extension string) (file, problem string) {
	return d.choose(t.Files(d.all, extension))
}

// resolveMap takes a map's .NET type, or the path that a stylesheet had on the server.
func (d *deployment) resolveMap(written string) (file, problem string) {
	if !hasExtension(written, ".xsl", ".xslt") {
		return d.resolve(btproj.ParseType(written), ".btm")
	}
	return d.choose(slices.DeleteFunc(slices.Concat(d.source.byExtension[".xsl"], d.source.byExtension[".xslt"]), func(path string) bool {
		return !strings.EqualFold(filepath.Base(path), wording.BaseName(written))
	}))
}

func (d *deployment) followType(t btproj.Type, extension string) (found bool) {
	file, _ := d.resolve(t, extension)
	if file != "" {
		d.addProjectOf(file)
	}
	return file != ""
}

func (d *deployment) followPort(port *xmlscan.Element) {
	for _, e := range port.Descendants() {
		switch name := e.Name.Local(); {
		case name == "Transform":
			file, _ := d.resolve(mapType(e), ".btm")
			d.followDesign(file)
		case strings.HasSuffix(name, "Pipeline"):
			file, _ := d.resolve(pipelineType(e), ".btp")
			d.followDesign(file)
		case strings.HasSuffix(name, "PipelineData"):
			root, _ := embedded(e) // its port reports the fault
			d.followSettings(root)
		}
	}
}

func (d *deployment) followDesign(file string) {
	if file == "" || slices.Contains(d.designs, file) {
		return
	}
	d.designs = append(d.designs, file)
	d.addProjectOf(file)
	root, _ := readTree(file) // a port that uses it reports the fault
	if hasExtension(file, ".btp") {
		d.followSettings(root)
	}
	for _, tree := range []string{"SrcTree", "TrgTree"} {
		d.addProjectOf(d.schemaOfMap(file, root.Child(tree)))
	}
}

// schemaOfMap returns the file that one side of a map names, by its path or its .NET type, or "".
func (d *deployment) schemaOfMap(file string, tree *xmlscan.Element) string {
	location := tree.Child("Reference").Attr("Location")
	byType, _ := d.resolve(btproj.ParseType(location), ".xsd")
	return cmp.Or(d.source.spelled(winpath.Join(filepath.Dir(file), location)), byType)
}

// followSettings follows each setting of a pipeline's components that names schemas or maps.
func (d *deployment) followSettings(root *xmlscan.Element) {
	for _, properties := range find(root, "Stages", "Stage", "Components", "Component", "Properties") {
		for _, e := range properties.Descendants() {
			if name := cmp.Or(e.Parent.Attr("Name"), e.Name.Local()); name == "AllowUnrecognizedMessage" && inUse(e) {
				d.isLenient = true
			}
			for _, written := range splitList(e.Text) {
				if !d.followType(btproj.ParseType(written), ".xsd") {
					file, _ := d.resolveMap(written)
					d.followDesign(file)
				}
			}
		}
	}
}

func splitList(list string) (items []string) {
	for item := range strings.SplitSeq(list, "|") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (d *deployment) followFlow(f *flow) (statements []statement) {
	d.addProjectOf(f.path)
	for _, name := range f.maps { // for whatever takes the orchestration's place
		file, _ := d.resolveMap(name)
		d.followDesign(file)
	}
	for _, step := range slices.Concat(f.receives, f.sends) {
		d.followType(d.schemaType(step.messageType), ".xsd")
		statements = append(statements, slices.Concat(step.filter...)...)
	}
	return statements
}

// schemaType reads a type as an orchestration names it, with a dot before the root of a schema that has several.
func (d *deployment) schemaType(written string) btproj.Type {
	whole := btproj.ParseType(written)
	if dot := strings.LastIndexByte(written, '.'); dot > 0 && whole.Files(d.all, ".xsd") == nil {
		return btproj.Type{Name: written[:dot], Root: written[dot+1:]}
	}
	return whole
}

func (d *deployment) followStatement(s statement) {
	switch {
	case strings.HasSuffix(s.property, ".MessageType"):
		d.addBest(func(p *project) bool {
			return slices.ContainsFunc(p.schemas(), func(path string) bool {
				return slices.ContainsFunc(d.elementsOf(path), func(e globalElement) bool { return asSQLServer.Compare(e.name.String(), s.value) == 0 })
			})
		})
	case !s.isSystem():
		d.addBest(func(p *project) bool {
			return slices.ContainsFunc(p.artifacts, func(a btproj.Artifact) bool {
				local, inNamespace := strings.CutPrefix(s.property, a.Namespace+".")
				return inNamespace && !strings.Contains(local, ".") && d.elementsCalled(a.Path, local) != nil
			})
		})
	}
}

// isWanted reports whether a location may need a project's schemas, although nothing names them.
func (d *deployment) isWanted(p *project) bool {
	s, folder := d.source, d.source.folderOf(p.path)
	// A further folder with no bindings was given for its schemas.
	isShared := len(s.folders) > 1 && !slices.ContainsFunc(s.exportsInside, func(path string) bool { return isBelow(folder, path) })
	// An export from a server lists its schemas, and other bindings get the projects around them.
	isAround := s.bindings.schemas == nil && closeness(p.path, s.bindings.paths) >= closeness(p.path, s.otherExports)
	// A lenient pipeline would pass on, unopened, an envelope that it did not know.
	return isShared || isAround || d.isLenient && slices.ContainsFunc(p.schemas(), func(path string) bool {
		return slices.ContainsFunc(d.elementsOf(path), func(e globalElement) bool { return e.isEnvelope })
	})
}

// addUnnamed adds the wanted projects, less the schemas that would make a type
// ambiguous, and the schemas of any folder that has no project.
func (d *deployment) addUnnamed() {
	s := d.source
	for _, p := range d.byCloseness {
		isDeployed := func(other *project) bool { return other == p || p.assembly != "" && other.assembly == p.assembly }
		if slices.ContainsFunc(d.projects, isDeployed) || !d.isWanted(p) {
			continue
		}
		alone := *p
		alone.references = nil // they are judged for themselves
		alone.artifacts = slices.DeleteFunc(slices.Clone(p.artifacts), func(a btproj.Artifact) bool { return d.wouldClash(a.Path) })
		if alone.schemas() != nil || p.schemas() == nil {
			d.add(&alone)
		}
	}
	for _, path := range s.byExtension[".xsd"] {
		if folder := s.folderOf(path); !slices.ContainsFunc(s.projects, func(p *project) bool { return isBelow(folder, p.path) && p.err == nil }) {
			d.schemas = append(d.schemas, path)
		}
	}
}

// wouldClash reports whether a deployed schema has one of the roots of a file that is not deployed.
func (d *deployment) wouldClash(path string) bool {
	roots := map[xmlscan.Name]bool{}
	for _, e := range d.elementsOf(path) {
		roots[e.name] = true
	}
	return slices.ContainsFunc(d.schemas, func(other string) bool {
		return other != path && slices.ContainsFunc(d.elementsOf(other), func(e globalElement) bool { return roots[e.name] })
	})
}
