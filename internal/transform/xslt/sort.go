package xslt

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
)

// sortKey is an xsl:sort.
type sortKey struct {
	value, lang                     *xpath.Expr
	numeric, descending, upperFirst func(*xpath.Env, xpath.Node) bool
	place                           int
}

// either compiles an attribute with two values, of which the first is the default.
func (c *compiler) either(el *element, attribute, usual, other string) func(*xpath.Env, xpath.Node) bool {
	return derived(el, c.valueTemplateOr(el, attribute, usual), func(text string) (bool, error) {
		if text != usual && text != other && !el.lenient && !strings.Contains(text, ":") {
			return false, fmt.Errorf("%s is %s; write %s or %s", attribute, wording.Quote(text), usual, other)
		}
		return text == other, nil
	})
}

// selection returns what selects a loop's nodes, in the order that the xsl:sort elements among children give.
func (c *compiler) selection(el *element, source string, children []*element, body *effects) func(*xpath.Env, xpath.Node) []xpath.Node {
	var selected *xpath.Expr
	predicates := c.inPredicates(func() { selected = c.expr(el, source) })
	c.effects.reach(body)
	var keys []sortKey
	for _, el := range children {
		if el.xsl == "sort" {
			keys = append(keys, sortKey{
				value: c.exprOr(el, "select", "."), lang: c.valueTemplateOr(el, "lang", cmp.Or(c.options.Language, "en")), place: c.placeOf(el),
				numeric:    c.either(el, "data-type", "text", "number"),
				descending: c.either(el, "order", "ascending", "descending"),
				upperFirst: c.either(el, "case-order", "lower-first", "upper-first"),
			})
		}
	}
	if keys == nil {
		c.loops = append(c.loops, loop{el, predicates, body})
		return selected.Nodes
	}
	return func(e *xpath.Env, n xpath.Node) []xpath.Node { return runOf(e).sort(selected.Nodes(e, n), keys, n) }
}

// column holds the values of one sort key, by node.
type column struct {
	numbers    []float64
	texts      [][]byte // collation keys
	descending bool
}

func (r *run) sort(nodes []xpath.Node, keys []sortKey, context xpath.Node) []xpath.Node {
	if len(nodes) < 2 {
		return nodes
	}
	columns, order := make([]column, len(keys)), make([]int32, len(nodes))
	for i, k := range keys {
		columns[i] = r.column(k, nodes, context)
	}
	for i := range order {
		order[i] = int32(i)
	}
	r.Step(16 * len(nodes))
	slices.SortFunc(order, func(a, b int32) (difference int) {
		for i := range columns {
			if c := &columns[i]; c.numbers != nil {
				difference = cmp.Compare(c.numbers[a], c.numbers[b]) // NaN comes first
			} else {
				difference = bytes.Compare(c.texts[a], c.texts[b])
			}
			if difference != 0 && columns[i].descending {
				return -difference
			} else if difference != 0 {
				return difference
			}
		}
		return int(a - b)
	})
	sorted := r.Push(nodes...)
	for i, from := range order {
		sorted[i] = nodes[from]
	}
	return sorted
}

func (r *run) column(k sortKey, nodes []xpath.Node, context xpath.Node) column {
	e, outer := &r.Env, r.focus()
	r.place = k.place
	c, upperFirst := column{descending: k.descending(e, context)}, k.upperFirst(e, context)
	var collator *collate.Collator
	if k.numeric(e, context) {
		c.numbers = make([]float64, len(nodes))
	} else {
		c.texts, collator = make([][]byte, len(nodes)), r.collator(k.lang.String(e, context))
	}
	keys := make(map[string][]byte, 8) // values often repeat, and their keys are dear
	for i, n := range nodes {
		r.current, r.Position, r.Size = n, i+1, len(nodes)
		if c.numbers != nil {
			c.numbers[i] = k.value.Number(e, n)
			continue
		}
		text := k.value.String(e, n)
		if upperFirst {
			text = strings.Map(swapCase, text)
		}
		if c.texts[i] = keys[text]; c.texts[i] == nil {
			c.texts[i] = r.wordKey(collator, text)
			keys[text] = c.texts[i]
			r.Step(len(c.texts[i]))
			r.Hold(len(c.texts[i]))
		}
	}
	r.setFocus(outer)
	return c
}

// The punctuation of ASCII, in the order of Windows and of Unicode.
const (
	windowsPunctuation = "!\"#$%&()*,./:;?@[\\]^_`{|}~+<=>"
	unicodePunctuation = "_,;:!?.\"()[]{}@*/\\&#%`^+<=>|~$"
)

// wordKey is a collation key for Windows' "word sort". Hyphens and apostrophes count only where all else is equal, and
// each other mark is replaced by the one that has its rank in Unicode.
func (r *run) wordKey(collator *collate.Collator, text string) []byte {
	letters, hyphens := make([]byte, 0, 64), make([]byte, 1, 32)
	for i := range len(text) {
		c := text[i]
		if rank := strings.IndexByte(windowsPunctuation, c); rank >= 0 {
			c = unicodePunctuation[rank]
		}
		if c == '-' || c == '\'' {
			hyphens = append(binary.BigEndian.AppendUint32(hyphens, uint32(len(letters))), c)
		} else {
			letters = append(letters, c)
		}
	}
	r.sortBuffer.Reset()
	return slices.Concat(collator.Key(&r.sortBuffer, letters), hyphens)
}

func swapCase(r rune) rune {
	if unicode.IsUpper(r) {
		return unicode.ToLower(r)
	}
	return unicode.ToUpper(r)
}

// maxCollators bounds what a run keeps, since the language may come from the input.
const maxCollators = 16

func (r *run) collator(lang string) *collate.Collator {
	if r.collators[lang] == nil {
		if r.collators == nil || len(r.collators) == maxCollators {
			r.collators = map[string]*collate.Collator{}
		}
		r.collators[lang] = collate.New(language.Make(lang))
	}
	return r.collators[lang]
}
