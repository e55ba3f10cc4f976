package biztalk

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/filter"
)

// copyArtifacts copies the schemas and maps byte for byte, in their own layout so that
// references between them hold, and sets aside the schemas that would fail `check`.
func (im *importer) copyArtifacts() error {
	supporting := im.deployed.supportingFiles()
	if err := im.copyFiles(slices.Concat(im.deployed.schemas, supporting)); err != nil {
		return err
	}
	for _, path := range supporting {
		if im.deployed.wouldClash(path) {
			im.unlisted = append(im.unlisted, im.copies[path])
		}
	}
	copied := len(im.copies)
	if err := im.loadSoundSchemas(); err != nil {
		return err
	}
	im.scope = filter.NewScope(im.catalog.Properties(), nil)
	im.report.Schemas = len(im.listedSchemas())
	im.warnOfSchemas()
	if absent := im.deployed.absentSchemas; absent != nil {
		im.report.warn("the bindings list schemas that are in none of the projects given: %s", firstFew(absent))
	}
	im.schemasComplete = im.report.Schemas > 0 && len(im.copies) == copied && im.deployed.absentSchemas == nil
	return nil
}

func (im *importer) copyFiles(paths []string) error {
	im.copies = map[string]string{}
	if err := im.out.Mkdir(schemasFolder, 0o777); err != nil {
		return err
	}
	var folders [][]string
	for _, path := range paths {
		folders = append(folders, folderNames(path))
	}
	shared := sharedDepth(folders)
	for i, path := range paths {
		// A colon can only be that of a drive, where sources lie on several.
		folder := filepath.Join(schemasFolder, strings.ReplaceAll(filepath.Join(folders[i][shared:]...), ":", ""))
		im.copies[path] = filepath.Join(folder, filepath.Base(path))
		content, err := os.ReadFile(path)
		if err == nil {
			err = im.out.MkdirAll(folder, 0o777)
		}
		if err == nil {
			err = im.out.WriteFile(im.copies[path], content, 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func folderNames(file string) []string {
	return strings.Split(filepath.Dir(file), string(filepath.Separator))
}

func (im *importer) listedSchemas() (list []string) {
	for _, copied := range slices.Sorted(maps.Values(im.copies)) {
		if hasExtension(copied, ".xsd") && !slices.Contains(im.unlisted, copied) {
			list = append(list, "./"+filepath.ToSlash(copied))
		}
	}
	return list
}

// schemaList is the value of the key schemas.
func (im *importer) schemaList() []string {
	if im.unlisted == nil {
		return []string{"./" + schemasFolder}
	}
	return im.listedSchemas()
}

func (im *importer) schemaPaths() (paths []string) {
	for _, listed := range im.schemaList() {
		paths = append(paths, filepath.Join(im.dir, listed))
	}
	return paths
}

// sharedDepth counts the leading names that all paths have in common.
func sharedDepth(paths [][]string) (depth int) {
	for len(paths) > 0 && !slices.ContainsFunc(paths, func(p []string) bool { return depth == len(p) || p[depth] != paths[0][depth] }) {
		depth++
	}
	return depth
}

// loadSoundSchemas goes round again after setting a schema aside, since others may depend on it.
func (im *importer) loadSoundSchemas() (err error) {
	for before := -1; before != len(im.copies); {
		before = len(im.copies)
		if im.catalog, err = catalog.Load(im.schemaPaths()); err != nil {
			return err
		}
		for _, problem := range im.catalog.Audit() {
			if problem.Severity != catalog.Error {
				continue
			}
			if err := im.setAside(problem); err != nil {
				return err
			}
		}
	}
	return nil
}

func (im *importer) setAside(problem catalog.Problem) error {
	for original, copied := range im.copies {
		if filepath.Join(im.dir, copied) != problem.File {
			continue
		}
		aside := leftOutFolder + strings.TrimPrefix(copied, schemasFolder)
		im.report.leaveOut("schema", filepath.ToSlash(aside), fmt.Sprintf("line %d: %s", problem.Line, im.relative(problem.Message)))
		delete(im.copies, original)
		if err := im.out.MkdirAll(filepath.Dir(aside), 0o777); err != nil {
			return err
		}
		return im.out.Rename(copied, aside)
	}
	return nil
}

// relative shortens the paths in a message to what they are below the new folder.
func (im *importer) relative(text string) string {
	return strings.ReplaceAll(text, im.dir+string(filepath.Separator), "")
}

func (im *importer) warnOfSchemas() {
	problems := im.catalog.Problems()
	for _, problem := range problems[:min(len(problems), mostListed)] {
		im.report.warn("%s", im.relative(problem.String()))
	}
	if more := len(problems) - mostListed; more > 0 {
		im.report.warn("the schemas have %d more warnings; `postroom check` lists them", more)
	}
	stray, unused := im.deployed.schemasLeftBehind(im.copies)
	if stray != nil {
		im.report.warn("no project compiles these schemas, so they are not copied: %s", firstFew(stray))
	}
	if unused != nil {
		im.report.warn("the bindings do not lead to the schemas of these projects, so they are not copied: %s", firstFew(unused))
	}
}
