//go:build bench

package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/test/harness"
)

var saveCount = flag.Int("saves", 200, "saves in a row for TestManySaves")

// footprint is what some processes and directories take up.
type footprint struct{ processes, files, memoryKB, diskKB int }

func (f footprint) String() string {
	return fmt.Sprintf("%d processes, %d open files, %.1f MB of memory, %.1f MB of disk", f.processes, f.files, float64(f.memoryKB)/1024, float64(f.diskKB)/1024)
}

// grewFrom allows for a heap between two collections, a log, and connections in passing.
// One file for each save would show, and so would one binary or 100 kB of memory.
func (f footprint) grewFrom(before footprint) bool {
	return f.processes > before.processes || f.files > before.files+10 || f.memoryKB > before.memoryKB+16<<10 || f.diskKB > before.diskKB+1<<10
}

// footprintScript measures the processes in $1 and the directories that follow.
const footprintScript = `processes=0 files=0 memory=0
for pid in $1; do
	test -e /proc/$pid || continue
	processes=$((processes + 1))
	files=$((files + $(ls /proc/$pid/fd | wc -l)))
	memory=$((memory + $(awk '/^RssAnon/ { kb = $2 } END { print kb + 0 }' /proc/$pid/status)))
done
shift
echo $processes $files $memory $(du -skcHx "$@" | tail -n 1 | cut -f 1)`

// TestManySaves looks for growth over a long session. Go's build cache is left out: it keeps each edit for days.
func TestManySaves(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	p := harness.Fixture(t, "testdata/tiny")
	p.UseKind(t)
	harness.Must(t, os.Symlink(harness.NeedProgram(t, "du"), filepath.Join(p.Bin, "du")))
	temp := t.TempDir()
	p.Setenv("TMPDIR", temp)
	saves := 0

	for _, run := range []string{"Host", "Pod"} {
		t.Run(run, func(t *testing.T) {
			dev := p.Start(t, "dev", "--run", strings.ToLower(run))
			dev.WaitFor(t, "Watching for edits")
			var status struct{ Cluster cluster.Status }
			p.JSON(t, &status, "status")
			afterSaves := func(count int) map[string]footprint {
				for range count {
					saves++
					p.Edit(t, "main.go", fmt.Sprintf("save %d runs", saves-1), fmt.Sprintf("save %d runs", saves))
					dev.WaitFor(t, fmt.Sprintf("save %d runs", saves))
				}
				time.Sleep(afterReload)
				onNode := func(pids string, dirs ...string) footprint {
					node := []string{"exec", status.Cluster.Name + "-control-plane", "sh", "-c"}
					found := p.Exec(t, "docker", append(node, pids)...).Stdout
					return parseFootprint(t, p.Exec(t, "docker", slices.Concat(node, []string{footprintScript, "sh", found}, dirs)...))
				}
				footprints := map[string]footprint{
					"host": parseFootprint(t, p.Exec(t, "sh", "-c", footprintScript, "sh", processesOf(p), p.Home, filepath.Join(p.Home, "cache"), p.Dir, temp)),
					"node": onNode(`pgrep '^(kubelet|containerd)'`, "/var/lib/containerd", "/tmp"),
				}
				if run == "Pod" {
					footprints["pod"] = onNode(`pgrep --nslist pid --ns "$(pgrep -f '^/ctrldev/supervisor')"`, "/var/lib/kubelet/pods")
				}
				return footprints
			}
			before, after := afterSaves(*saveCount/10+1), afterSaves(*saveCount)
			for _, place := range []string{"host", "node", "pod"} {
				if _, measured := after[place]; measured {
					t.Logf("%s before: %s", place, before[place])
					t.Logf("%s after:  %s", place, after[place])
				}
				if after[place].grewFrom(before[place]) {
					t.Errorf("the %s has grown over %d saves", place, *saveCount)
				}
			}
			dev.Interrupt(t)
		})
	}
}

func parseFootprint(t *testing.T, result harness.Result) (f footprint) {
	t.Helper()
	if _, err := fmt.Sscan(result.Stdout, &f.processes, &f.files, &f.memoryKB, &f.diskKB); err != nil || f.processes == 0 {
		t.Fatalf("no footprint: %s", result)
	}
	return f
}

// processesOf lists the processes that have the project's home in their environment, and all their descendants.
func processesOf(p *harness.Project) string {
	var pids []string
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), "="+p.Home) {
			pids = append(pids, filepath.Base(filepath.Dir(path)))
		}
	}
	for i := 0; i < len(pids); i++ {
		lists, _ := filepath.Glob("/proc/" + pids[i] + "/task/*/children")
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(text)) {
				if !slices.Contains(pids, child) {
					pids = append(pids, child)
				}
			}
		}
	}
	return strings.Join(pids, " ")
}
