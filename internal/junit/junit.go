// Package junit writes the reports that CI systems read.
package junit

import (
	"encoding/xml"
	"strconv"
)

// Seconds is a duration as JUnit writes it.
type Seconds float64

// MarshalText keeps milliseconds, and never uses an exponent.
func (s Seconds) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(s), 'f', 3, 64), nil
}

// Counts sum up cases.
type Counts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
}

// Report is the whole file.
type Report struct {
	XMLName xml.Name `xml:"testsuites"`
	Counts
	Time   Seconds `xml:"time,attr"`
	Suites []Suite `xml:"testsuite"`
}

// Suite is a group of cases. Add keeps its counts.
type Suite struct {
	Name string `xml:"name,attr"`
	Counts
	Time   Seconds `xml:"time,attr"`
	Cases  []Case  `xml:"testcase"`
	Output string  `xml:"system-out,omitempty"`
}

// Case has passed unless it has a Failure or was Skipped.
type Case struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Time    Seconds  `xml:"time,attr"`
	Failure *Message `xml:"failure"`
	Skipped *Message `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

// Message is one line, and the details below it.
type Message struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Add appends a case, whose class is the suite's name.
func (s *Suite) Add(c Case) {
	c.Class = s.Name
	s.Cases = append(s.Cases, c)
	s.Tests++
	if c.Failure != nil {
		s.Failures++
	} else if c.Skipped != nil {
		s.Skipped++
	}
}

// Marshal returns the file for suites that together took the given time.
func Marshal(suites []Suite, took Seconds) ([]byte, error) {
	all := Report{Time: took, Suites: suites}
	for _, suite := range suites {
		all.Tests, all.Failures, all.Skipped = all.Tests+suite.Tests, all.Failures+suite.Failures, all.Skipped+suite.Skipped
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return append(append([]byte(xml.Header), text...), '\n'), err
}
