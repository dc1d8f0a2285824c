package workspace

import (
	"context"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/loop/watch"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
)

// goBuilder says how to compile a main package for the place where it will run.
type goBuilder struct {
	*site
	// dir is that of the module in which pkg is built.
	dir, pkg, run string
	mode          manager.Mode
}

func (s *site) builder(pkg, run string) func(manager.Mode) loop.Builder {
	dir, pkg := s.project.Tree().Locate(pkg)
	return func(mode manager.Mode) loop.Builder { return goBuilder{s, dir, pkg, run, mode} }
}

func (b goBuilder) platform(ctx context.Context) (build.Platform, error) {
	if nodes, ok := b.cluster.(pod.Nodes); ok && b.run == manager.Pod {
		arch, err := nodes.Arch(ctx)
		return build.Platform{OS: "linux", Arch: arch}, err
	}
	return build.Host(), nil
}

func (b goBuilder) Inputs(ctx context.Context) (loop.Inputs, error) {
	platform, err := b.platform(ctx)
	if err != nil {
		return nil, err
	}
	return watch.GoInputs(ctx, b.dir, b.pkg, b.project.Main.Tags, platform)
}

func (b goBuilder) Target(ctx context.Context) (build.Target, error) {
	platform, err := b.platform(ctx)
	anyImage := b.run == manager.Pod && b.usersImage
	return build.Target{Package: b.pkg, Options: build.Options{
		Root: b.dir, Tags: strings.Join(b.project.Main.Tags, ","), Ldflags: b.project.LinkerFlags(ctx), Platform: platform,
		Debug: b.mode == manager.Debug, DebugAll: b.Config.DebugAll, Cover: b.Config.Cover != "", OnHost: b.run == manager.Host, AnyImage: anyImage, Zones: anyImage && b.project.Main.Zones,
		Dir: b.Files.Path("build", b.project.Tree().Rel(b.dir)),
	}}, err
}
