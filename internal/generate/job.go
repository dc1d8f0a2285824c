package generate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ctrldev/ctrldev/internal/generate/protosource"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	recordVersion = 1
	shownLines    = 15
)

// record is what is known of earlier runs.
type record struct {
	// Tooling is the digest of what Tasks were planned from.
	Tooling string  `json:"tooling"`
	Tasks   []*task `json:"tasks"`
	Outputs outputs `json:"outputs"`
}

// job is one look at the project, and the generation that follows from it.
type job struct {
	*Generator
	generators project.Generators
	inputs     *inputs
	tooling    string
	// protoDigest is taken before anything runs, so that a save during a run calls for another.
	protoDigest string
	record      record
	// complaints are those of scripts that lacked a program and exited well. Many a Makefile asks for one that it does not need.
	complaints []string
}

// warnOfComplaints is for a run that has changed files, for which a missing program may be the reason.
func (j *job) warnOfComplaints(changed []string) {
	for _, complaint := range j.complaints {
		if len(changed) > 0 {
			j.once.Say(j.ui.Warnf, complaint)
		}
	}
}

func (g *Generator) newJob(ctx context.Context) (*job, error) {
	tree, err := g.rescan(ctx)
	if err != nil {
		return nil, err
	}
	j := &job{Generator: g, generators: g.project.FindGenerators(tree)}
	g.mu.Lock()
	g.protos = j.generators.Proto
	g.mu.Unlock()
	if j.inputs, err = readInputs(tree); err != nil {
		return nil, err
	}
	if j.generators.Proto.Exist() {
		// ctrldev is the generator, so another build of it counts as a change.
		j.protoDigest = state.Digest(proc.Edition(), j.protoProject().Digest())
	}
	// Which .proto files there are is their task's input. It must not make the others run again.
	planned := j.generators
	planned.Proto = protosource.Sources{HasOutput: planned.Proto.Exist()}
	parts := []string{fmt.Sprint(planned)}
	for _, name := range j.generators.Files {
		data, _ := os.ReadFile(filepath.Join(g.project.Root, name))
		parts = append(parts, string(data))
	}
	j.tooling = state.Digest(parts...)
	// A record that cannot be read costs one needless run.
	if state.Load(j.recordFile(), recordVersion, &j.record) != nil || j.record.Outputs == nil {
		j.record = record{Outputs: outputs{}}
	}
	for _, task := range j.record.Tasks {
		if task.UnavailableTo != "" && task.UnavailableTo != g.id {
			task.Done, task.Skipped, task.UnavailableTo = "", "", ""
		}
	}
	return j, nil
}

func (j *job) recordFile() string { return filepath.Join(j.dir, "record.json") }

func (j *job) planned() bool { return j.record.Tooling == j.tooling }

func (j *job) plan(ctx context.Context) error {
	if j.planned() {
		return nil
	}
	tasks, err := plan(ctx, j.project.Root, j.generators)
	if err == nil {
		j.record.Tooling, j.record.Tasks = j.tooling, tasks
	}
	return err
}

// digest is of what a task would read now.
func (j *job) digest(t *task) string {
	if t.Proto {
		return j.protoDigest
	}
	var parts []string
	for _, aspect := range t.Reads {
		parts = append(parts, j.inputs.digest(aspect))
	}
	return state.Digest(parts...)
}

