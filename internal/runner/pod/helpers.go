package pod

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/build/image"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// helperImage is an init container's image. It has an archive unless the node pulls it.
type helperImage struct{ ref, archive string }

// Prepare makes the pod's images.
func (r *Runner) Prepare(ctx context.Context, binary build.Binary) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.opts.Image.prepare(ctx, r.opts.Package, binary) })
	if r.opts.supervised() || r.opts.CoverDir != "" || guest.Of(r.project.Dir) != nil {
		group.Go(func() error { return r.prepareHelpers(ctx) })
	}
	return group.Wait()
}

func (r *Runner) prepareHelpers(ctx context.Context) error {
	step := r.ui.Step("Building the pod's helpers")
	defer step.Close()
	platform, err := platformOf(ctx, r.cluster)
	if err != nil {
		return err
	}
	if r.key, err = agent.LoadKey(ctx, r.project); err != nil {
		return err
	}
	supervisor, err := agent.Build(ctx, r.project.Home, platform)
	if err != nil {
		return err
	}
	r.supervisor, err = r.helper("supervisor", platform, supervisor, supervisor, agent.Path, supervisorDir)
	if err != nil || r.opts.Mode != manager.Debug {
		return err
	}

	if r.opts.HelpersRegistry != "" {
		r.debugHelper = helperImage{ref: strings.TrimSuffix(r.opts.HelpersRegistry, "/") + "/go"}
		return nil
	}
	step.Update("Delve %s, once", debug.DelveVersion)
	delve, err := build.Tool(ctx, r.project.Home, debug.DelvePackage, debug.DelveVersion, platform)
	if err != nil {
		return err
	}
	r.debugHelper, err = r.helper("duct-tape/go", platform, supervisor, delve, delveInHelperDir, debugHelperDir)
	return err
}

// helper returns an image that copies program to dir/name, with the supervisor in place of a shell.
func (r *Runner) helper(repository string, platform build.Platform, supervisor, program, name, dir string) (helperImage, error) {
	// The programs' paths follow their content.
	ref := r.cluster.Repository(repository) + ":" + state.Digest(supervisor, program)
	helper := helperImage{ref: ref, archive: r.project.Path(manager.Pod, "helper-"+state.Digest(ref)+".tar")}
	if _, err := os.Stat(helper.archive); err == nil {
		return helper, nil
	}
	const payload = "/duct-tape"
	copier, copierErr := image.Executable(agent.Path, supervisor)
	copied, copiedErr := image.Executable(payload+name, program)
	if err := errors.Join(copierErr, copiedErr, state.MkdirAll(filepath.Dir(helper.archive))); err != nil {
		return helper, err
	}
	// The runners of other managers may be writing the same.
	staged := helper.archive + ".partial-" + manager.Program(r.opts.Name)
	assembled := image.Image{
		Ref: helper.ref, Arch: platform.Arch,
		Entrypoint: []string{copier.Path, "copy", payload, dir}, Layers: [][]image.File{{copier, copied}},
	}
	if err := assembled.Write(staged); err != nil {
		return helper, err
	}
	return helper, os.Rename(staged, helper.archive)
}

// loadImages puts the pod's images on the nodes.
func (r *Runner) loadImages(ctx context.Context) error {
	archives := slices.DeleteFunc([]string{r.supervisor.archive, r.debugHelper.archive}, func(archive string) bool { return archive == "" })
	return r.opts.Image.load(ctx, archives...)
}

// TunnelContainer puts the agent's image on the nodes, and returns a container that passes its pod's calls on to the named manager on the host.
func TunnelContainer(ctx context.Context, project *state.Files, ui *term.UI, nodes Nodes, name string) (*corev1.Container, error) {
	r := New(project, ui, nodes, Options{Options: manager.Options{Name: name}})
	if err := r.prepareHelpers(ctx); err != nil {
		return nil, err
	}
	return new(agent.Container("ctrldev-tunnel", r.supervisor.ref, "tunnel", agent.Loopback(agent.TunnelPort), r.key.Lock())), nodes.LoadImages(ctx, r.supervisor.archive)
}
