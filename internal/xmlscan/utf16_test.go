package xmlscan

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

func TestUTF16InPiecesIsAsInOneStream(t *testing.T) {
	for _, from := range []encoding.Encoding{utf16Little, utf16Big} {
		pair := encode(from, "😀")
		high, low, tail := pair[:2], pair[2:], encode(from, "end")
		for _, middle := range []string{"", pair, pair + pair, high, low, high + high + low, low + low, encode(from, "\uFFFD\uFEFF"), "x"} {
			for before := pieceSize/2 - 3; before <= pieceSize/2; before++ {
				for _, end := range []struct {
					text string
					err  error
				}{{"", io.EOF}, {tail, io.EOF}, {tail, io.ErrUnexpectedEOF}} {
					source := func() io.Reader {
						return io.MultiReader(strings.NewReader(strings.Repeat(encode(from, "北"), before)+middle+end.text), iotest.ErrReader(end.err))
					}
					want, wantErr := io.ReadAll(transform.NewReader(source(), NewStrictDecoder(from, "UTF-16")))
					got, err := io.ReadAll(&utf16Reader{source: source(), from: from, name: "UTF-16"})
					// A last surrogate with no partner may be called either bad or cut short.
					_, wantFault := errors.AsType[*Error](wantErr)
					_, fault := errors.AsType[*Error](err)
					if string(got) != string(want) || fmt.Sprint(err) != fmt.Sprint(wantErr) && (end.text != "" || !fault || !wantFault) {
						t.Errorf("%v, %q after %d, then %q: got %d bytes, %v; want %d, %v", from, middle, before, end.text, len(got), err, len(want), wantErr)
					}
				}
			}
		}
	}
}

func TestLongUTF16KeepsItsOrder(t *testing.T) {
	var text strings.Builder
	for i := 0; text.Len() < 2*piecesAhead*pieceSize; i++ {
		fmt.Fprint(&text, i, "😀é")
	}
	got, err := tokens(iotest.HalfReader(strings.NewReader(encode(utf16LE, "<a>"+text.String()+"</a>"))), Options{}, false)
	if got != "(a:"+text.String()+")" || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}
