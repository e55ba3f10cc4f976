package apptest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// form says what counts when two bodies are compared.
type form struct {
	exact bool
	// ignored holds paths, with no positions or namespaces, whose values do not count.
	ignored map[string]bool
}

func newForm(s settings) (form, error) {
	f := form{exact: s.Exact, ignored: map[string]bool{}}
	for _, path := range s.Ignore {
		if !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "[:*") || strings.Contains(path, "//") || s.Exact {
			return f, fmt.Errorf("ignore: %q cannot be left out; write plain names from the root, as in /Order/Created or /Order/@id, and do not set exact", path)
		}
		f.ignored[path] = true
	}
	return f, nil
}

// fact is one thing that a body says, and where.
type fact struct{ where, what string }

// facts are equal for two bodies that say the same.
func (f form) facts(body []byte) []fact {
	if !f.exact {
		for _, read := range []func([]byte) ([]fact, bool){f.xmlFacts, f.jsonFacts} {
			if facts, ok := read(body); ok {
				return facts
			}
		}
	}
	var lines []fact
	for line := range bytes.Lines(body) {
		lines = append(lines, fact{fmt.Sprint("line ", len(lines)+1), strconv.Quote(string(line))})
	}
	return lines
}

func (f form) key(body []byte) string {
	digest := sha256.New()
	for _, fact := range f.facts(body) {
		fmt.Fprintf(digest, "%q%q", fact.where, fact.what)
	}
	return string(digest.Sum(nil))
}

var xsiType = xmlscan.NewName("http://www.w3.org/2001/XMLSchema-instance", "type")

// xmlFacts leaves out what two XML writers may do differently: the character
// set, prefixes, the order of attributes, indentation, comments and instructions.
func (f form) xmlFacts(body []byte) (facts []fact, isXML bool) {
	s := xmlscan.New(bytes.NewReader(body), xmlscan.Options{})
	defer s.Close()
	note := func(path, what string) {
		if !f.ignored[path] {
			facts = append(facts, fact{path, what})
		}
	}
	path, previous := "", xmlscan.Done
	for kind := s.Next(); kind != xmlscan.Done; previous, kind = kind, s.Next() {
		if isLeaf := previous == xmlscan.Start && kind == xmlscan.End; isLeaf || !s.TextIsSpace() {
			note(path, strconv.Quote(string(s.Text())))
		}
		if kind == xmlscan.End {
			facts, path = append(facts, fact{path, "its end"}), path[:strings.LastIndexByte(path, '/')]
			continue
		}
		facts = append(facts, fact{cmp.Or(path, "/"), "the element " + s.Name().String()})
		path += "/" + s.Name().Local()
		attributes := slices.Clone(s.Attrs())
		slices.SortFunc(attributes, func(a, b xmlscan.Attr) int { return strings.Compare(a.Name.String(), b.Name.String()) })
		for i, a := range attributes {
			value := string(s.Value(&attributes[i]))
			if a.Name == xsiType {
				prefix, local := "", value
				if before, after, qualified := strings.Cut(value, ":"); qualified {
					prefix, local = before, after
				}
				space, _ := s.LookupPrefix([]byte(prefix))
				value = message.Qualify(space, local)
			}
			note(path+"/@"+a.Name.Local(), a.Name.String()+"="+strconv.Quote(value))
		}
	}
	return facts, s.Err() == nil
}

// jsonFacts leaves out white space, and how characters are escaped.
func (f form) jsonFacts(body []byte) (facts []fact, isJSON bool) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if !bytes.HasPrefix(body, []byte("{")) && !bytes.HasPrefix(body, []byte("[")) {
		return nil, false
	}
	position := regexp.MustCompile(`/\d+\b`)
	for decoder := jsontext.NewDecoder(bytes.NewReader(body)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return facts, errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF)
		}
		what := token.String()
		if token.Kind() == '"' {
			what = strconv.Quote(what)
		}
		if path := string(decoder.StackPointer()); !f.ignored[position.ReplaceAllString(path, "")] {
			facts = append(facts, fact{cmp.Or(path, "/"), what})
		}
	}
}

// nearestTo returns the index of the candidate that shares most facts with want.
func nearestTo(want []fact, candidates [][]fact) (nearest int) {
	wanted, most := map[fact]bool{}, -1
	for _, f := range want {
		wanted[f] = true
	}
	for i, candidate := range candidates {
		shared := 0
		for _, f := range candidate {
			if wanted[f] {
				shared++
			}
		}
		if shared > most {
			nearest, most = i, shared
		}
	}
	return nearest
}

func firstDifference(want, got []fact) string {
	i := 0
	for i < min(len(want), len(got)) && want[i] == got[i] {
		i++
	}
	at := func(facts []fact) fact {
		if i < len(facts) {
			return facts[i]
		}
		return fact{what: "the end"}
	}
	w, g := at(want), at(got)
	// Of long texts, the part that differs is shown.
	same := 0
	for same < min(len(w.what), len(g.what)) && w.what[same] == g.what[same] {
		same++
	}
	if same > 60 {
		w.what, g.what = "..."+w.what[same-20:], "..."+g.what[same-20:]
	}
	return strings.ToValidUTF8(fmt.Sprintf("at %s, expected %.120s, and got %.120s", cmp.Or(w.where, g.where), w.what, g.what), "")
}
