package workspace

import (
	"context"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/loop/watch"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// goBuilder says how to compile a main package for the place where it will run.
type goBuilder struct {
	*site
	program project.Manager
	mode    manager.Mode
}

func (b goBuilder) platform(ctx context.Context) (build.Platform, error) {
	if nodes, ok := b.cluster.(*kindcluster.Cluster); ok && b.choice.Run == manager.Pod {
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
	return watch.GoInputs(ctx, b.project.Root, b.program.Package, b.program.Tags, platform)
}

func (b goBuilder) Target(ctx context.Context) (build.Target, error) {
	platform, err := b.platform(ctx)
	return build.Target{Package: b.program.Package, Options: build.Options{
		Root: b.project.Root, Tags: strings.Join(b.program.Tags, ","), Ldflags: b.project.LinkerFlags(ctx), Platform: platform,
		Debug: b.mode == manager.Debug, DebugAll: b.Config.DebugAll, OnHost: b.choice.Run == manager.Host, Dir: b.Files.Path("build"),
	}}, err
}
