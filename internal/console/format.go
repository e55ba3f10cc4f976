package console

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

// functions are what templates may call.
func (c *Console) functions() template.FuncMap {
	return template.FuncMap{
		"number": wording.Number, "counted": counted, "clip": clip, "sentence": sentence, "ago": ago, "tone": tone,
		"localName": wording.LocalName, "baseName": baseName, "keyValues": c.keyValues, "link": link, "search": search,
		"highlight": highlightText, "highlightFault": highlightFault, "join": strings.Join, "relative": c.relative, "first": first, "ownValues": ownValues,
		"lastEvent": lastEvent, "values": valuesOf, "rowLink": rowLink, "actionsOn": c.actionsOn,
		"mapPath": mapPath, "mapFaultLink": c.mapFaultLink, "plain": plainText,
		"folderOf":    func(name string) string { folder, _ := path.Split(name); return folder },
		"namespaceOf": func(name string) string { return name[:max(strings.LastIndexByte(name, '#'), 0)] },
		"maxUpload":   func() int { return maxUpload },
		"isSet":       func(id message.ID) bool { return id != message.ID{} },
		"settings":    func(s ops.Switches) []setting { return settingsOf(&s) },
		"headline":    func(text string) string { head, _, _ := strings.Cut(text, ": "); return head },
		"detail":      func(text string) string { _, rest, _ := strings.Cut(text, ": "); return rest },
		"size":        func(n int64) string { return humanize.IBytes(uint64(n)) },
		"list":        func(values ...any) []any { return values },
	}
}

// counted is wording.Count for a noun with a regular plural.
func counted(n int, noun string) string { return wording.Count(n, noun, noun+"s") }

// first returns at most n elements of a slice.
func first(n int, list any) any {
	slice := reflect.ValueOf(list)
	return slice.Slice(0, min(n, slice.Len())).Interface()
}

// clip shortens text to at most that many characters.
func clip(text string, most int) string {
	if start := wording.Start(text, most); start != text {
		return start + "…"
	}
	return text
}

// sentence makes a sentence of an error's text, unless that starts with something quoted or named.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if word != "" && !strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLower(r) }) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.TrimRight(text, ".?…") != text {
		return text
	}
	return text + "."
}

func ago(t time.Time) string {
	switch d := time.Since(t).Abs(); {
	case t.IsZero():
		return "never"
	case d < 5*time.Second:
		return "just now"
	}
	return humanize.Time(t)
}

// tone is the colour of a state.
func tone(state string) string {
	switch state {
	case "started", "delivered", "published":
		return "good"
	case "suspended", ops.Removed, ops.LevelError:
		return "bad"
	case "stopped", "retrying", "retry", "backup", "routed", ops.LevelWarning:
		return "warn"
	case "queued", "active", "batching", "resumed", "corrected", "resent":
		return "busy"
	}
	return "quiet"
}

// baseName leaves whole a source that ends in a slash, as a URL may.
func baseName(source string) string { return cmp.Or(wording.BaseName(source), source) }

// relative shortens paths below the application's folder, as they are written in its file.
func (c *Console) relative(text string) string {
	folder, err := filepath.Abs(filepath.Dir(c.Engine.App().Path))
	if err != nil || filepath.Dir(folder) == folder {
		return text
	}
	if rest, below := strings.CutPrefix(text, folder+string(filepath.Separator)); below {
		return "." + string(filepath.Separator) + rest
	}
	return text
}

type keyValue struct{ Key, Value string }

// keyValues picks a few promoted values for a row of a list. Those that the
// type itself promotes tell it from its neighbours; inherited ones do not.
func (c *Console) keyValues(typeName string, promoted map[string]string) (pairs []keyValue) {
	const most = 5
	var names []string
	for _, t := range c.Engine.App().Catalog.Types() {
		if t.Name != typeName {
			continue
		}
		for _, p := range t.Promotions {
			if _, has := promoted[p.Name.String()]; has && !slices.Contains(names, p.Name.String()) {
				names = append(names, p.Name.String())
			}
		}
	}
	if names == nil {
		names = slices.Sorted(maps.Keys(promoted))
	}
	for _, name := range names[:min(len(names), most)] {
		pairs = append(pairs, keyValue{wording.LocalName(name), clip(promoted[name], 40)})
	}
	return pairs
}

// ownValues picks from a context what the schemas promote.
func ownValues(context []ops.Property) map[string]string {
	values := map[string]string{}
	for _, p := range context {
		if p.Promoted && p.Label == wording.LocalName(p.Name) {
			values[p.Name] = p.Value
		}
	}
	return values
}

// link addresses a page with a query.
func link(path string, q ops.Query) string { return withValues(path, q.Values()) }

// search addresses a page with a query given as names and values.
func search(path string, pairs ...any) string { return withValues(path, valuesOf(pairs...)) }

// valuesOf takes names and values, and leaves out those that are empty or false.
func valuesOf(pairs ...any) url.Values {
	values := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" && pair[1] != false {
			values.Add(fmt.Sprint(pair[0]), fmt.Sprint(pair[1]))
		}
	}
	return values
}

// rowLink addresses a message at the port whose state its row shows.
func rowLink(m ops.Summary) string {
	if len(m.PortsInState) == 0 || len(m.Ports) == 1 && m.Error == nil {
		return messagePath(m.ID)
	}
	return search(messagePath(m.ID), "port", m.PortsInState[0])
}

func withValues(path string, values url.Values) string {
	if len(values) == 0 {
		return path
	}
	return path + "?" + values.Encode()
}

func messagePath(id message.ID) string { return "/messages/" + id.String() }

func firstStep(path string) string {
	step, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return step
}
