package ops

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Body streams a message's exact bytes.
type Body struct {
	io.Reader
	Size int64
}

// Body opens the latest body of a message, or the one that it arrived with.
func (o *Operator) Body(ctx context.Context, id string, original bool) (*Body, error) {
	e, err := o.viewed(ctx, id)
	if err != nil {
		return nil, err
	}
	stored := version(e, original)
	return &Body{stored.Open(ctx), stored.Size}, nil
}

func version(e *box.Entry, original bool) *box.Stored {
	if original && e.Uncorrected() != nil {
		return e.Uncorrected()
	}
	return &e.Stored
}

// ExcerptOptions bound an excerpt.
type ExcerptOptions struct {
	// Original asks for the body that the message arrived with.
	Original bool
	// Lines is 400 if it is not set, and Width 2,000 characters.
	Lines, Width int
}

// Excerpt is the start of a body, or the part around its fault, as UTF-8.
type Excerpt struct {
	Lines []Line `json:"lines"`
	// Whole is set where nothing is left out.
	Whole bool `json:"whole"`
	// Binary is set, and Lines is empty, where the body is not text.
	Binary  bool   `json:"binary"`
	Charset string `json:"charset"`
}

// Line is a line of a body, or part of a long one.
type Line struct {
	Number   int    `json:"number"`
	Text     string `json:"text"`
	CutStart bool   `json:"cut_start"`
	CutEnd   bool   `json:"cut_end"`
	Faulty   bool   `json:"faulty"`
	// MarkStart and MarkLength give the characters of Text that are at fault, from 0, where those are known.
	MarkStart  int `json:"mark_start,omitempty"`
	MarkLength int `json:"mark_length,omitempty"`
}

// Parts cuts the text around its mark, which may be empty at the end of the line.
func (l Line) Parts() (before, marked, after string) {
	text := []rune(l.Text)
	from := min(l.MarkStart, len(text))
	to := min(from+l.MarkLength, len(text))
	return string(text[:from]), string(text[from:to]), string(text[to:])
}

// Excerpt returns a part of a body whose size is bounded, whatever the body's.
func (o *Operator) Excerpt(ctx context.Context, id string, options ExcerptOptions) (*Excerpt, error) {
	e, err := o.viewed(ctx, id)
	if err != nil {
		return nil, err
	}
	stored := version(e, options.Original)
	var fault *message.Failure
	if stored == &e.Stored {
		fault = holdup(e, box.Query{})
	}
	return ExcerptOf(stored.Open(ctx), o.namedCharset(e, stored), fault, options)
}

// ExcerptOf is Excerpt for any bytes. The character set that was named for them, and their fault, are optional.
func ExcerptOf(body io.Reader, named string, fault *message.Failure, options ExcerptOptions) (*Excerpt, error) {
	text, charset, err := decode(body, named)
	if err != nil {
		return nil, err
	}
	if head, _ := text.Peek(sniffSize); isBinary(head) {
		return &Excerpt{Lines: []Line{}, Binary: true}, nil
	}
	view := viewport{lines: cmp.Or(options.Lines, 400), width: cmp.Or(options.Width, 2000)}
	if fault != nil {
		view.faultLine, view.faultColumn = fault.InBody()
		view.faultLength = fault.Length
	}
	excerpt, err := view.read(text)
	excerpt.Charset = charset
	return excerpt, err
}

// Text returns the whole of a body for editing, as UTF-8. If it was in another
// character set, its declaration is changed to match. Text refuses a body of
// more than limit bytes, and one that is not text.
func (o *Operator) Text(ctx context.Context, id string, limit int) (string, error) {
	e, err := o.viewed(ctx, id)
	if err != nil {
		return "", err
	}
	if e.Size > int64(limit) {
		return "", refuse(ErrConflict, "at %s the body is too large to edit here; download it, and resubmit the corrected file", humanize.IBytes(uint64(e.Size)))
	}
	decoded, charset, err := decode(e.Open(ctx), o.namedCharset(e, &e.Stored))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(decoded)
	if err != nil {
		return "", err
	}
	// Decoders put U+FFFD for bad bytes, and resubmitting that would hide the damage.
	if isBinary(text) || !utf8.Valid(text) || charset != "UTF-8" && bytes.ContainsRune(text, utf8.RuneError) {
		return "", refuse(ErrConflict, "the body is not text in %s; download it, and resubmit the corrected file", charset)
	}
	if charset == "UTF-8" {
		return string(text), nil
	}
	return DeclareUTF8(string(text)), nil
}

// DeclareUTF8 corrects the XML declaration of text that is now UTF-8, whatever
// it was when it was written. Other text gets a byte order mark, which overrules a code page.
func DeclareUTF8(text string) string {
	if !StartsLikeXML(text) {
		return "\uFEFF" + strings.TrimPrefix(text, "\uFEFF")
	}
	declared := regexp.MustCompile(`^<\?xml\s[^>]*?encoding\s*=\s*["']([^"']*)`).FindStringSubmatchIndex(text)
	if declared == nil || strings.EqualFold(text[declared[2]:declared[3]], "utf-8") {
		return text
	}
	return text[:declared[2]] + "utf-8" + text[declared[3]:]
}

// StartsLikeXML reports whether the first thing in text is a tag.
func StartsLikeXML(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, "\uFEFF \t\r\n"), "<")
}

const sniffSize = 1024

func isBinary(head []byte) bool { return bytes.IndexByte(head[:min(len(head), sniffSize)], 0) >= 0 }

// namedCharset is the character set that the sender named for these bytes, or
// else the one that their format expects. Neither holds for a document that was
// cut out, and the sender's does not hold for a correction.
func (o *Operator) namedCharset(e *box.Entry, stored *box.Stored) string {
	if e.AsFailed().Type != "" || e.Envelope != nil {
		return ""
	}
	if charset, found := e.Lookup(message.SourceCharset.Name); found && stored == version(e, true) {
		return charset.Value
	}
	if l, err := o.app().Location(e.Location); err == nil && l.Receive != nil {
		if format, ok := l.Receive.Disassembler.(stage.TextFormat); ok {
			return format.DefaultCharset()
		}
	}
	return ""
}

// decode reads a body as the scanner would, but goes on past bad bytes.
func decode(body io.Reader, transport string) (text *bufio.Reader, charset string, err error) {
	const bufferSize = 64 << 10
	raw := bufio.NewReaderSize(body, bufferSize)
	head, err := raw.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, "", err
	}
	encoding, charset, markSize := xmlscan.DetectCharset(head, transport)
	_, _ = raw.Discard(markSize) // it has been peeked at
	if encoding == nil || encoding == unicode.UTF8 {
		return raw, "UTF-8", nil
	}
	return bufio.NewReaderSize(encoding.NewDecoder().Reader(raw), bufferSize), charset, nil
}
