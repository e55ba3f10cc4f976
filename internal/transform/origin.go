package transform

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/transform/btm"
)

// Sheet is the text of a stylesheet. File is the .btm for one that was compiled from that.
type Sheet struct {
	File string
	Text []byte
}

// readSheets leaves out the files that document() read, which it tells by their names.
func readSheets(main Sheet, read []string) (sheets []Sheet, err error) {
	sheets = []Sheet{main}
	for _, file := range distinct(read) {
		if file != main.File && strings.HasPrefix(strings.ToLower(filepath.Ext(file)), ".xsl") {
			sheets = append(sheets, Sheet{File: file})
		}
	}
	for i, sheet := range sheets {
		if sheet.Text != nil {
			continue
		}
		if sheets[i].Text, err = os.ReadFile(sheet.File); err != nil {
			return nil, err
		}
	}
	return sheets, nil
}

// failure words a failed run. Locate reads those words.
func (m *Map) failure(e *Error) *message.Failure {
	if filepath.Clean(e.File) != filepath.Clean(m.File) {
		return message.Failf(message.MapFailed, "the map %s failed in %v", m.Name, e)
	}
	return message.Failf(message.MapFailed, "the map %s failed at %s: %s", m.Name, cmp.Or(e.Place, fmt.Sprint("line ", e.Line)), e.Message)
}

// Place is where in a map a run failed. What is not known is zero.
type Place struct {
	// Functoid is an ID, and Page counts from 1. Line is one of that functoid's script, or else of Sheets[Sheet].
	Functoid          string
	Page, Sheet, Line int
}

// Locate reports whether a failure blames this map, and where. It goes by the text, which is all that the store keeps.
func (m *Map) Locate(f *message.Failure) (at Place, blamed bool) {
	rest, blamed := strings.CutPrefix(strings.TrimPrefix(f.Message, "in the output of "), "the map "+m.Name)
	if !blamed || !strings.HasPrefix(rest, " ") && !strings.HasPrefix(rest, ",") {
		return at, false
	}
	for i, sheet := range m.Sheets {
		if line, found := strings.CutPrefix(rest, " failed in "+sheet.File+":"); found {
			at = readPlace("line "+line, nil)
			at.Sheet = i
			return at, true
		}
	}
	if place, found := strings.CutPrefix(rest, " failed at "); found {
		at = readPlace(place, m.Design)
	}
	return at, true
}

// Locate returns the place in its Design that a refusal names.
func (e *Error) Locate() Place { return readPlace(e.Place+": ", e.Design) }

var placePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:line (\d+)(?: of )?)?(?:functoid (\S+) \(|the link from .*? on page (".*?"): )?`)
})

func readPlace(text string, design *btm.Design) (at Place) {
	parts := placePattern().FindStringSubmatch(text) // every part is optional
	at.Line, _ = strconv.Atoi(parts[1])              // 0 if there is none
	if at.Functoid = parts[2]; design != nil {
		at.Page = 1 + slices.IndexFunc(design.Pages, func(p btm.Page) bool { return strconv.Quote(p.Name) == parts[3] })
	}
	return at
}
