package xmlscan

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/postroom-io/postroom/internal/testkit"
)

func samples() (all []string) {
	for _, c := range wellFormed {
		all = append(all, c.input)
	}
	for _, c := range illFormed {
		all = append(all, c.input)
	}
	return all
}

// mutants returns small changes to the samples, the same ones every time.
func mutants(count int) (all []string) {
	pieces := []string{"<", ">", "/", "&", ";", "'", `"`, "=", " ", "\r", "\n", ":", "]]>", "--", "?>", "<!--c-->", "<![CDATA[", "<b/>", "<b>", "</b>",
		"&#x41;", "&amp;", " x='1'", " p:x='1'", " xmlns:p='u'", " xmlns=''", "é", "北", "\xC3", "\x02", "1", strings.Repeat(" ", 50), strings.Repeat("n", 70)}
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		text := wellFormed[random.IntN(len(wellFormed))].input
		for range 1 + random.IntN(2) {
			at := random.IntN(len(text) + 1)
			cut := min(at+random.IntN(4)/2, len(text))
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[cut:]
		}
		all = append(all, text)
	}
	return all
}

func FuzzScanner(f *testing.F) {
	for _, input := range samples() {
		f.Add([]byte(input))
	}
	f.Fuzz(checkInput)
}

func TestMutants(t *testing.T) {
	for _, input := range mutants(20_000) {
		checkInput(t, []byte(input))
	}
}

func TestRestartAgreesWithNew(t *testing.T) {
	s := New(nil, Options{})
	defer s.Close()
	for _, input := range append(samples(), mutants(5_000)...) {
		want, wantErr := tokens(strings.NewReader(input), Options{}, true)
		s.Restart([]byte(input))
		if got, err := tokensOf(s, true); got != want || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%q:\nnew:       %s, %v\nrestarted: %s, %v", input, want, wantErr, got, err)
		}
	}
}

// checkInput requires the same result however the input is read, and the same
// tokens as encoding/xml gives.
func checkInput(t *testing.T, input []byte) {
	want, wantErr := tokens(bytes.NewReader(input), Options{}, true)
	got, gotErr := tokens(iotest.OneByteReader(bytes.NewReader(input)), Options{readSize: blockSize}, true)
	skipErr := skipAll(iotest.DataErrReader(bytes.NewReader(input)), Options{readSize: 2 * blockSize})
	// Only a run of zeros to the end of the window is taken for an unfinished file.
	sameError := func(err error) bool {
		return fmt.Sprint(err) == fmt.Sprint(wantErr) || err != nil && strings.Contains(fmt.Sprint(wantErr), "a zero byte")
	}
	if got != want || !sameError(gotErr) || !sameError(skipErr) {
		t.Fatalf("%q:\nwhole:    %s, %v\nbytewise: %s, %v\nskipped:  %v", input, want, wantErr, got, gotErr, skipErr)
	}
	checkSkipTo(t, input)
	if wantErr != nil || beyondEncodingXML.Match(input) {
		return
	}
	got, _ = tokens(bytes.NewReader(input), Options{}, false)
	want, err := encodingXMLTokens(input)
	if err != nil && strings.Contains(err.Error(), "invalid XML name") {
		return // it has the fourth edition's shorter list of name characters
	}
	// It does not normalise white space in attributes.
	flatten := strings.NewReplacer("\n", " ", "\t", " ").Replace
	if err != nil || flatten(got) != flatten(want) {
		t.Fatalf("%q:\nwe give      %q\nencoding/xml %q, %v", input, got, want, err)
	}
}

var beyondEncodingXML = regexp.MustCompile(`\x00|encoding|version\s*=\s*.1\.(0\d|[1-9])|DOCTYPE|["']xmlns["']`)

func encodingXMLTokens(input []byte) (string, error) {
	decoder := xml.NewDecoder(bytes.NewReader(input))
	var out strings.Builder
	for depth := 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return out.String(), nil
		}
		switch token := token.(type) {
		case nil:
			return "", err
		case xml.StartElement:
			depth++
			fmt.Fprintf(&out, "(%s", NewName(token.Name.Space, token.Name.Local))
			for _, a := range token.Attr {
				if a.Name.Space != "xmlns" && a.Name != (xml.Name{Local: "xmlns"}) {
					fmt.Fprintf(&out, " %s=%s", NewName(a.Name.Space, a.Name.Local), a.Value)
				}
			}
			out.WriteString(":")
		case xml.EndElement:
			depth--
			out.WriteString(")")
		case xml.CharData:
			if depth > 0 {
				out.Write(token)
			}
		}
	}
}

