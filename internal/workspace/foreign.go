package workspace

import (
	"context"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/build/fileset"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/loop/watch"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
	"github.com/ctrldev/ctrldev/internal/sdk"
	"github.com/ctrldev/ctrldev/internal/state"
)

// foreignBuilder makes what stands for the binary of a manager that is not in Go: a script on the host,
// and in a pod an archive of a Helm or an Ansible operator's files. Any other changes only with its image.
type foreignBuilder struct {
	*site
	seat seat

	// programs has the runtime at each version that the Dockerfile has named.
	programs    map[string]string
	collections sync.Once
}

func (s *site) foreignBuilder(seat seat) func(manager.Mode) loop.Builder {
	b := &foreignBuilder{site: s, seat: seat, programs: map[string]string{}}
	return func(manager.Mode) loop.Builder { return b }
}

func (b *foreignBuilder) path(name string) string {
	dir := "of-" + manager.Program(b.seat.Name)
	if b.onTrial {
		// A predecessor reads its files there while the working tree's are made.
		dir += "-" + state.Digest(b.Files.Root)
	}
	return b.Files.Path("build", dir, name)
}

func (b *foreignBuilder) Inputs(context.Context) (loop.Inputs, error) {
	if b.seat.asItsImage() {
		nothing, err := fileset.New(b.Files.Root)
		return watch.Files{Named: nothing}, err
	}
	watched, err := b.seat.Foreign.Read().Watched()
	return watch.Files{Named: watched, From: b.seat.Foreign.Dockerfile}, err
}

func (b *foreignBuilder) Make(ctx context.Context) (build.Binary, error) {
	if b.seat.asItsImage() {
		return build.Save(b.path("nothing"), nil)
	}
	makings := b.seat.Foreign.Read()
	watched, err := makings.Watched()
	if err != nil {
		return build.Binary{}, err
	}
	script := build.Script{Made: watched.Digest(), Defaults: makings.Env()}
	if makings.Runtime == "" {
		if script.Line, err = makings.ShellLine(); err != nil {
			return build.Binary{}, err
		}
		script.Dir = b.Files.Root
		return script.Write(b.path("script"))
	}

	files, err := makings.Operator().Read()
	if err == nil {
		script.Dir, err = files.Stage(ctx, b.path("files"))
	}
	if err != nil {
		return build.Binary{}, err
	}
	if b.seat.run == manager.Pod {
		archive, err := files.Archive(pod.FilesDir(b.seat.Name))
		if err != nil {
			return build.Binary{}, err
		}
		return build.Save(b.path("files.tar"), archive)
	}
	if err := b.addRuntime(ctx, &script, makings); err != nil {
		return build.Binary{}, err
	}
	return script.Write(b.path("script"))
}

// addRuntime has a script start helm-operator or ansible-operator.
func (b *foreignBuilder) addRuntime(ctx context.Context, script *build.Script, makings project.Makings) (err error) {
	if makings.Runtime == sdk.Ansible {
		if err := sdk.FindAnsible(); err != nil {
			return err
		}
		b.collections.Do(func() {
			if err := sdk.FindCollections(ctx, b.Files.Root); err != nil && ctx.Err() == nil {
				b.UI.Warnf("%v; %s", err, strings.Join(failure.Hints(err), "; "))
			}
		})
		env, err := sdk.AnsibleEnv(b.Files.Home, script.Dir)
		if err != nil {
			return err
		}
		script.Defaults = append(env, script.Defaults...)
	}
	version, _ := makings.Version()
	if b.programs[version] == "" {
		store := sdk.Store{Home: b.Files.Home, UI: b.UI, Mirror: b.Config.SDKMirror, Root: b.Files.Root}
		program, err := store.Program(ctx, sdk.Release{Runtime: makings.Runtime, Version: version})
		if err != nil {
			return err
		}
		b.programs[version] = program
	}
	words := makings.Runtime.CommandLine()
	words[0] = b.programs[version]
	script.Line = "exec " + shellescape.QuoteCommand(words)
	return nil
}

// imageBuilder tells when the image of a manager that is not in Go must be built again. Its binary is only a digest.
type imageBuilder struct {
	files *state.Files
	image project.Image
}

func (b imageBuilder) Inputs(context.Context) (loop.Inputs, error) {
	named, err := b.image.Foreign.Read().ImageFiles()
	return watch.Files{Named: named, From: b.image.Dockerfile}, err
}

func (b imageBuilder) Make(context.Context) (build.Binary, error) {
	named, err := b.image.Foreign.Read().ImageFiles()
	if err != nil {
		return build.Binary{}, err
	}
	dockerfile, err := fileset.New(b.files.Root, b.image.Dockerfile)
	if err != nil {
		return build.Binary{}, err
	}
	return build.Save(b.files.Path("build", "image-"+state.Digest(b.image.Name)), []byte(dockerfile.Digest()+named.Digest()))
}

// foreignImage has an image follow the files that it is built from.
func (s *site) foreignImage(image project.Image, made *pod.Image) loop.Image {
	return loop.Image{Adapter: made, Programs: []loop.Cargo{{
		Builder: func(manager.Mode) loop.Builder { return imageBuilder{s.Files, image} },
		Put:     func(digest build.Binary) { made.Put(image.Dockerfile, digest) },
	}}}
}

// checkDebuggable refuses a manager that Delve cannot debug, and says what serves in its place.
func checkDebuggable(m project.Manager) error {
	if m.Foreign == nil {
		return nil
	}
	err := failure.Usage("`ctrldev debug` runs Go programs under Delve, and %s is %s", manager.Title(m.Name), m.Foreign.Title())
	switch m.Foreign.Runtime {
	case sdk.Helm:
		return failure.Hint(err, "`ctrldev dev -- --zap-log-level=debug` shows how each release changes")
	case sdk.Ansible:
		return failure.Hint(err, "`ctrldev dev --env ANSIBLE_DEBUG_LOGS=true` shows the whole output of each run")
	}
	return failure.Hint(err, "put your language's debugger in its command under `managers`, and use `ctrldev dev --run host`")
}
