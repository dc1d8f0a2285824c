package pod

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build/image"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

func (i *Image) baseImage(ctx context.Context) (engine.Image, error) {
	if i.BaseImage == "" {
		return engine.Image{}, nil
	}
	eng, err := i.cluster.Engine(ctx)
	if err != nil {
		return engine.Image{}, err
	}
	base, err := eng.Inspect(ctx, i.BaseImage)
	if !errors.Is(err, engine.ErrNoImage) {
		return base, err
	}
	if err := eng.Pull(ctx, i.BaseImage); err != nil {
		return base, failure.Hint(fmt.Errorf("pulling the base image: %w", err), "check --base-image")
	}
	return eng.Inspect(ctx, i.BaseImage)
}

// buildAround makes the image from binaries that were compiled on the host.
func (i *Image) buildAround(ctx context.Context, step *term.Step) error {
	dir := i.path("context")
	if err := errors.Join(os.RemoveAll(dir), state.MkdirAll(dir)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	programs, err := i.files()
	if err != nil {
		return err
	}
	if i.BaseImage != "" {
		return i.buildOnBase(ctx, step, dir, programs)
	}

	platform, err := platformOf(ctx, i.cluster)
	if err != nil {
		return err
	}
	var paths []string
	for _, program := range i.Programs {
		paths = append(paths, i.binaries[program.Package].Path)
	}
	base, err := image.Base(ctx, paths...)
	if err != nil {
		return err
	}
	assembled := image.Image{Ref: i.ref, Arch: platform.Arch, Entrypoint: i.Entrypoint, Cmd: i.Cmd, Env: i.Env, Layers: [][]image.File{base, programs}}
	if err := assembled.Write(filepath.Join(dir, "image.tar")); err != nil {
		return err
	}
	if archive := i.archive(); archive != "" {
		if err := errors.Join(os.RemoveAll(i.path("archive")), state.MkdirAll(filepath.Dir(archive))); err != nil {
			return err
		}
		return os.Rename(filepath.Join(dir, "image.tar"), archive)
	}
	return i.runBuilder(ctx, step, i.ref, dir, `cat image.tar | "$ENGINE" load`)
}

// files returns each program at its first path, and links to it at the others.
func (i *Image) files() (files []image.File, err error) {
	for _, program := range i.Programs {
		file, err := image.Executable(program.Paths[0], i.binaries[program.Package].Path)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
		for _, link := range program.Paths[1:] {
			files = append(files, image.File{Path: link, Mode: file.Mode, Link: file.Path})
		}
	}
	return files, nil
}

// writeContext gives dir the files, and a Dockerfile that puts them on a base. Its words are JSON, so they stay text.
func (i *Image) writeContext(dir string, files []image.File) error {
	words := func(words ...string) []byte {
		text, _ := json.Marshal(append([]string{}, words...))
		return text
	}
	dockerfile, sources := fmt.Appendf(nil, "ARG BASE\nFROM $BASE\nUSER %d:%[1]d\n", image.NonRootUser), map[string]string{}
	for n, file := range files {
		if file.Link == "" {
			sources[file.Path] = fmt.Sprint("program", n)
			if err := state.WriteFile(filepath.Join(dir, sources[file.Path]), file.Content, 0o755); err != nil {
				return err
			}
		}
		// The base may have no ln, so a link is a copy.
		dockerfile = fmt.Appendf(dockerfile, "COPY %s\n", words(sources[cmp.Or(file.Link, file.Path)], file.Path))
	}
	for _, variable := range i.Env {
		name, value, _ := strings.Cut(variable, "=")
		dockerfile = fmt.Appendf(dockerfile, "ENV %s=%s\n", name, strings.ReplaceAll(strconv.Quote(value), "$", `\$`))
	}
	dockerfile = fmt.Appendf(dockerfile, "ENTRYPOINT %s\nCMD %s\n", words(i.Entrypoint...), words(i.Cmd...))
	return state.WriteFile(filepath.Join(dir, "Dockerfile"), dockerfile, 0o600)
}

// buildOnBase gives Docker its context through a pipe, for the reason that engine.Pipe gives.
func (i *Image) buildOnBase(ctx context.Context, step *term.Step, dir string, files []image.File) error {
	if err := i.writeContext(dir, files); err != nil {
		return err
	}
	eng, err := i.cluster.Engine(ctx)
	if err != nil {
		return err
	}
	const command = `"$ENGINE" build --build-arg BASE --tag "$IMAGE"`
	if eng.Name != engine.Docker {
		return i.runBuilder(ctx, step, i.ref, dir, command+" .", "BASE="+i.BaseImage)
	}
	var archive bytes.Buffer
	packed := tar.NewWriter(&archive)
	if err := errors.Join(packed.AddFS(os.DirFS(dir)), packed.Close()); err != nil {
		return err
	}
	if err := state.WriteFile(filepath.Join(dir, "context.tar"), archive.Bytes(), 0o600); err != nil {
		return err
	}
	return i.runBuilder(ctx, step, i.ref, dir, "cat context.tar | "+command+" -", "BASE="+i.BaseImage)
}

// buildFromSource runs the project's own build each time, since only its cache knows what it reads.
// The image is named after its content, unless a name is given.
func (i *Image) buildFromSource(ctx context.Context, step *term.Step, name string) error {
	eng, err := i.cluster.Engine(ctx)
	if err != nil {
		return err
	}
	platform, err := platformOf(ctx, i.cluster)
	if err != nil {
		return err
	}
	built := i.repository() + ":built"
	if i.Dockerfile != "" {
		script, env := `"$ENGINE" build --file "$DOCKERFILE" --tag "$IMAGE"`, []string{"DOCKERFILE=" + i.Dockerfile}
		if i.Stage != "" {
			script, env = script+` --target "$STAGE"`, append(env, "STAGE="+i.Stage)
		}
		for name, value := range i.BuildArgs(ctx) {
			script += fmt.Sprintf(` --build-arg "$BUILD_ARG_%d"`, len(env))
			env = append(env, fmt.Sprintf("BUILD_ARG_%d=%s=%s", len(env), name, value))
		}
		err = i.runBuilder(ctx, step, built, i.project.Root, script+" .", env...)
	} else {
		built, err = i.skaffold(step).buildProject(ctx, eng, i.SkaffoldConfig, i.SkaffoldImage, platform)
	}
	if err != nil {
		return err
	}
	info, err := eng.Inspect(ctx, built)
	if err != nil {
		return err
	}
	i.ref = cmp.Or(name, i.repository()+":"+state.Digest(info.ID))
	_, err = eng.Output(ctx, "tag", built, i.ref)
	return err
}

// runBuilder runs a script that leaves ref in the engine. Its inputs are variables, so they stay text.
func (i *Image) runBuilder(ctx context.Context, step *term.Step, ref, dir, script string, env ...string) error {
	eng, err := i.cluster.Engine(ctx)
	if err != nil {
		return err
	}
	env = append(env, "ENGINE="+eng.Name, "IMAGE="+ref)
	info, infoErr := eng.Info(ctx)
	if arch, err := i.cluster.Arch(ctx); infoErr == nil && err == nil && arch != info.Arch {
		script = strings.Replace(script, `"$ENGINE" build`, `"$ENGINE" build --platform "linux/$NODE_ARCH"`, 1)
		env = append(env, "NODE_ARCH="+arch)
	}
	if eng.Name == engine.Docker {
		return i.skaffold(step).buildCustom(ctx, eng, ref, dir, script, env)
	}
	// Skaffold's builders need Docker's API, which Podman and nerdctl do not serve unasked.
	cmd := proc.Command(ctx, "sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(eng.Environ(cmd.Environ()), env...)
	return eng.Explain(ctx, proc.Run(cmd))
}
