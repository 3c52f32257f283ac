package export

import (
	"encoding/xml"
	"io"
	"strconv"

	"github.com/seatrial/seatrial/internal/results"
)

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuite struct {
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

// junitCase has no system-out, where Jenkins and GitLab would take a line of a log for an order to attach a file.
type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Skipped *string       `xml:"skipped"`
	Error   *junitProblem `xml:"error"`
	Failure *junitProblem `xml:"failure"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

func writeJUnit(out io.Writer, d Document) error {
	all, index := junitReport{junitCounts: junitCounts{Name: d.Run}}, map[string]int{}
	for _, c := range casesOf(d) {
		if _, known := index[c.suite]; !known {
			index[c.suite] = len(all.Suites)
			all.Suites = append(all.Suites, junitSuite{junitCounts: junitCounts{Name: c.suite}, Timestamp: d.Started.UTC().Format("2006-01-02T15:04:05")})
		}
		all.Suites[index[c.suite]].add(c, d.Recipe)
	}
	for _, suite := range all.Suites {
		all.Tests += suite.Tests
		all.Failures += suite.Failures
		all.Errors += suite.Errors
	}
	encoded, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(out, xml.Header+string(encoded)+"\n")
	}
	return err
}

func (s *junitSuite) add(c testCase, recipe string) {
	entry := junitCase{Name: c.name, Class: recipe + "." + c.suite, Time: strconv.FormatFloat(c.seconds, 'f', 3, 64)}
	switch c.verdict {
	case results.Passed:
	case results.Skipped, results.LeftOut:
		entry.Skipped = &c.message
		s.Skipped++
	case results.Failed:
		entry.Failure = &junitProblem{c.rawStatus(), c.message, c.detail}
		s.Failures++
	default:
		entry.Error = &junitProblem{c.rawStatus(), c.message, c.detail}
		s.Errors++
	}
	s.Tests++
	s.Cases = append(s.Cases, entry)
}