// encoding/xml accepts much that is malformed, so libxml2 judges the verdicts.
func TestVerdictsAgreeWithLibxml2(t *testing.T) {
	if _, err := exec.LookPath("xmllint"); err != nil {
		testkit.Missing(t, "xmllint")
	}
	// Character sets and the DOCTYPE follow our own rules, and libxml2 lets "1." pass as a version.
	inputs := slices.DeleteFunc(mutants(6000), regexp.MustCompile(`\x00|enco|DOC|'1\.'`).MatchString)
	folder := t.TempDir()
	command := exec.Command("xmllint", "--noout", "--nonet")
	command.Dir = folder
	for i, input := range inputs {
		name := fmt.Sprint(i, ".xml")
		if err := os.WriteFile(filepath.Join(folder, name), []byte(input), 0o600); err != nil {
			t.Fatal(err)
		}
		command.Args = append(command.Args, name)
	}
	report, _ := command.CombinedOutput() // it fails, as most inputs are bad
	refused := map[string]bool{}
	for _, found := range regexp.MustCompile(`(?m)^(\d+\.xml):\d+: \w+ error : (.*)`).FindAllStringSubmatch(string(report), -1) {
		// Namespaces in XML does not require that a namespace be checked as a URI.
		refused[found[1]] = refused[found[1]] || !strings.HasPrefix(found[2], "xmlns") || strings.Contains(found[2], "Empty")
	}
	accepted := 0
	for i, input := range inputs {
		err := skipAll(strings.NewReader(input), Options{})
		if (err != nil) != refused[fmt.Sprint(i, ".xml")] {
			t.Errorf("%q: we say %v, and libxml2 differs", input, err)
		}
		if err == nil {
			accepted++
		}
	}
	if accepted < len(inputs)/20 {
		t.Errorf("only %d of %d inputs were well formed, which tests too little", accepted, len(inputs))
	}
}

func TestClassifiersAgree(t *testing.T) {
	edges := []byte("\x00\t\n\r\x1F \"&'<>]a\x7F\x80\x8F\x90\x9F\xA0\xBD\xBE\xBF\xC0\xC1\xC2\xDF\xE0\xE1\xED\xEF\xF0\xF1\xF4\xF5\xFF")
	random := rand.New(rand.NewPCG(3, 4))
	buf := make([]byte, 4*blockSize)
	var fast, portable bitmaps
	for _, m := range slices.Concat(new(fast.all())[:], new(portable.all())[:]) {
		*m = make(bitmap, len(buf)/8)
	}
	for range 400_000 {
		copy(buf, strings.Repeat("x", len(buf)))
		at := blockSize + random.IntN(2*blockSize-4)
		for i := range 1 + random.IntN(4) {
			buf[at+i] = edges[random.IntN(len(edges))]
		}
		var fastFound, portableFound findings
		for from := blockSize; from < len(buf); from += blockSize {
			fastFound |= classify(buf, from, from+blockSize, &fast)
			portableFound |= classifyPortable(buf, from, from+blockSize, &portable)
		}
		_, fault := firstBadChar(buf, blockSize, true)
		// A needless suspicion costs only time, and only U+FFC0 to U+FFFD may raise one.
		right := func(found findings) bool {
			suspect := found&foundSuspect != 0
			return suspect == (fault != nil) || suspect && bytes.Contains(buf, []byte("\xEF\xBF"))
		}
		same := slices.EqualFunc(new(fast.all())[:], new(portable.all())[:], func(a, b *bitmap) bool { return bytes.Equal(*a, *b) })
		if !same || !right(fastFound) || !right(portableFound) || fastFound&foundCR != portableFound&foundCR {
			t.Fatalf("%q at %d: findings %b and %b, fault %v, same bitmaps %v", buf[at:at+4], at, fastFound, portableFound, fault, same)
		}
	}
}
