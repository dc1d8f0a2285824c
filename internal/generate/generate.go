// Package generate runs a project's own generators with its pinned controller-gen, and the one for
// its protobuf APIs; and of those only the ones that read something that has changed.
package generate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/generate/protosource"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Generator is safe for concurrent use, also by several processes. Its methods return the
// absolute paths of the files whose content changed. A generator that has started is left to
// finish even if the context ends, since it may be halfway through a tracked file.
type Generator struct {
	project *project.Project
	home    state.Home
	ui      *term.UI
	once    term.Once
	// dir holds the record and the lock. It is a cache, so it outlives the project's cluster.
	dir string
	// id tells this command from later ones.
	id string

	mu     sync.Mutex
	tree   *gosource.Tree
	protos protosource.Sources
}

// New returns the Generator of a project.
func New(p *project.Project, home state.Home, ui *term.UI) *Generator {
	dir := filepath.Join(home.Cache, "generate", home.Project(p.Root).Name)
	return &Generator{project: p, home: home, ui: ui, dir: dir, id: rand.Text(), tree: p.Tree(), protos: p.Generators.Proto}
}

// Run brings code and manifests up to date. If a generator cannot run on this machine and the
// project has generated files, it warns and leaves them as they are.
func (g *Generator) Run(ctx context.Context) (changed []string, err error) {
	return g.update(ctx, func(batch) bool { return true })
}

// Code is the part of Run that must come before a compile. It writes manifests too where that costs next to nothing.
func (g *Generator) Code(ctx context.Context) (changed []string, err error) {
	return g.update(ctx, batch.writesCode)
}

// Manifests is the part of Run that may go on beside a compile.
func (g *Generator) Manifests(ctx context.Context) (changed []string, err error) {
	return g.update(ctx, func(b batch) bool { return !b.writesCode() })
}

// Affected reports whether Run has anything to do, now that files have changed.
func (g *Generator) Affected(ctx context.Context, files []string) bool {
	if g.project.Config.NoGenerate || len(files) == 0 {
		return false
	}
	job, err := g.newJob(ctx)
	return err != nil || job.generators.Exist() && (!job.planned() || len(job.pending()) > 0)
}

// Force runs every generator, whatever has changed and whatever the settings say.
func (g *Generator) Force(ctx context.Context) (changed []string, err error) {
	job, unlock, err := g.lockedJob(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if !job.generators.Exist() {
		return nil, errNoGenerators()
	}
	job.record = record{Outputs: outputs{}}
	if err := job.plan(ctx); err != nil {
		return nil, err
	}
	return job.run(ctx, batches(job.record.Tasks), true)
}

func errNoGenerators() error {
	return failure.Hint(errors.New("this project has no generators: no make target manifests or generate, and no .proto file with +"+protosource.KindMarker),
		"list its commands under generators in ctrldev.yaml")
}

func (g *Generator) update(ctx context.Context, wanted func(batch) bool) (changed []string, err error) {
	if g.project.Config.NoGenerate || !g.project.Generators.Exist() {
		return nil, nil
	}
	job, unlock, err := g.lockedJob(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := job.plan(ctx); err != nil {
		if ctx.Err() != nil || !job.hasGeneratedFiles() {
			return nil, err
		}
		g.once.Say(g.ui.Warnf, skipMessage(err))
		return nil, nil
	}
	if err := job.trustCommitted(ctx); err != nil {
		return nil, err
	}
	todo := slices.DeleteFunc(batches(job.pending()), func(b batch) bool { return !wanted(b) })
	changed, err = job.run(ctx, todo, false)
	for _, task := range job.record.Tasks {
		if task.Skipped != "" && err == nil {
			g.once.Say(g.ui.Warnf, task.Skipped)
		}
	}
	return changed, failure.Hint(err, "--no-generate uses the generated files as they are")
}

// lockedJob waits for any generators that are running, and then looks at the project as they left it.
func (g *Generator) lockedJob(ctx context.Context) (j *job, unlock func(), err error) {
	unlock, err = state.Lock(ctx, filepath.Join(g.dir, "lock"), func() { g.ui.Debugf("Waiting for the generators that are running") })
	if err != nil {
		return nil, nil, err
	}
	if j, err = g.newJob(ctx); err != nil {
		unlock()
		return nil, nil, err
	}
	return j, unlock, nil
}

func skipMessage(err error) string {
	lines := []string{fmt.Sprintf("using the generated files as they are, because %v", err)}
	for _, hint := range failure.Hints(err) {
		lines = append(lines, "next: "+hint)
	}
	return strings.Join(lines, "\n")
}

// rescan returns the module's files as they are now.
func (g *Generator) rescan(ctx context.Context) (*gosource.Tree, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	tree, err := gosource.Scan(ctx, g.project.Root, g.tree)
	if err == nil {
		g.tree = tree
	}
	return tree, err
}
