package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// specMarker begins a line that holds one spec. The testrun package reads it.
const specMarker = "ctrldev-ginkgo-spec "

// usesGinkgo reports whether ctrldev listed the package as one whose binary takes Ginkgo's flags.
func usesGinkgo(dir string) bool {
	here, err := os.Stat(dir)
	return err == nil && slices.ContainsFunc(filepath.SplitList(os.Getenv("CTRLDEV_TEST_GINKGO")), func(listed string) bool {
		there, err := os.Stat(listed)
		return err == nil && os.SameFile(here, there)
	})
}

type location struct {
	FileName   string
	LineNumber int
}

// specReport is the part of Ginkgo's JSON report that ctrldev shows.
type specReport struct {
	ContainerHierarchyTexts []string
	LeafNodeType            string
	LeafNodeText            string
	State                   string
	RunTime                 time.Duration
	Failure                 struct {
		Message        string
		ForwardedPanic string
		Location       location
	}
	CapturedGinkgoWriterOutput string
}

// printSpecs prints a line for each spec, and for each failed node such as BeforeSuite, after an empty one
// that says that there is a report. As output, they come back with a cached result.
func printSpecs(path string) {
	text, err := os.ReadFile(path)
	var suites []struct{ SpecReports []specReport }
	if err != nil || json.Unmarshal(text, &suites) != nil {
		return
	}
	var lines strings.Builder
	lines.WriteString(specMarker + "{}\n")
	for _, suite := range suites {
		for _, spec := range suite.SpecReports {
			if spec.State == "passed" {
				if spec.LeafNodeType != "It" {
					continue
				}
				spec.CapturedGinkgoWriterOutput = ""
			}
			if line, err := json.Marshal(spec); err == nil {
				lines.WriteString(specMarker + string(line) + "\n")
			}
		}
	}
	fmt.Print(lines.String())
}
