package biztalk

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// variables gives out the environment variables of postroom.yaml: one for each
// placeholder of the Deployment Framework, and one for each secret.
type variables struct {
	workbook workbook
	// names is in the order of first use. purposes has those that the import invented.
	names    []string
	purposes map[string]string
}

func newVariables(w workbook) *variables {
	return &variables{workbook: w, purposes: map[string]string{}}
}

// After a dollar sign no variable can stand, so that is taken for text.
var (
	placeholders = pattern(`\$?\$\{([\w.-]+)\}`)
	notInName    = pattern(`[^A-Za-z0-9]+`)
)

func variableName(placeholder string) string {
	return strings.NewReplacer(".", "_", "-", "_").Replace(placeholder)
}

// replacePlaceholders passes the text between placeholders through plain, and their variables' names through variable.
func replacePlaceholders[T ~string](written string, plain, variable func(string) T) (out T) {
	end := 0
	for _, at := range placeholders().FindAllStringSubmatchIndex(written, -1) {
		if !strings.HasPrefix(written[at[0]:], "$$") {
			out += plain(written[end:at[0]]) + variable(variableName(written[at[2]:at[3]]))
			end = at[1]
		}
	}
	return out + plain(written[end:])
}

func unchanged(text string) string { return text }

func withoutPlaceholders(written string) string {
	return replacePlaceholders(written, unchanged, func(string) string { return "" })
}

func hasPlaceholder(written string) bool { return withoutPlaceholders(written) != written }
func isPlaceholder(written string) bool  { return written != "" && withoutPlaceholders(written) == "" }

// expression is for a value of a transport. Its variables get no defaults, which
// could be live addresses, so the port cannot start until they are set.
func (v *variables) expression(p *Port, written string) expression {
	return replacePlaceholders(written, literal, func(name string) expression {
		v.names = appendNew(v.names, name)
		p.await(unsetVariable, "set the environment variable %s", name)
		return expression("${" + name + "}")
	})
}

// withDefault is for a value without which postroom.yaml would not load. Each of
// its variables falls back on the workbook's default, or failing that on fallback.
func (v *variables) withDefault(p *Port, written, fallback string) expression {
	return replacePlaceholders(written, literal, func(name string) expression {
		v.names = appendNew(v.names, name)
		value := cmp.Or(v.workbook.defaultOf(name), fallback)
		if value == "" {
			return expression("${" + name + "}")
		}
		p.note("the environment variable %s sets one of its values, which is %s without it", name, value)
		return expression("${" + name + ":-" + value + "}")
	})
}

// fill puts in the workbook's defaults, and reports whether each placeholder has one.
func (v *variables) fill(written string) (filled string, complete bool) {
	return fillWith(written, v.workbook.defaultOf)
}

func fillWith(written string, valueOf func(name string) string) (filled string, complete bool) {
	complete = true
	filled = replacePlaceholders(written, unchanged, func(name string) string {
		value := valueOf(name)
		complete = complete && value != ""
		return value
	})
	return filled, complete
}

// respelled converts a setting that Postroom spells otherwise than BizTalk. Its placeholders stay, unless a
// value in the workbook would not do as it stands: then one new placeholder has the converted values.
func (v *variables) respelled(p *Port, written, what string, convert func(string) string) string {
	if !v.workbook.changes(written, convert) {
		return replacePlaceholders(written, convert, func(name string) string { return "${" + name + "}" })
	}
	row := []string{""} // with no default
	for _, value := range v.workbook.filled(written) {
		if value != "" {
			value = convert(value)
		}
		row = append(row, value)
	}
	name := v.newName(p, what)
	v.workbook.rows[name], v.purposes[name] = row, "the "+what+" of "+p.Name+", from "+oneLine(written)
	return "${" + name + "}"
}

// secret returns a variable in place of what was written: its own placeholder, or else a new one.
func (v *variables) secret(p *Port, written, what string) expression {
	if isPlaceholder(written) {
		return v.expression(p, written)
	}
	return v.shared(p, v.newName(p, what), "the "+what+" of "+p.Name)
}

func (v *variables) newName(p *Port, what string) string {
	stem := strings.ToUpper(strings.Trim(notInName().ReplaceAllString(p.Name+" "+what, "_"), "_"))
	if stem == "" || stem[0] <= '9' {
		stem = "_" + stem
	}
	name := stem
	for n := 2; slices.Contains(v.names, name) || v.workbook.rows[name] != nil; n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	return name
}

// shared returns a variable of the import's own that several ports may need.
func (v *variables) shared(p *Port, name, purpose string) expression {
	v.names, v.purposes[name] = appendNew(v.names, name), purpose
	p.await(secret, "set the environment variable %s to %s", name, strings.TrimSuffix(purpose, " of "+p.Name))
	return expression("${" + name + "}")
}

// writeEnvironments writes a file for --env-file for each environment of the
// workbook, or else one to fill in. It copies nothing that may be a secret.
func (im *importer) writeEnvironments() error {
	if im.report.Variables = im.names; im.names == nil {
		return nil
	}
	if err := im.out.Mkdir(environmentsFolder, 0o777); err != nil {
		return err
	}
	environments := im.workbook.environments
	if environments == nil {
		environments = []string{"example"}
	}
	for column, environment := range environments {
		var t reportText
		t.line("# For --env-file. Fill in and uncomment what has no value, and then keep this file private.")
		for _, name := range im.names {
			if purpose := im.purposes[name]; purpose != "" {
				t.line("# %s:", purpose)
			}
			if value := im.workbook.value(name, column); value != "" {
				t.line(`%s="%s"`, name, value)
			} else {
				t.line("#%s=", name)
			}
		}
		file := filepath.Join(environmentsFolder, safeName(strings.ToLower(strings.Join(strings.Fields(environment), "-")))+".env")
		if err := im.out.WriteFile(file, []byte(t.String()), 0o600); err != nil {
			return err
		}
	}
	return nil
}
