//go:build release

package e2e_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/check"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/test/harness"
)

func TestCheckOnSeveralClusters(t *testing.T) {
	harness.Others.Enter(t)
	p := checkFixture(t)
	p.Write(t, "ctrldev.yaml", "{version: 1, main: ., overlay: deploy, env: [OUTSIDE], check: {settle: 500ms, patience: 1s}}")
	widgets := func(names ...string) string {
		var text string
		for _, name := range names {
			text += fmt.Sprintf("---\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s}, spec: {size: 1}}\n", name)
		}
		p.Write(t, "widgets.yaml", text)
		return "widgets.yaml"
	}

	// The bug is in a case at the end, where the second cluster begins.
	file := widgets("sound", "stale-generation")
	alone := p.MustFail(t, 1, "check", file, "--jobs", "1", "-v", "-o", "json").Lacks(t, "Cluster 2")
	shared := p.MustFail(t, 1, "check", file, "--jobs", "2", "-v", "-o", "json").
		Contains(t, "Cluster 2 takes cases of Widget default/stale-generation").Lacks(t, "failed once")
	if got, want := outcomesOf(t, shared.Stdout), outcomesOf(t, alone.Stdout); !slices.Equal(got, want) {
		t.Errorf("two clusters give\n%s\nand one gives\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	harness.Must(t, throwawayLeftovers(t, p))

	run := p.Start(t, "check", widgets("sound", "second", "third"), "--jobs", "2", "-v")
	run.WaitFor(t, "Cluster 2 takes cases")
	run.Kill(t)
	harness.Eventually(t, func() error { return throwawayLeftovers(t, p) })

	port, err := proc.FreePort()
	harness.Must(t, err)
	p.Write(t, "port.go", fmt.Sprintf(`package main

import "net"

var fixed net.Listener

func init() {
	var err error
	if fixed, err = net.Listen("tcp", "127.0.0.1:%d"); err != nil {
		panic(err)
	}
}
`, port))
	p.Run(t, "check", widgets("sound"), "--jobs", "2", "-v").Contains(t, "Cluster 2 runs no more cases").Lacks(t, "takes cases")
	harness.Must(t, throwawayLeftovers(t, p))
}

// outcomesOf is a report without its times.
func outcomesOf(t *testing.T, text string) (lines []string) {
	t.Helper()
	var report check.Report
	harness.Must(t, json.Unmarshal([]byte(text), &report))
	for _, sample := range report.Samples {
		for _, r := range sample.Results {
			line := fmt.Sprint(sample.Sample, r.Property, r.Outcome, r.Reason, r.Cases, r.Warnings)
			if r.Failure != nil {
				line += " " + r.Failure.Repeat
			}
			lines = append(lines, line)
		}
	}
	return lines
}
