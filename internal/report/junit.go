package report

import (
	"encoding/xml"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/procwit/procwit/internal/suite"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit returns a suite's results as JUnit XML, under a name.
func JUnit(name string, results []*suite.Result, started time.Time, took time.Duration) ([]byte, error) {
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
	s := junitSuite{junitCounts: junitCounts{Name: name, Tests: len(results), Time: seconds(took)}, Timestamp: started.UTC().Format("2006-01-02T15:04:05")}
	for _, r := range results {
		// CI systems tell tests apart by class and name, and two scenarios may share a name.
		c := junitCase{Name: Safe(r.Name()), Class: Safe(strings.ReplaceAll(filepath.ToSlash(r.ID), "/", ".")), File: Safe(r.Path), Time: seconds(r.Duration)}
		problem := &junitProblem{Message: testHeadline(r), Type: string(r.Status), Text: TestDetails(Style{}, r, updateCommand(r))}
		switch r.Status {
		case suite.Passed, suite.Updated:
			c.Out = problem.Text
		case suite.Skipped:
			c.Skipped, s.Skipped = &junitProblem{Message: "interrupted"}, s.Skipped+1
		case suite.Failed, suite.Flaky:
			c.Failure, s.Failures = problem, s.Failures+1
		default:
			c.Error, s.Errors = problem, s.Errors+1
		}
		s.Cases = append(s.Cases, c)
	}
	text, err := xml.MarshalIndent(junitReport{junitCounts: s.junitCounts, Suite: s}, "", "  ")
	return append(append([]byte(xml.Header), text...), '\n'), err
}
