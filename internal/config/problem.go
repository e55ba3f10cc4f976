package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
)

// Problem is a fault in the configuration or in a schema that it names.
type Problem = catalog.Problem

// Problems is a list of problems. As an error it prints one to a line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Err returns the problems that are not warnings, or nil if there are none.
func (ps Problems) Err() error {
	faults := slices.DeleteFunc(slices.Clone(ps), Problem.IsWarning)
	if len(faults) == 0 {
		return nil
	}
	return faults
}

// key is the path to a setting, such as send, erp, retry, count.
type key []string

func (k key) child(names ...string) key { return slices.Concat(k, names) }

// id is the key as a map key. Names may hold dots, but never NUL.
func (k key) id() string { return strings.Join(k, "\x00") }

// String names the setting as a person would: send port "erp": retry.count.
func (k key) String() string {
	var owner string
	switch {
	case len(k) >= 4 && k[0] == "receive" && k[2] == "locations":
		owner, k = fmt.Sprintf("location %q", k[1]+"/"+k[3]), k[4:]
	case len(k) >= 2 && k[0] == "receive":
		owner, k = fmt.Sprintf("receive port %q", k[1]), k[2:]
	case len(k) >= 2 && k[0] == "send":
		owner, k = fmt.Sprintf("send port %q", k[1]), k[2:]
	case len(k) >= 2 && k[0] == "alerts":
		owner, k = fmt.Sprintf("alert %q", k[1]), k[2:]
	case len(k) >= 2 && k[0] == "groups":
		owner, k = fmt.Sprintf("group %q", k[1]), k[2:]
	}
	if owner != "" && len(k) > 0 {
		owner += ": "
	}
	return owner + strings.Join(k, ".")
}

// report gathers the problems of one file, and knows the line of each setting.
type report struct {
	file     string
	lines    map[string]int
	problems Problems
	// undecoded holds the keys at which something could not be read.
	undecoded []key
	unset     []unsetVariable
}

// garbled reports whether something at or just below k could not be read, so
// that a setting which seems to be missing may only be misspelled.
func (r *report) garbled(k key) bool {
	return slices.ContainsFunc(r.undecoded, func(at key) bool {
		return slices.Equal(at, k) || len(at) > 0 && slices.Equal(at[:len(at)-1], k)
	})
}

// line returns the line of the setting, or of the nearest one that encloses it.
func (r *report) line(k key) int {
	for ; len(k) > 0; k = k[:len(k)-1] {
		if line, found := r.lines[k.id()]; found {
			return line
		}
	}
	return 0
}

func (r *report) add(line int, k key, warning bool, text string) {
	if len(k) > 0 {
		text = k.String() + ": " + text
	}
	problem := Problem{Severity: catalog.Error, File: r.file, Line: line, Message: text}
	if warning {
		problem.Severity = catalog.Warning
	}
	r.problems = append(r.problems, problem)
}

func (r *report) errorf(k key, format string, args ...any) {
	r.add(r.line(k), k, false, fmt.Sprintf(format, args...))
}

func (r *report) warnf(k key, format string, args ...any) {
	r.add(r.line(k), k, true, fmt.Sprintf(format, args...))
}
