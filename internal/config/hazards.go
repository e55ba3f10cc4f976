package config

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
)

// This file finds settings that are each in order, but together would lose
// data or send it round for ever.

// endpoint is the set of files, or the URL, that a transport reads or writes.
type endpoint struct {
	server, folder string
	// names is a pattern with * and ?.
	names string
	// local identifies a folder on this machine that exists, however it is spelled.
	local os.FileInfo
}

// newEndpoint does the costly part of meets, which is called for every pair.
func newEndpoint(server, folder, names string) endpoint {
	e := endpoint{server: server, folder: path.Clean(folder), names: names}
	if server == "" {
		e.local, _ = os.Stat(folder)
		if runtime.GOOS == "windows" { // for folders that are yet to be made
			e.folder = strings.ToLower(strings.TrimSuffix(filepath.Clean(folder), `\`))
		}
	}
	return e
}

func endpointOf(transport adapter.Config) endpoint {
	e := transport.Traits().Endpoint
	return newEndpoint(e.Server, e.Folder, e.Names)
}

// meets reports whether some file or request could belong to both.
func (e endpoint) meets(other endpoint) bool {
	sameFolder := e.folder == other.folder || e.local != nil && other.local != nil && os.SameFile(e.local, other.local)
	return sameFolder && e.names != "" && strings.EqualFold(e.server, other.server) && overlap(e.names, other.names)
}

// overlap reports whether some name matches both patterns, in any letter case.
func overlap(patternA, patternB string) bool {
	a, b := []rune(strings.ToLower(patternA)+"\x00"), []rune(strings.ToLower(patternB)+"\x00")
	reached := map[[2]int]bool{}
	var from func(i, j int) bool
	from = func(i, j int) bool {
		if i == len(a) || j == len(b) || reached[[2]int{i, j}] {
			return i == len(a) && j == len(b)
		}
		reached[[2]int{i, j}] = true
		if a[i] == '*' || b[j] == '*' {
			return from(i+1, j) || from(i, j+1)
		}
		return (a[i] == b[j] || a[i] == '?' || b[j] == '?') && from(i+1, j+1)
	}
	return from(0, 0)
}

// covers reports whether one mask takes every name that the other does.
func covers(a, b string) bool {
	literal := strings.NewReplacer("*", "\x01\x01", "?", "\x01")
	return overlap(a, literal.Replace(b)) || overlap(literal.Replace(a), b)
}

func (l *loader) enabledLocations() []*Location {
	return slices.DeleteFunc(slices.Clone(l.app.Locations), func(location *Location) bool { return location.Disabled != "" })
}

func endpointsOf(locations []*Location) (all []endpoint) {
	for _, location := range locations {
		all = append(all, endpointOf(location.Adapter()))
	}
	return all
}

// Watcher returns a location that would take the file from where it lies, or nil.
func (a *App) Watcher(file string) *Location {
	file, _ = filepath.Abs(file) // without a working folder nothing matches
	place := newEndpoint("", filepath.Dir(file), "*")
	for _, l := range a.Locations {
		if l.Disabled == "" && l.State == Started && l.Traits.Takes != nil && l.Traits.Takes(filepath.Base(file)) && endpointOf(l.Adapter()).meets(place) {
			return l
		}
	}
	return nil
}

// checkSources finds locations that compete for their input, or that would
// take, and so delete, the application's own files.
func (l *loader) checkSources() {
	own := map[string]endpoint{
		"the configuration file": newEndpoint("", l.setup.Dir, filepath.Base(l.file)),
		"the store's files":      newEndpoint("", l.app.Store, "*"),
	}
	for _, schemas := range l.app.schemas {
		own["the schemas in "+schemas] = newEndpoint("", schemas, "*.xsd")
	}
	locations := l.enabledLocations()
	sources := endpointsOf(locations)
	for i, location := range locations {
		source := sources[i]
		for what, files := range own {
			if source.meets(files) {
				l.errorf(location.key(), "it would take and delete %s; give it a folder of its own", what)
			}
		}
		for j, other := range locations[:i] {
			switch rival := sources[j]; {
			case location.Traits.Conflict != nil:
				if err := location.Traits.Conflict(other.Adapter()); err != nil {
					name, _ := location.Transports.One()
					l.errorf(location.key().child(name), "%v", err)
				}
			case source.meets(rival):
				certain := covers(source.names, rival.names) && location.State == Started && other.State == Started
				l.add(l.line(location.key()), location.key(), !certain, fmt.Sprintf(
					"location %q watches the same folder, and a file that matches both %s and %s goes to whichever sees it first; give each its own folder or mask",
					other.ID(), rival.names, source.names))
			}
		}
	}
}

// chance is how sure it is that a port takes what a location publishes.
type chance int

const (
	never chance = iota
	perhaps
	surely
)

// checkLoops finds ports whose output comes back to them. Sending to another
// location's folder is a usual way to chain steps, so only a circle counts.
func (l *loader) checkLoops() {
	feeds := map[*SendPort][]*Location{}
	locations := l.enabledLocations()
	sources := endpointsOf(locations)
	for _, port := range l.app.SendPorts {
		if port.Disabled != "" || port.Adapter() == nil {
			continue
		}
		var targets []endpoint
		for _, t := range port.transports() {
			targets = append(targets, endpointOf(t.Adapter()))
		}
		for i, source := range sources {
			if slices.ContainsFunc(targets, source.meets) {
				feeds[port] = append(feeds[port], locations[i])
			}
		}
	}
	for port := range feeds {
		for _, least := range []chance{surely, perhaps} {
			if entry := l.wayBack(port, port, least, feeds, map[*SendPort]bool{}); entry != nil {
				k := key{"send", port.Name}
				l.add(l.line(k), k, least == perhaps || port.State != Started, fmt.Sprintf(
					"what it sends is received again by location %q and can come back to it, without end; "+
						"send somewhere else, or add to its filter: and BTS.ReceivePortName != %s", entry.ID(), filter.Quote(entry.Port)))
				break
			}
		}
	}
}

// wayBack returns the location through which the output of from reaches goal, or nil.
func (l *loader) wayBack(from, goal *SendPort, least chance, feeds map[*SendPort][]*Location, seen map[*SendPort]bool) *Location {
	seen[from] = true
	for _, location := range feeds[from] {
		if l.chance(location, goal) >= least {
			return location
		}
		for next := range feeds {
			if !seen[next] && l.chance(location, next) >= least {
				if entry := l.wayBack(next, goal, least, feeds, seen); entry != nil {
					return entry
				}
			}
		}
	}
	return nil
}

func (l *loader) chance(location *Location, port *SendPort) chance {
	best := chanceOf(location, port.Subscription)
	for _, group := range l.app.Groups {
		if slices.Contains(group.Ports, port) {
			best = max(best, chanceOf(location, group.Subscription))
		}
	}
	return best
}

// chanceOf judges a filter by what the location settles about a message.
// Content that passed the other clauses once is taken to pass them again.
func chanceOf(location *Location, f *filter.Filter) chance {
	if f == nil {
		return never
	}
	aboutFailure := false
	settled := slices.Concat(location.Pipeline.constants, location.Context)
	matched, certain := f.Decide(settled, func(name message.Name) bool {
		switch _, set := settled.Lookup(name); {
		case name.Namespace() == message.ErrorReportNamespace:
			aboutFailure = true
			return !location.RouteFailed
		case name == message.InterchangeSequenceNumber.Name || name == message.LastInterchangeMessage.Name || name == message.EntryName.Name:
			return false
		case name == message.SendPortName.Name || name == message.InReplyTo.Name || name == message.FaultFrom.Name:
			return set || !location.IsForReplies()
		case name == message.ReceivePortName.Name:
			return true // a reply has none
		default:
			return set || location.Pipeline.PassThrough && (location.Traits.Sets == nil || !location.Traits.Sets(name))
		}
	})
	switch {
	case certain && !matched:
		return never
	case !certain && (aboutFailure || strings.Contains(f.String(), message.ReceivePortName.Name.Local())):
		return perhaps
	}
	return surely
}
