package pod

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/build/image"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// repository is the name of the manager's images, and this project's alone.
func (r *Runner) repository() string { return "localhost/ctrldev/" + r.project.Name }

func (r *Runner) prepareManagerImage(ctx context.Context, binary build.Binary) error {
	step := r.ui.Step("Building the image")
	defer step.Close()
	if err := state.MkdirAll(r.path("")); err != nil {
		return err
	}
	if r.opts.ownImage() {
		if err := r.buildFromSource(ctx, step, ""); err != nil {
			return err
		}
		step.Done("Built the image from %s", filepath.Base(cmp.Or(r.opts.Dockerfile, r.opts.SkaffoldConfig)))
		return nil
	}

	base, err := r.baseImage(ctx)
	if err != nil {
		return err
	}
	r.images.manager = r.repository() + ":" + state.Digest(binary.ID, base.ID)
	if last, err := r.record(); err != nil || last.Image == r.images.manager {
		return err
	}
	if err := r.buildAround(ctx, binary, step); err != nil {
		return err
	}
	step.Done("Built the image")
	return nil
}

func (r *Runner) baseImage(ctx context.Context) (engine.Image, error) {
	if r.opts.BaseImage == "" {
		return engine.Image{}, nil
	}
	eng, err := r.cluster.Engine(ctx)
	if err != nil {
		return engine.Image{}, err
	}
	base, err := eng.Inspect(ctx, r.opts.BaseImage)
	if !errors.Is(err, engine.ErrNoImage) {
		return base, err
	}
	if err := eng.Pull(ctx, r.opts.BaseImage); err != nil {
		return base, failure.Hint(fmt.Errorf("pulling the base image: %w", err), "check --base-image")
	}
	return eng.Inspect(ctx, r.opts.BaseImage)
}

// buildAround makes the manager's image from a binary that was compiled on the host.
func (r *Runner) buildAround(ctx context.Context, binary build.Binary, step *term.Step) error {
	dir := r.path("context")
	if err := errors.Join(os.RemoveAll(dir), state.MkdirAll(dir)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program, err := image.Executable(imageBinary, binary.Path)
	if err != nil {
		return err
	}

	if r.opts.BaseImage != "" {
		dockerfile := fmt.Sprintf("ARG BASE\nFROM $BASE\nCOPY manager %s\nUSER %d:%[2]d\nENTRYPOINT [%[1]q]\n", imageBinary, image.NonRootUser)
		if err := errors.Join(
			state.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(dockerfile), 0o600),
			state.WriteFile(filepath.Join(dir, "manager"), program.Content, 0o755),
		); err != nil {
			return err
		}
		return r.buildOnBase(ctx, step, dir)
	}

	platform, err := r.platform(ctx)
	if err != nil {
		return err
	}
	base, err := image.Base(ctx)
	if err != nil {
		return err
	}
	assembled := image.Image{Ref: r.images.manager, Arch: platform.Arch, Entrypoint: []string{imageBinary}, Layers: [][]image.File{base, {program}}}
	if err := assembled.Write(filepath.Join(dir, "image.tar")); err != nil {
		return err
	}
	return r.runBuilder(ctx, step, r.images.manager, dir, `cat image.tar | "$ENGINE" load`)
}

// buildOnBase builds the Dockerfile in dir. Docker gets dir through a pipe, for the reason that engine.Pipe gives.
func (r *Runner) buildOnBase(ctx context.Context, step *term.Step, dir string) error {
	eng, err := r.cluster.Engine(ctx)
	if err != nil {
		return err
	}
	const command = `"$ENGINE" build --build-arg BASE --tag "$IMAGE"`
	if eng.Name != engine.Docker {
		return r.runBuilder(ctx, step, r.images.manager, dir, command+" .", "BASE="+r.opts.BaseImage)
	}
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	if err := errors.Join(files.AddFS(os.DirFS(dir)), files.Close()); err != nil {
		return err
	}
	if err := state.WriteFile(filepath.Join(dir, "context.tar"), archive.Bytes(), 0o600); err != nil {
		return err
	}
	return r.runBuilder(ctx, step, r.images.manager, dir, "cat context.tar | "+command+" -", "BASE="+r.opts.BaseImage)
}

// buildFromSource runs the project's own build each time, since only its cache knows what it reads.
// The image is named after its content, unless a name is given.
func (r *Runner) buildFromSource(ctx context.Context, step *term.Step, name string) error {
	eng, err := r.cluster.Engine(ctx)
	if err != nil {
		return err
	}
	platform, err := r.platform(ctx)
	if err != nil {
		return err
	}
	built := r.repository() + ":built"
	if r.opts.Dockerfile != "" {
		script, env := `"$ENGINE" build --file "$DOCKERFILE" --tag "$IMAGE"`, []string{"DOCKERFILE=" + r.opts.Dockerfile}
		for name, value := range r.opts.BuildArgs(ctx) {
			script += fmt.Sprintf(` --build-arg "$BUILD_ARG_%d"`, len(env))
			env = append(env, fmt.Sprintf("BUILD_ARG_%d=%s=%s", len(env), name, value))
		}
		err = r.runBuilder(ctx, step, built, r.project.Root, script+" .", env...)
	} else {
		built, err = r.skaffold(step).buildProject(ctx, eng, r.opts.SkaffoldConfig, r.opts.SkaffoldImage, platform)
	}
	if err != nil {
		return err
	}
	info, err := eng.Inspect(ctx, built)
	if err != nil {
		return err
	}
	r.images.manager = cmp.Or(name, r.repository()+":"+state.Digest(info.ID))
	_, err = eng.Output(ctx, "tag", built, r.images.manager)
	return err
}

// runBuilder runs a script that leaves ref in the engine. Its inputs are variables, so they stay text.
func (r *Runner) runBuilder(ctx context.Context, step *term.Step, ref, dir, script string, env ...string) error {
	eng, err := r.cluster.Engine(ctx)
	if err != nil {
		return err
	}
	env = append(env, "ENGINE="+eng.Name, "IMAGE="+ref)
	if eng.Name == engine.Docker {
		return r.skaffold(step).buildCustom(ctx, eng, ref, dir, script, env)
	}
	// Skaffold's builders need Docker's API, which Podman and nerdctl do not serve unasked.
	cmd := proc.Command(ctx, "sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(eng.Environ(cmd.Environ()), env...)
	return eng.Explain(ctx, proc.Run(cmd))
}
