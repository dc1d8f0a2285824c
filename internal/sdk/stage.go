package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/state"
)

// keptStages leaves a manager its files through that many saves that do not reach it.
const keptStages = 16

// ansibleYAML matches what Ansible reads as YAML. A role's templates and files may hold anything.
var ansibleYAML = regexp.MustCompile(`^(roles/[^/]+/(tasks|handlers|defaults|vars|meta)/.*|playbooks/[^/]+)\.ya?ml$`)

// Stage returns a directory below parent that holds the files and never changes, once they have been found fit to run.
func (f Files) Stage(ctx context.Context, parent string) (dir string, err error) {
	dir = filepath.Join(parent, f.digest())
	if os.Chtimes(dir, time.Time{}, time.Now()) == nil {
		return dir, nil
	}
	moved, err := f.movedTo(dir)
	if err != nil {
		return "", err
	}
	draft := filepath.Join(parent, "draft")
	if err := os.RemoveAll(draft); err != nil {
		return "", err
	}
	for name, member := range moved.byName {
		target := filepath.Join(draft, name)
		if err := errors.Join(state.MkdirAll(filepath.Dir(target)), os.WriteFile(target, member.content, member.mode)); err != nil {
			return "", err
		}
	}
	if err := f.vet(ctx, draft); err != nil {
		return "", err
	}
	prune(parent)
	return dir, os.Rename(draft, dir)
}

// prune ignores failures, which only cost room until `ctrldev down`.
func prune(parent string) {
	entries, _ := os.ReadDir(parent)
	used := func(entry os.DirEntry) (at time.Time) {
		if info, err := entry.Info(); err == nil {
			at = info.ModTime()
		}
		return at
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return used(b).Compare(used(a)) })
	for _, old := range entries[min(len(entries), keptStages):] {
		_ = os.RemoveAll(filepath.Join(parent, old.Name()))
	}
}

// vet finds what is broken whatever the custom resources say. The rest shows in their status.
func (f Files) vet(ctx context.Context, dir string) error {
	_, handlers, err := parseWatches(f.byName[WatchesFile].content)
	if err != nil {
		return err
	}
	var parsed, playbooks []string
	for _, h := range handlers {
		name, _ := f.inImage(h.Value)
		if h.key == roleKey && !path.IsAbs(h.Value) {
			name = path.Join("roles", name)
		}
		switch {
		case !f.has(name) && f.mayBeInstalled(h):
		case !f.has(name):
			return failure.Hint(fmt.Errorf("%s:%d: the %s %s is not among the operator's files", WatchesFile, h.Line, h.key, h.Value),
				"correct the path, or have the Dockerfile COPY it there")
		case h.key == playbookKey:
			playbooks = append(playbooks, path.Clean(name))
		case h.key == chartKey && !slices.Contains(parsed, name):
			if parsed = append(parsed, name); ctx.Err() != nil {
				return ctx.Err()
			} else if err := render.ParseChart(ctx, filepath.Join(dir, name)); err != nil {
				cause := strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
				return errors.Join(ctx.Err(), failure.Hint(fmt.Errorf("the chart %s is broken: %s", name, cause), "correct the chart"))
			}
		}
	}
	for _, name := range f.names() {
		if f.operator.Runtime == Ansible && (ansibleYAML.MatchString(name) || slices.Contains(playbooks, name)) {
			if err := parseYAML(f.byName[name].content); err != nil {
				return failure.Hint(fmt.Errorf("%s: %w", f.byName[name].source, err), "correct the YAML")
			}
		}
	}
	return nil
}

// mayBeInstalled is true of what may come from a collection, from Ansible Galaxy or from a variable.
func (f Files) mayBeInstalled(h handler) bool {
	required, _ := readRequirements(f.operator.Root)
	return h.key != chartKey && strings.Contains(h.Value, "$") || h.key == roleKey && (strings.Count(h.Value, ".") == 2 || len(required.Roles) > 0)
}

func parseYAML(text []byte) error {
	for decoder := yaml.NewDecoder(strings.NewReader(string(manifest.UTF8(text)))); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
