package console

import (
	"cmp"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/postroom-io/postroom/internal/spool"
)

const (
	// maxForm bounds a form, or a JSON request, that carries no message.
	maxForm = 1 << 20
	// maxPasted bounds a text box. A browser doubles each line end when it sends one.
	maxPasted = 4 << 20
	// maxUpload bounds a message. The commands take larger ones.
	maxUpload = 256 << 20
)

// limitBody refuses an overlong request: at once if it declares its length.
func limitBody(v *visit, limit int64) error {
	if v.ContentLength > limit {
		return unreadable(&http.MaxBytesError{Limit: limit})
	}
	v.Body = http.MaxBytesReader(v.w, v.Body, limit)
	return nil
}

// unreadable blames the request for an error in reading it.
func unreadable(err error) error {
	if long, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refusef(http.StatusRequestEntityTooLarge,
			"this is over the limit of %s; the commands `postroom split` and `postroom resume --body` take files of any size", humanize.IBytes(uint64(long.Limit)))
	}
	return refusef(http.StatusBadRequest, "the request cannot be read: %v", err)
}

func readForm(v *visit) (url.Values, error) {
	if err := limitBody(v, maxForm); err != nil {
		return nil, err
	}
	if err := v.ParseForm(); err != nil {
		return nil, unreadable(err)
	}
	return v.PostForm, nil
}

// query is strict where URL.Query drops what it cannot read.
func (v *visit) query() (url.Values, error) {
	values, err := url.ParseQuery(v.URL.RawQuery)
	if err != nil {
		return nil, unreadable(err)
	}
	return values, nil
}

// count reads a number from the address, or 0 if it is not there.
func (v *visit) count(name string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(v.URL.Query().Get(name), "0"))
	if err != nil || n < 0 {
		return 0, refusef(http.StatusBadRequest, "%s must be a whole number, 0 or more", name)
	}
	return n, nil
}

// flag reads true or false from the address, or false if it is not there.
func (v *visit) flag(name string) (bool, error) {
	query := v.URL.Query()
	set, err := strconv.ParseBool(query.Get(name))
	if err != nil && query.Has(name) {
		return false, refusef(http.StatusBadRequest, "%s must be true or false", name)
	}
	return set, nil
}

// upload is a message that was sent to the console, with the rest of its form.
type upload struct {
	fields url.Values
	// fileName is empty if no file was chosen.
	fileName string
	*spool.Buffer
}

// withUpload reads a multipart form, whose part "file" is a message, and passes it to use.
func withUpload(v *visit, use func(*upload) error) error {
	if err := limitBody(v, maxUpload); err != nil {
		return err
	}
	u := &upload{Buffer: spool.New("")}
	defer u.Close()
	err := v.readParts(func(file *multipart.Part) error {
		u.fileName = file.FileName()
		_, err := io.Copy(u, blamingReader{file})
		return err
	})
	if err != nil {
		return err
	}
	u.fields = v.fields
	return use(u)
}

// typed returns the fields of a form that has failed, if they include a text, so
// that it is not lost. A file is not read, so the forms put theirs last.
func (v *visit) typed() url.Values {
	if v.fields == nil && v.Header.Get("Expect") == "" { // a browser does not wait to be asked for the body
		v.Body = http.MaxBytesReader(v.w, v.Body, maxPasted)
		_ = v.readParts(func(*multipart.Part) error { return io.EOF }) // what could be read is kept
	}
	if v.fields.Get("text") == "" {
		return nil
	}
	return v.fields
}

// readParts reads a multipart form into v.fields, but for the part "file".
func (v *visit) readParts(takeFile func(*multipart.Part) error) error {
	v.fields = url.Values{}
	parts, err := v.MultipartReader()
	if err != nil {
		return unreadable(err)
	}
	room := int64(maxPasted)
	for range 32 { // more than any of our forms has
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return unreadable(err)
		}
		if part.FormName() == "file" {
			if err := takeFile(part); err != nil {
				return err
			}
			continue
		}
		value, err := io.ReadAll(io.LimitReader(part, room+1))
		if err != nil {
			return unreadable(err)
		}
		if room -= int64(len(value)); room < 0 {
			return refusef(http.StatusRequestEntityTooLarge, "the text is over the limit of %s; upload it as a file", humanize.IBytes(maxPasted))
		}
		v.fields.Add(part.FormName(), string(value))
	}
	return refusef(http.StatusBadRequest, "the form has too many fields")
}

// blamingReader tells the sender's faults from those of our disk.
type blamingReader struct{ io.Reader }

func (r blamingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreadable(err)
	}
	return n, err
}
