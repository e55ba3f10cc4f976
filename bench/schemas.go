package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// schemas loads a folder of order schemas, each in a namespace of its own.
func (b *bench) schemas() {
	const count = 500
	w := b.generate(reference.withCount(1))
	defer w.remove()
	all := []byte(`<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">`)
	order := reference.schemas()["Document.xsd"]
	for i := range count - len(reference.schemas()) {
		name, namespace := fmt.Sprint(i, ".xsd"), fmt.Sprint("urn:bench:partner", i)
		check(os.WriteFile(filepath.Join(w.schemas, name), []byte(strings.ReplaceAll(order, "urn:bench:doc", namespace)), 0o666))
		all = fmt.Appendf(all, `<xs:import namespace=%q schemaLocation="schemas/%s"/>`, namespace, name)
	}
	importer := filepath.Join(w.folder, "all.xsd")
	check(os.WriteFile(importer, append(all, `<xs:import namespace="urn:bench:batch" schemaLocation="schemas/Batch.xsd"/></xs:schema>`...), 0o666))

	compile := command{args: []string{b.postroom, "check", "--json", "--schemas", w.schemas}}
	var report struct{ Types []any }
	check(json.Unmarshal(compile.output(), &report))
	expect("message types", len(report.Types), count-1) // the property schema has none

	heading(fmt.Sprint(count, " schemas, whole process"), "Command", "Wall ms")
	u := b.best(compile, b.splitCommand(w, "--validate"), xmllint(w, "--schema", importer))
	row("`check`, which compiles them all", millis(u[0].wall))
	row("`split --validate` of one order", millis(u[1].wall))
	row("`xmllint --schema`, importing them all", millis(u[2].wall))
}
