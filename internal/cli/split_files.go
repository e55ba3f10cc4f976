package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
)

// documentFiles writes split's documents as batch-000001.xml and so on.
type documentFiles struct {
	folder string
	made   bool
	stems  map[string]int // how many inputs have had each name
	prefix string
	digits int
}

// begin starts an input. Its numbers are padded so that the names sort.
func (d *documentFiles) begin(source string, documents int) {
	if d == nil {
		return
	}
	stem := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	if source == "-" {
		stem = "stdin"
	}
	key := strings.ToLower(stem) // as some file systems see it
	if d.stems[key]++; d.stems[key] > 1 {
		stem += "~" + strconv.Itoa(d.stems[key])
	}
	d.prefix, d.digits = filepath.Join(d.folder, stem+"-"), max(6, len(strconv.Itoa(documents)))
}

func (d *documentFiles) write(m *message.Message) (string, error) {
	if !d.made {
		if err := os.MkdirAll(d.folder, 0o777); err != nil {
			return "", err
		}
		d.made = true
	}
	path := fmt.Sprintf("%s%0*d.xml", d.prefix, d.digits, m.Sequence)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, os.ErrExist) {
		return "", fmt.Errorf("%s is already there, and split never overwrites; move it, or choose another --out", path)
	}
	if err != nil {
		return "", err
	}
	_, err = file.Write(m.Body)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}
