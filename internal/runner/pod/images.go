package pod

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/build/image"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

//go:embed supervisor/*.go
var supervisorSource embed.FS

// images are those of the manager's pod. Their tags follow their content.
type images struct {
	manager                 string
	supervisor, debugHelper helperImage
}

// helperImage is an init container's image. It has an archive unless the node pulls it.
type helperImage struct{ ref, archive string }

// Prepare makes the pod's images.
func (r *Runner) Prepare(ctx context.Context, binary build.Binary) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.prepareManagerImage(ctx, binary) })
	if r.opts.supervised() {
		group.Go(func() error { return r.prepareHelpers(ctx) })
	}
	return group.Wait()
}

func (r *Runner) prepareHelpers(ctx context.Context) error {
	step := r.ui.Step("Building the pod's helpers")
	defer step.Close()
	platform, err := r.platform(ctx)
	if err != nil {
		return err
	}
	source, err := fs.Sub(supervisorSource, "supervisor")
	if err != nil {
		return err
	}
	supervisor, err := build.Program(ctx, r.project.Home, "supervisor", source, platform)
	if err != nil {
		return err
	}
	r.images.supervisor, err = r.helper("supervisor", platform, supervisor, supervisor, "/supervisor", supervisorDir)
	if err != nil || r.opts.Mode != manager.Debug {
		return err
	}

	if r.opts.HelpersRegistry != "" {
		r.images.debugHelper = helperImage{ref: strings.TrimSuffix(r.opts.HelpersRegistry, "/") + "/go"}
		return nil
	}
	step.Update("Delve %s, once", debug.DelveVersion)
	delve, err := build.Tool(ctx, r.project.Home, debug.DelvePackage, debug.DelveVersion, platform)
	if err != nil {
		return err
	}
	r.images.debugHelper, err = r.helper("duct-tape/go", platform, supervisor, delve, delveInHelperDir, debugHelperDir)
	return err
}

// helper returns an image that copies program to dir/name, with the supervisor in place of a shell.
func (r *Runner) helper(repository string, platform build.Platform, supervisor, program, name, dir string) (helperImage, error) {
	// The programs' paths follow their content.
	tag := state.Digest(supervisor, program)
	helper := helperImage{ref: "localhost/ctrldev/" + repository + ":" + tag, archive: r.path("helper-" + tag + ".tar")}
	if _, err := os.Stat(helper.archive); err == nil {
		return helper, nil
	}
	const payload = "/duct-tape"
	copier, copierErr := image.Executable("/supervisor", supervisor)
	copied, copiedErr := image.Executable(payload+name, program)
	if err := errors.Join(copierErr, copiedErr, state.MkdirAll(r.path(""))); err != nil {
		return helper, err
	}
	staged := helper.archive + ".partial"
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
func (r *Runner) loadImages(ctx context.Context, binary build.Binary, step *term.Step) error {
	engine, err := r.cluster.Engine(ctx)
	if err != nil {
		return err
	}
	// Prepare trusts the record, but the engine may have been pruned since.
	if present, err := engine.HasImage(ctx, r.images.manager); err != nil {
		return err
	} else if !present {
		if r.opts.ownImage() {
			err = r.buildFromSource(ctx, step, r.images.manager)
		} else {
			err = r.buildAround(ctx, binary, step)
		}
		if err != nil {
			return err
		}
	}
	all := []string{r.images.manager, r.images.supervisor.archive, r.images.debugHelper.archive}
	return r.cluster.LoadImages(ctx, slices.DeleteFunc(all, func(image string) bool { return image == "" })...)
}

// removeImages frees the room of the manager's earlier images. Failing to is no reason to stop.
func (r *Runner) removeImages(ctx context.Context, keep string) {
	if err := errors.Join(r.cluster.RemoveImages(ctx, r.repository(), keep), r.removeFromEngine(ctx, keep)); err != nil {
		r.ui.Debugf("Keeping the manager's old images: %v", err)
	}
}

func (r *Runner) removeFromEngine(ctx context.Context, keep string) error {
	engine, err := r.cluster.Engine(ctx)
	if err != nil {
		return err
	}
	listed, err := engine.Output(ctx, "images", "--format", "{{.Repository}}:{{.Tag}}", r.repository())
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(strings.Fields(string(listed)), func(ref string) bool {
		return ref == keep || !strings.HasPrefix(ref, r.repository()+":")
	})
	if len(old) == 0 {
		return nil
	}
	if _, err := engine.Output(ctx, append([]string{"rmi"}, old...)...); err != nil {
		return fmt.Errorf("removing the manager's images: %w", err)
	}
	return nil
}
