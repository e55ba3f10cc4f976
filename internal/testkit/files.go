package testkit

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Folder writes files, by slash-separated name, into a new temporary folder.
func Folder(t testing.TB, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		WriteFile(t, folder, name, content)
	}
	return folder
}

// WriteFile puts a file in place below folder in one step, so that a running
// engine never sees part of it. It creates the folders between.
func WriteFile(t testing.TB, folder, name, content string) {
	t.Helper()
	path, temporary := filepath.Join(folder, name), filepath.Join(folder, ".writing")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(temporary, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(temporary, path); err != nil {
		t.Fatal(err)
	}
}

// XMLLint fails the test unless libxml2 finds the document valid against the schema file.
func XMLLint(t testing.TB, schema string, document []byte) {
	t.Helper()
	if _, err := exec.LookPath("xmllint"); err != nil {
		Missing(t, "xmllint")
	}
	lint := exec.Command("xmllint", "--nonet", "--noout", "--schema", schema, "-")
	lint.Stdin = bytes.NewReader(document)
	if output, err := lint.CombinedOutput(); err != nil {
		t.Fatalf("xmllint: %v\n%s\n%s", err, output, document)
	}
}
