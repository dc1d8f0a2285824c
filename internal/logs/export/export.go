// Package export gathers what it takes to understand a failed run, without its secrets.
package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// maxLogSize is how much of the end of each log is kept.
	maxLogSize   = 2 << 20
	timeout      = 20 * time.Second
	problemsFile = "problems.txt"
)

// Sources says what to export besides the cluster's objects and pods. All but Project may be left out.
type Sources struct {
	Project *state.Files
	// Status is written as JSON.
	Status     any
	ManagerLog func(context.Context, io.Writer) error
	NodeLog    func(context.Context, io.Writer) error
	// TestLogs is the directory of the logs of the tests' control planes.
	TestLogs string
	// Env holds --env settings whose values must appear nowhere, besides those given to Conceal.
	Env []string
}

// Write exports into dir. What cannot be read, as from a cluster that is down, is listed in problems.txt and fails nothing.
func Write(ctx context.Context, dir string, sources Sources) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return failure.Hint(err, "export to a directory that you can write to")
	}
	concealed, err := concealedValues(sources.Project)
	if err != nil {
		return err
	}
	e := &exporter{dir: dir}
	// The Secrets are read before anything is written, so that their values can be masked everywhere.
	cluster := e.readCluster(ctx, sources.Project.Kubeconfig())
	e.masker = mask.New(slices.Concat(concealed, envValues(sources.Env), cluster.secretValues()))

	if sources.Status != nil {
		status, err := json.MarshalIndent(sources.Status, "", "  ")
		e.note("status", err)
		e.writeText("status.json", string(status)+"\n")
	}
	e.writeLog(ctx, "manager.log", sources.ManagerLog)
	e.writeLog(ctx, "nodes.log", sources.NodeLog)
	e.writeStateLogs(ctx, "ctrldev", sources.Project.Dir)
	if sources.TestLogs != "" {
		e.writeStateLogs(ctx, "tests", sources.TestLogs)
	}
	e.writeCluster(ctx, cluster)

	if len(e.problems) > 0 {
		slices.Sort(e.problems)
		e.writeText(problemsFile, strings.Join(e.problems, "\n")+"\n")
	} else if err := os.Remove(filepath.Join(dir, problemsFile)); !errors.Is(err, fs.ErrNotExist) {
		e.fail(err)
	}
	return errors.Join(ctx.Err(), e.err)
}

// exporter is safe for concurrent use once it has its masker.
type exporter struct {
	dir    string
	masker *mask.Masker

	mu       sync.Mutex
	problems []string
	err      error
}

// note records something that could not be read.
func (e *exporter) note(what string, err error) {
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.problems = append(e.problems, fmt.Sprintf("%s: %v", what, err))
	}
}

// fail records the first thing that could not be written.
func (e *exporter) fail(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err == nil {
		e.err = err
	}
}

func (e *exporter) writeText(name, text string) { e.writeMasked(name, []byte(e.masker.Text(text))) }

func (e *exporter) writeMasked(name string, data []byte) {
	path := filepath.Join(e.dir, name)
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	e.fail(err)
}

func (e *exporter) writeLog(ctx context.Context, name string, copyLog func(context.Context, io.Writer) error) {
	if copyLog == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var log logEnd
	e.note(name, copyLog(ctx, &log))
	if text := log.String(); text != "" {
		e.writeText(name, text)
	}
}

// writeStateLogs takes the logs of ctrldev's own processes. The audit log stays behind, as it holds whole objects.
func (e *exporter) writeStateLogs(ctx context.Context, name, stateDir string) {
	files := os.DirFS(stateDir)
	_ = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".log" || strings.HasPrefix(entry.Name(), "audit") {
			return nil
		}
		e.writeLog(ctx, filepath.Join(name, path), func(_ context.Context, to io.Writer) error {
			file, err := files.Open(path)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			_, err = io.Copy(to, file)
			return err
		})
		return nil
	})
}

// logEnd is a writer that keeps the last maxLogSize bytes.
type logEnd struct{ kept []byte }

func (l *logEnd) Write(p []byte) (int, error) {
	l.kept = append(l.kept, p...)
	// One byte more than is kept shows String that the log was cut.
	l.kept = l.kept[max(0, len(l.kept)-maxLogSize-1):]
	return len(p), nil
}

// String drops a line that was cut, where half of a secret would go unrecognised.
func (l *logEnd) String() string {
	if len(l.kept) <= maxLogSize {
		return string(l.kept)
	}
	_, whole, _ := strings.Cut(string(l.kept), "\n")
	return "[earlier lines left out]\n" + whole
}
