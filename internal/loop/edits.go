package loop

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/generate/protosource"
	"github.com/ctrldev/ctrldev/internal/loop/watch"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// work is what some edits call for.
type work struct {
	// files are the edits behind it, and since is when the last of them was seen.
	files []string
	since time.Time

	// code holds the members to compile.
	code sets.Set[int]

	generate, manifests, samples bool
}

// edits turns changed files into work.
type edits struct {
	fleet   *Fleet
	watcher Watcher
	inputs  allInputs
	// sources are the last that were rendered, whether or not the cluster took them.
	sources install.Sources
	// generated holds the files that a generator has written, which are no edits.
	generated map[string]fs.FileInfo

	pending work
	// fresh is true if something was added to pending since it was last tried.
	fresh bool
}

func watchEdits(ctx context.Context, f *Fleet, open func(watch.Set) (Watcher, error)) (e *edits, err error) {
	e = &edits{fleet: f, generated: map[string]fs.FileInfo{}}
	if e.inputs, err = f.listInputs(ctx, nil, nil); err != nil {
		return nil, err
	}
	e.watcher, err = open(e.inputs.Set())
	return e, err
}

func (e *edits) close() { _ = e.watcher.Close() }

func (e *edits) rendered(sources install.Sources) {
	e.sources = sources
	e.track()
}

// failedToRender adds the files that were read to those that are watched, since the mistake may be in a new one.
func (e *edits) failedToRender(sources install.Sources) {
	e.sources.Inputs = sets.List(sets.New(e.sources.Inputs...).Insert(sources.Inputs...))
	e.track()
}

// track watches the inputs as they are now known.
func (e *edits) track() {
	protoRoots, protos := e.fleet.Generator.ProtoInputs()
	set := e.inputs.Set().With(watch.Set{Trees: protoRoots, Paths: slices.Concat(e.sources.Inputs, e.sources.Samples, protos)})
	if err := e.watcher.Replace(set); err != nil {
		e.fleet.UI.Error(err)
	}
}

// add notes what a batch of changed files calls for.
func (e *edits) add(ctx context.Context, files []string) {
	seen := time.Now()
	files = slices.DeleteFunc(files, e.isGenerated)
	root := e.fleet.Files.Root
	// A deleted file is an input only by the old list, and a newly imported one only by the new.
	before := e.inputs
	e.relist(ctx, files)

	generate := e.fleet.Generator.Affected(ctx, files)
	if generate && slices.ContainsFunc(files, protosource.IsSourceName) {
		// The edit may have added an import or a root.
		e.track()
	}
	for _, file := range files {
		code := before.readers(file).Union(e.inputs.readers(file))
		sample := belongsWith(file, e.sources.Samples)
		// After a failed render, the list of its files is out of date.
		rendered := belongsWith(file, e.sources.Inputs) || e.pending.manifests && manifest.IsManifestName(file)
		switch {
		case filepath.Dir(file) == root && file == config.File(root):
			e.fleet.UI.Warnf("%s has changed; it is read when ctrldev starts.", config.FileName)
		case len(code) > 0 || sample || rendered || generate && (filepath.Ext(file) == ".go" || protosource.IsSourceName(file)):
			e.pending.merge(work{files: []string{file}, since: seen, generate: generate, code: code, samples: sample, manifests: rendered})
			e.fresh = true
		}
	}
}

// relist asks again what the managers are built from, if the changed files may have altered that.
func (e *edits) relist(ctx context.Context, changed []string) {
	if !e.inputs.Stale(changed) {
		return
	}
	inputs, err := e.fleet.listInputs(ctx, e.inputs, changed)
	if err != nil {
		e.fleet.UI.Debugf("Keeping the list of the manager's files: %v", err)
		return
	}
	e.inputs = inputs
	e.track()
}

// belongsWith reports whether file is one of paths, or a manifest in or beside one, as a new manifest would be.
func belongsWith(file string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		return file == path || manifest.IsManifestName(file) && (filepath.Dir(file) == filepath.Dir(path) || strings.HasPrefix(file, path+string(filepath.Separator)))
	})
}

func (w *work) merge(other work) {
	for _, file := range other.files {
		if !slices.Contains(w.files, file) {
			w.files = append(w.files, file)
		}
	}
	if other.since.After(w.since) {
		w.since = other.since
	}
	w.generate, w.code = w.generate || other.generate, w.code.Union(other.code)
	w.manifests, w.samples = w.manifests || other.manifests, w.samples || other.samples
}

func (e *edits) take() work {
	todo := e.pending
	e.pending = work{}
	return todo
}

// putBack keeps unfinished work for the next reload, which is named after the newer edits.
func (e *edits) putBack(todo work) {
	todo.files = nil
	e.pending.merge(todo)
}

// ignore records files as a generator has just left them.
func (e *edits) ignore(files []string) {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			e.generated[file] = info
		}
	}
}

func (e *edits) isGenerated(file string) bool {
	written, known := e.generated[file]
	if !known {
		return false
	}
	now, err := os.Stat(file)
	return err == nil && now.ModTime().Equal(written.ModTime()) && now.Size() == written.Size()
}

// name says which files are behind some work. A retry has none.
func (e *edits) name(todo work) string {
	if len(todo.files) == 0 {
		return "retry"
	}
	name := todo.files[0]
	if relative, err := filepath.Rel(e.fleet.Files.Root, name); err == nil {
		name = relative
	}
	if more := len(todo.files) - 1; more > 0 {
		return fmt.Sprintf("%s and %d more", name, more)
	}
	return name
}
