//go:build linux

package durability

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "modernc.org/sqlite"
)

// finish lets the engines empty their queues, stops them, and holds the ledger
// against all that they did.
func (s *site) finish() {
	s.Helper()
	s.drain()
	for _, n := range s.living() {
		n.stop()
	}
	ev := s.gather()
	s.report(s.check(ev))
	if !strings.HasPrefix(s.Store, "postgres://") {
		s.checkIntegrity()
	}
	s.summarize(ev)
}

func (s *site) report(found findings) {
	s.Helper()
	for harm, cases := range found {
		s.Errorf("%s (%d):\n%s", harm, len(cases), strings.Join(cases[:min(len(cases), 8)], "\n"))
	}
}

// gather collects the evidence from the destinations and from the store.
func (s *site) gather() evidence {
	s.mu.Lock()
	ev := evidence{arrivals: maps.Clone(s.posted)}
	s.mu.Unlock()
	for _, p := range ports {
		if p.http {
			continue
		}
		for _, name := range s.outputs(p) {
			arrivals := s.readOutput(p, name)
			if first, seen := s.files[p.name][name]; seen && !slices.Equal(first, arrivals) {
				s.Errorf("%s/%s changed after it appeared", p.name, name)
			}
			ev.arrivals[p.name] = append(ev.arrivals[p.name], arrivals...)
		}
	}
	ev.records = s.listStore()
	for name, records := range ev.records {
		for i, r := range records {
			if r.suspended && !s.spoiled(name) {
				records[i].digest = sha256.Sum256(s.command("show", r.id, "--body"))
			}
		}
	}
	return ev
}

func (s *site) spoiled(key string) bool {
	return slices.ContainsFunc(s.interchanges, func(ic *interchange) bool {
		return slices.ContainsFunc(ic.entries, func(e *entry) bool { return e.damaged && e.key == key })
	})
}

// glance reads the new output files, as a collector might at any moment. They
// must be the same at the end. The journal is left out, since it grows.
func (s *site) glance() {
	for _, p := range ports {
		if p.http || p.name == "journal" {
			continue
		}
		if s.files[p.name] == nil {
			s.files[p.name] = map[string][]arrival{}
		}
		for _, name := range s.outputs(p) {
			if s.files[p.name][name] == nil {
				s.files[p.name][name] = s.readOutput(p, name)
			}
		}
	}
}

// outputs lists a port's files, less the hidden ones that it works with.
func (s *site) outputs(p port) (names []string) {
	files, err := os.ReadDir(filepath.Join(s.Out, p.name))
	if !errors.Is(err, fs.ErrNotExist) {
		s.must(err)
	}
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), ".") {
			names = append(names, file.Name())
		}
	}
	return names
}

func (s *site) readOutput(p port, name string) []arrival {
	body, err := os.ReadFile(filepath.Join(s.Out, p.name, name))
	s.must(err)
	if p.name == "named" || p.name == "journal" {
		name = "" // it holds no ID
	}
	return p.read(strings.ToLower(strings.Trim(strings.TrimSuffix(name, ".xml"), "{}")), body)
}

// listStore reads the store as an operator does.
func (s *site) listStore(query ...string) map[string][]record {
	records := map[string][]record{}
	for line := range bytes.Lines(s.command(append([]string{"messages", "--json"}, query...)...)) {
		var m struct {
			ID, Scope, State, Source string
			Promoted                 map[string]string
		}
		s.must(json.Unmarshal(line, &m))
		name := m.Promoted["urn:properties#Key"]
		if m.Scope == "interchange" {
			name = strings.TrimSuffix(filepath.Base(m.Source), ".xml")
		}
		records[name] = append(records[name], record{id: m.ID, suspended: m.State == "suspended"})
	}
	return records
}

func (s *site) checkIntegrity() {
	db, err := sql.Open("sqlite", filepath.Join(s.Store, "postroom.db"))
	s.must(err)
	defer db.Close()
	var verdict string
	if s.must(db.QueryRow("PRAGMA integrity_check").Scan(&verdict)); verdict != "ok" {
		s.Errorf("SQLite finds the store damaged: %s", verdict)
	}
}

// summarize logs how much the test has shown.
func (s *site) summarize(ev evidence) {
	s.Helper()
	var acknowledged, refused, documents, deliveries, repeats, suspended int
	for _, ic := range s.interchanges {
		if ic.acknowledged != 0 {
			acknowledged++
			documents += len(ic.entries)
		} else if ic.refused {
			refused++
		}
	}
	for _, arrivals := range ev.arrivals {
		deliveries, repeats = deliveries+len(arrivals), repeats+repeatsIn(arrivals)
	}
	for _, records := range ev.records {
		if records[0].suspended {
			suspended++
		}
	}
	s.Logf("interchanges: %d acknowledged (%d documents), %d refused, %d unanswered",
		acknowledged, documents, refused, len(s.interchanges)-acknowledged-refused)
	s.Logf("%d deliveries and %d repeats; %d suspended", deliveries-repeats, repeats, suspended)
}

func repeatsIn(arrivals []arrival) int {
	distinct := map[string]bool{}
	for _, a := range arrivals {
		distinct[a.key] = true
	}
	return len(arrivals) - len(distinct)
}
