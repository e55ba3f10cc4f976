package xmldoc

import (
	"bytes"
	"errors"
	"io"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Scan checks that a source is well formed. The error is a *message.Failure if it is not.
func Scan(source stage.Source, limits xmlscan.Limits) error {
	_, err := scan(source, limits)
	return err
}

// scan also returns the root's name as it is written, if it gets that far.
func scan(source stage.Source, limits xmlscan.Limits) (root string, err error) {
	s := xmlscan.New(source.Open(), xmlscan.Options{Charset: source.Charset, Limits: limits})
	defer s.Close()
	for s.Next() == xmlscan.Start {
		root = s.QualifiedName()
		s.Skip()
	}
	return root, ScanError(s.Err())
}

// Completeness judges a stored source as XML. One that is malformed is complete
// all the same if it ends with its root's end tag, and has none of the gaps
// that a writer leaves when it fills a file out of order.
func Completeness(source stage.Source, limits xmlscan.Limits) (stage.Completeness, error) {
	root, err := scan(source, limits)
	fault, malformed := errors.AsType[*message.Failure](err)
	switch {
	case err == nil:
		return stage.Complete, nil
	case !malformed:
		return stage.Unknown, err
	case fault.Code == message.Truncated:
		return stage.EndsEarly, nil
	case root == "":
		return stage.Unknown, nil
	}
	var tail []byte
	for reader, block := source.Open(), make([]byte, 64<<10); ; {
		n, err := reader.Read(block)
		if bytes.IndexByte(block[:n], 0) >= 0 {
			return stage.Unknown, nil
		}
		tail = append(tail[max(len(tail)-len(root)-1024, 0):], block[:n]...)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return stage.Unknown, err
		}
	}
	if bytes.HasSuffix(datatype.Trim(tail), []byte("</"+root+">")) {
		return stage.Complete, nil
	}
	return stage.Unknown, nil
}
