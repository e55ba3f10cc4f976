package csharp

import (
	"time"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// rehearsalTime is the clock of a rehearsal, and its sample of a date.
var rehearsalTime = time.Unix(1e9, 0).UTC()

// rehearse makes a library call at load, with its constants and with harmless samples for all else. So a format that
// every document would be refused for refuses the map instead. It returns what makes that call again.
func (c *compiler) rehearse(at position, m *member, receiver *expression, args []expression) evaluator {
	if receiver != nil {
		receiver = new(receiver.sampled())
	}
	call := nativeCall(m, receiver, sampled(args)).eval
	c.evaluateNow(at, call) // an exception is for the script to catch
	return call
}

func sampled(all []expression) (samples []expression) {
	for _, e := range all {
		samples = append(samples, e.sampled())
	}
	return samples
}

// sampled returns what stands in for e in a rehearsal.
func (e expression) sampled() expression {
	switch t := e.typ; {
	case e.modifier != "":
		return expression{typ: t, eval: func(r *Run) value {
			r.refs = append(r.refs, new(value))
			return intValue(len(r.refs) - 1)
		}}
	case e.constant != nil:
		return e
	case e.sample != nil:
		return expression{typ: t, eval: e.sample}
	case t == stringType:
		return constant(t, stringValue(""))
	case t == dateTimeType:
		return constant(t, dateValue(dotnet.Local(rehearsalTime)))
	case t == cultureType || t == providerType:
		return constant(t, invariantCulture)
	case t == builderType:
		return expression{typ: t, eval: func(*Run) value { return objectValue(t, new(builder)) }}
	case t.class == referenceClass && t.format == nil && t != objectType:
		return constant(t, objectValue(t, nil)) // which cannot be turned into text
	}
	return constant(e.typ, value{})
}

// sampleOfFixed lets rehearsals see the format or culture in a variable that keeps its first value.
func sampleOfFixed(initial expression, laterWrites int) evaluator {
	if t := initial.typ; laterWrites > 0 || t != stringType && t != cultureType && t != providerType {
		return nil
	}
	return initial.sampled().eval
}

// countWrites counts, by name, the places in these methods that may set a string or a culture.
func countWrites(methods ...*declaration) map[string]int {
	writes := map[string]int{}
	for _, d := range methods {
		isWriting := false
		for i, t := range d.body {
			switch {
			case t.kind == nameToken && isWriting:
				writes[t.text]++
				isWriting = false
			case t.kind == symbolToken && (t.text == "ref" || t.text == "out"):
				isWriting = true
			case t.kind == symbolToken && (t.text == "=" || t.text == "+="):
				for i > 0 && d.body[i].kind != nameToken { // past the bracket of (name) = x
					i--
				}
				writes[d.body[i].text]++
			}
		}
	}
	return writes
}