func (j *job) pending() (pending []*task) {
	for _, code := range []bool{true, false} {
		if !j.record.Outputs.damaged(code) {
			continue
		}
		j.record.Outputs.forget(code)
		// Whatever writes code may write manifests too.
		for _, task := range j.record.Tasks {
			if task.Code == code || task.Command != nil || task.Proto {
				task.Done = "outdated"
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(j.record.Tasks), func(t *task) bool { return t.Done == j.digest(t) })
}

// run runs the batches in order. If nobody asked for that, it puts up with what it can, and
// spares the project changes that make no difference.
func (j *job) run(ctx context.Context, todo []batch, asked bool) (changed []string, err error) {
	if len(todo) == 0 {
		return nil, nil
	}
	step := j.ui.Step("Generating")
	defer step.Close()
	dirs := append([]string{j.project.Root}, j.inputs.tree.Module.LocalDependencies()...)
	before := takeSnapshot(dirs, false)
	tool := sync.OnceValues(func() (string, error) { return j.tool(ctx, j.generators, step.Update) })
	intact := before
	for i, next := range todo {
		if err = ctx.Err(); err != nil {
			break
		}
		if i > 0 {
			intact = takeSnapshot(dirs, false)
		}
		step.Update("%s", next)
		for _, task := range next {
			task.Skipped, task.UnavailableTo = "", ""
		}
		if err = j.runInPlace(ctx, tool, next, step, intact); err != nil {
			if !asked {
				err = j.tolerate(next, err)
			}
			// controller-gen writes what it can of types that it could not load, which does not even compile.
			if restoreErr := intact.restoreGenerated(dirs); restoreErr != nil {
				err = errors.Join(err, restoreErr)
			}
		}
		for _, task := range next {
			// A failed task may have written some of its files, so even its former input needs a new run.
			if task.Done = j.digest(task); err != nil {
				task.Done = "failed"
			}
		}
		if err != nil {
			break
		}
	}
	if !asked {
		err = errors.Join(err, j.undoCosmetics(context.WithoutCancel(ctx)))
	}
	after := takeSnapshot(dirs, false)
	j.record.Outputs.update(before, after)
	changed = after.changedSince(before)
	j.warnOfComplaints(changed)
	return changed, errors.Join(err, state.Save(j.recordFile(), recordVersion, j.record))
}

func (j *job) runInPlace(ctx context.Context, tool func() (string, error), b batch, step *term.Step, before snapshot) error {
	if b[0].Proto {
		files, err := j.runProto(ctx, j.project.Root, step.Update)
		j.record.Outputs.claim(files)
		return err
	}
	path, err := tool()
	if err != nil {
		return err
	}
	step.Update("%s", b)
	defer context.AfterFunc(ctx, func() { step.Update("letting %s finish, so that no file is left half written", b) })()
	return j.runBatch(context.WithoutCancel(ctx), j.project.Root, path, b, before)
}

// runBatch also fails a script that exits well and has emptied a file of CRDs. before has the files as they were.
func (j *job) runBatch(ctx context.Context, root, tool string, b batch, before snapshot) error {
	command := b.command(j.inputs)
	if command == nil {
		return nil
	}
	j.ui.Debugf("Running %s", strings.Join(command, " "))
	var output bytes.Buffer
	cmd := newCommand(ctx, root, tool, command)
	cmd.Stdout, cmd.Stderr = &output, &output
	err := cmd.Run()
	if b[0].Command != nil {
		emptied, restoreErr := before.restoreEmptied()
		if len(emptied) > 0 && err == nil {
			err = fmt.Errorf("it left no CRD in %s, which is kept as it was", strings.TrimPrefix(manifest.Summarize(emptied), root+string(filepath.Separator)))
		}
		err = errors.Join(err, restoreErr)
	}
	if err == nil {
		if names := missingPrograms(output.String()); names != "" {
			j.complaints = append(j.complaints, fmt.Sprintf("`%s` could not run %s:\n%s", b, names, proc.Indent(gist(output.String(), root))))
		}
		return nil
	}
	err = &proc.Error{Command: "`" + b.String() + "`", Output: gist(output.String(), root), Err: err}
	if blamed := blameTool(ctx, j.generators, output.String(), err); blamed != nil {
		return blamed
	}
	return hintAt(err, output.String())
}

// gist returns the lines of a generator's output that name the cause, with paths from the root.
func gist(output, root string) string {
	output = strings.ReplaceAll(output, root+string(filepath.Separator), "")
	if _, cause, panicked := strings.Cut(output, "panic: "); panicked {
		cause, _, _ = strings.Cut(cause, "\n")
		return "panic: " + cause
	}
	// controller-gen follows some errors with its whole manual.
	output, _, _ = strings.Cut(output, "\nUsage:\n")
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "run `") && strings.Contains(line, " -w`") || line == "Error: not all generators ran successfully"
	})
	return proc.LastLines(strings.Join(slices.Compact(lines), "\n"), shownLines)
}
