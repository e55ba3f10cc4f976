package ops_test

import (
	"archive/zip"
	"bytes"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

// leaves lists the states in an interchange's tree.
func (s site) leaves(id string) string {
	var states []string
	var walk func([]*ops.Branch)
	walk = func(branches []*ops.Branch) {
		for _, b := range branches {
			if walk(b.Children); b.Message != nil {
				states = append(states, strconv.Itoa(b.Message.Sequence), b.Message.State)
			}
		}
	}
	walk(one[ops.Interchange](s, "interchange", id).Tree)
	return strings.Join(states, " ")
}

func TestARecordIsNotCorrectedWithItsWholeFile(t *testing.T) {
	s := newSite(t)
	s.write("schemas/row.xsd", testkit.FlatSchema("", testkit.FlatRecord("Row", testkit.FlatLines+" promote=Total:/Row/L/Total",
		testkit.FlatRecord("L", "child_delimiter=,", testkit.FlatFields("Id Total", "type=xs:int")))))
	s.configure("recoverable: true", "recoverable: true, flat: Row")
	s.receive("alone", "a.csv", "1,2000\ntwo,3000\n")
	id := s.suspended()
	s.write("mended.csv", "1,2000\n2,3000\n")
	output, _ := s.exits(1, "resume", id, "--body", "mended.csv", "--force")
	s.says(output, "this holds 2 documents", "give document 2 alone")
	s.drain()
	s.equal("sent", len(s.sent("large")), 1)
	s.correct(id, "2,3000\n")
	s.equal("sent", len(s.sent("large")), 2)

	s.receive("alone", "b.csv", "3,20004,3000\n") // alone in its file, so nothing can be repeated
	s.correct(s.suspended(), "3,2000\n4,3000\n")
	s.equal("sent", len(s.sent("large")), 4)
}

func TestAnArchiveListsAFileThatBecameAnInterchange(t *testing.T) {
	s := newSite(t)
	s.configure("recoverable: true", "recoverable: true, decode: [zip]")
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for i, text := range []string{batch(badOrder), "<Batch></Typo>"} {
		file, err := files.Create(strconv.Itoa(i) + ".xml")
		s.check(err)
		_, err = file.Write([]byte(text))
		s.check(err)
	}
	s.check(files.Close())
	s.receive("alone", "a.zip", archive.String())
	ids := strings.Fields(s.run("messages", "--ids", "--oldest-first"))
	s.correct(ids[0], euOrder)
	s.correct(ids[1], batch(euOrder, euOrder))
	s.equal("the tree", s.leaves(ids[0]), "1 delivered 2 republished")
}

func TestAnErrorMessageThatIsHeldUpStaysListedAfterTheRepair(t *testing.T) {
	s := newSite(t)
	s.routeFailures()
	s.write("out/errors", "a file, where the port needs a folder")
	s.receive("alone", "a.xml", batch(badOrder))
	id := s.suspended()
	s.write("mended.xml", euOrder)
	s.run("resume", id, "--body", "mended.xml", "--port", "orders")
	s.drain()
	s.equal("the tree", s.leaves(id), "1 delivered 1 suspended")
	s.equal("corrected, at the error port and at eu",
		[]bool{one[ops.Message](s, "show", id).Corrected, one[ops.Message](s, "show", id, "--port", "eu").Corrected}, []bool{false, true})
	s.run("terminate", id)
	s.equal("the tree", s.leaves(id), "1 delivered")
}

func TestASendPortsErrorMessageSaysWhatItIs(t *testing.T) {
	s := newSite(t)
	s.sendByHTTP(http.StatusUnprocessableEntity, http.StatusOK)
	s.routeFailures()
	s.configure("  eu:\n", "  eu:\n    route_failed: true\n")
	s.receive("alone", "a.xml", batch(euOrder))
	s.says(s.run("messages", "--port", "errors"), "ErrorReport.ErrorType=FailedMessage ErrorReport.SendPortName=eu")
}

func TestCorrectingADuplicateSaysThatItWillBePublished(t *testing.T) {
	s := newSite(t)
	s.configure("recoverable: true", "recoverable: true, unique: {}")
	s.receive("alone", "a.xml", batch(euOrder))
	s.receive("alone", "b.xml", batch(euOrder))
	s.write("mended.xml", batch(euOrder))
	s.says(s.run("resume", s.suspended(), "--body", "mended.xml", "--dry-run"), "published even if the same has been published before")
}

func TestListingInterchangesReadsAResumedOneAFewTimesAtMost(t *testing.T) {
	const documents = 1000
	s := newSite(t)
	s.receive("alone", "a.xml", batch(slices.Repeat([]string{usOrder}, documents)...))
	s.configure("Total > 1000", "Total > 10")
	s.run("port", "stop", "large")
	s.run("resume", "--all")
	s.drain()
	store, err := box.OpenExisting(t.Context(), filepath.Join(s.dir, "data"))
	s.check(err)
	defer store.Close()
	read := 0
	page, err := store.Search(t.Context(), box.Query{Match: func(*message.Message) bool { read++; return true }}, box.Paging{OnePerInterchange: true})
	s.check(err)
	if len(page.Entries) != 1 || read > 5*documents {
		t.Errorf("%d interchanges were listed, for which %d messages were read", len(page.Entries), read)
	}
}
