package engine_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestABatchHoldsTheDocumentsOfOneHeader(t *testing.T) {
	a := newApp(t, dropFolder+"send: {p: {filter: exists Region, pipeline: {envelopes: [Batch]}, batch: {count: 9}, file: {folder: out}}}")
	a.write("a.xml", batch("1", "2"))
	a.write("b.xml", strings.Replace(batch("3", "4"), "Northwind", "Zenith", 1))
	a.write("c.xml", batch("5"))
	a.postroom("run", "--until-idle", "a.xml", "b.xml", "c.xml")
	a.equal([]string{"1+2+5", "3+4"}, a.envelopes("out"))
	for _, text := range a.files("out") {
		a.equal(slices.Contains(orderIDs(text), "3"), strings.Contains(text, "Zenith"))
	}
}

func TestABatchObeysMaxOccursUnlessToldNotTo(t *testing.T) {
	for ignore, want := range map[bool][]string{false: {"1", "2", "3"}, true: {"1+2+3"}} {
		t.Run(fmt.Sprint(ignore), func(t *testing.T) {
			a := newApp(t, dropFolder+"send: {p: {filter: exists Region, pipeline: {envelopes: [Batch], ignore_max_occurs: %t}, batch: {age: 1h}, file: {folder: out}}}", ignore)
			schema, err := os.ReadFile(a.path("schemas/Batch.xsd"))
			a.check(err)
			a.write("schemas/Batch.xsd", strings.Replace(string(schema), ` maxOccurs="unbounded"`, "", 1))
			a.pass(batch("1", "2", "3"))
			a.equal(want, a.envelopes("out"))
		})
	}
}
