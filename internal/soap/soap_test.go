package soap

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const declared = ` xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"`

func envelope(content string) string {
	return "<e:Envelope" + declared + ">" + content + "</e:Envelope>"
}

var long = strings.Repeat("<b>é</b>", 100_000)

var unwrapped = map[string]string{
	envelope("<e:Body> <a/> </e:Body>"):                                       "<a" + declared + "/>",
	envelope(`<e:Header/><e:Body><a x=">">1<![CDATA[<]]></a></e:Body>`):       `<a x=">"` + declared + ">1<![CDATA[<]]></a>",
	envelope("<e:Body><a>" + long + "</a></e:Body>"):                          "<a" + declared + ">" + long + "</a>",
	envelope("<e:Body/>"):                                                     "",
	"\ufeff<?xml version='1.0'?>" + envelope("<e:Body><!-- --><a/></e:Body>"): "<a" + declared + "/>",

	"":                                    "empty-input",
	"<a/>":                                "not-soap",
	envelope(""):                          "not-soap",
	envelope("<Body><a/></Body>"):         "not-soap",
	envelope("<e:Body><a/><b/></e:Body>"): "not-soap",
	envelope("<e:Body>&lt;a/></e:Body>"):  "not-soap",
	envelope("<e:Body>x<a/></e:Body>"):    "not-soap",
	envelope("<e:Body/><e:Body><a/></e:Body>"):    "not-soap",
	envelope("<e:Body><a></b></e:Body>"):          "malformed-xml",
	envelope("<e:Body><a/></e:Body>") + "<more/>": "malformed-xml",
	envelope("<e:Body><a>text</a></e:Body>")[:78]: "truncated-xml",
}

func TestUnwrap(t *testing.T) {
	for input, want := range unwrapped {
		for _, r := range []io.Reader{strings.NewReader(input), iotest.HalfReader(strings.NewReader(input))} {
			var out strings.Builder
			_, err := Unwrap(&out, r, "")
			got := out.String()
			if failure, failed := errors.AsType[*message.Failure](err); failed {
				got = string(failure.Code)
			}
			if got != want {
				t.Errorf("%.200s\ngives %.200q, %v", input, got, err)
			}
		}
	}
}

func TestHeaders(t *testing.T) {
	const wsa = ` xmlns="` + addressing + `"`
	for header, want := range map[string]Headers{
		`<x e:mustUnderstand="1"><y/></x>`:                 {NotUnderstood: "x"},
		`<x e:mustUnderstand="0"/><y mustUnderstand="1"/>`: {},
		`<x e:mustUnderstand="1" e:actor="urn:other"/>`:    {},
		`<To e:mustUnderstand="1"` + wsa + `/><Action` + wsa + `> a </Action><MessageID` + wsa + `>m<x/><y/></MessageID>`: {Action: "a", MessageID: "m"},
	} {
		got, err := Unwrap(io.Discard, strings.NewReader(envelope("<e:Header>"+header+"</e:Header><e:Body><a/></e:Body>")), "")
		if err != nil || got.Headers != want || got.Root != "a" {
			t.Errorf("%s gives %+v, %v", header, got, err)
		}
	}
}

func TestAFaultReadsBackInEitherVersion(t *testing.T) {
	for _, v := range []Version{V11, V12} {
		for _, code := range []FaultCode{Sender, Receiver, MustUnderstand, VersionMismatch} {
			var wrapped, element bytes.Buffer
			wrapper := Wrapper{v, Headers{MessageID: "<1>"}}
			if err := wrapper.WrapFault(&wrapped, FaultOf(code, message.Failf("why", "a <b> & ]]> \x00\xff é"))); err != nil || !strings.Contains(wrapped.String(), "<a:RelatesTo>&lt;1") {
				t.Fatal(err, &wrapped)
			}
			e, err := Unwrap(&element, &wrapped, "")
			f, version, isFault := ReadFault(element.Bytes())
			if err != nil || !e.IsFault || !isFault || version != v || f.Code != code || f.Reason != "a <b> & ]]> \uFFFD\uFFFD é" || !bytes.Contains(f.Detail, []byte(">why</code>")) {
				t.Errorf("%s %s gives %+v, %v", v, code, f, err)
			}
		}
	}
}

// FuzzUnwrap checks that what comes out of an envelope stands alone, and goes into another.
func FuzzUnwrap(f *testing.F) {
	for input := range unwrapped {
		f.Add(input[:min(len(input), 500)])
	}
	f.Add(envelope("<e:Header><Action xmlns='" + addressing + "'>a</Action></e:Header><e:Body><e:Fault><Code><V>x</V></Code><detail><a/></detail></e:Fault></e:Body>"))
	f.Fuzz(func(t *testing.T, input string) {
		ReadFault([]byte(input))
		var document, wrapped bytes.Buffer
		e, err := Unwrap(&document, strings.NewReader(input), "")
		if ReadFault(document.Bytes()); err != nil || e.Root == "" || e.Root == "Envelope" {
			return
		}
		root, err := Wrapper{e.Version, e.Headers}.Wrap(&wrapped, &document, "")
		if _, invalid := xmlscan.ReadTree(&wrapped); err != nil || invalid != nil || root != e.Root {
			t.Errorf("%q: %v, %v", root, err, invalid)
		}
	})
}
