package apptest

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Result is how one test ended.
type Result struct {
	Name        string
	Took        time.Duration
	Differences []string
	// Err is why it could not be run.
	Err error
}

// JUnit returns the report that build servers read.
func JUnit(suite string, results []Result) ([]byte, error) {
	type problem struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	type testCase struct {
		Name    string   `xml:"name,attr"`
		Class   string   `xml:"classname,attr"`
		Time    string   `xml:"time,attr"`
		Failure *problem `xml:"failure"`
		Error   *problem `xml:"error"`
	}
	report := struct {
		XMLName  xml.Name   `xml:"testsuite"`
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Errors   int        `xml:"errors,attr"`
		Cases    []testCase `xml:"testcase"`
	}{Name: suite, Tests: len(results)}
	for _, r := range results {
		c := testCase{Name: r.Name, Class: suite, Time: fmt.Sprintf("%.3f", r.Took.Seconds())}
		if r.Err != nil {
			c.Error, report.Errors = &problem{Message: r.Err.Error()}, report.Errors+1
		} else if len(r.Differences) > 0 {
			c.Failure, report.Failures = &problem{r.Differences[0], strings.Join(r.Differences, "\n")}, report.Failures+1
		}
		report.Cases = append(report.Cases, c)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	return slices.Concat([]byte(xml.Header), text, []byte("\n")), err
}
