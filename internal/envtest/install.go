package envtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// installation gathers one version's programs in a scratch directory, source by source. It needs the store's lock.
type installation struct {
	*Store
	root   root
	spec   versions.Spec
	staged Assets
	// passed says why each source that was tried did not serve.
	passed []string
}

func (s *Store) install(ctx context.Context, r root, spec versions.Spec, need []Program) (Assets, error) {
	in := &installation{Store: s, root: r, spec: spec, staged: Assets{Dir: r.scratch("staged")}}
	if err := state.MkdirAll(in.staged.Dir); err != nil {
		return Assets{}, err
	}
	release, err := in.chooseRelease(ctx)
	if err != nil {
		return Assets{}, err
	}
	target := r.assets(release)
	missing := func() []Program { return in.staged.Missing(target.Missing(need...)...) }

	// The downloads have no etcd, and the index has already been asked for the API server.
	extras := slices.DeleteFunc(missing(), func(p Program) bool { return p != ControllerManager && p != Scheduler })
	if len(extras) > 0 && s.downloadsServers() {
		if err := in.tryNext(ctx, "Kubernetes downloads", s.download(ctx, release, extras, in.staged)); err != nil {
			return Assets{}, err
		}
	} else if len(extras) > 0 && s.opts.Mirror != Off {
		if err := in.tryNext(ctx, "releases of ctrldev", s.fromPublished(ctx, release, extras, r.scratch("published"), in.staged)); err != nil {
			return Assets{}, err
		}
	}
	if rest := slices.DeleteFunc(missing(), func(p Program) bool { return p == Kubectl }); len(rest) > 0 {
		module, err := s.FetchModules(ctx, r.scratch("modules"), release.String(), rest...)
		if err == nil {
			err = s.Build(ctx, module, build.Host(), in.staged)
		}
		if err != nil {
			return Assets{}, in.giveUp(ctx, err)
		}
	}
	return target, in.commit(target)
}

// chooseRelease settles the exact version: one that is partly stored, else the index's, which it installs,
// else the module proxy's.
func (in *installation) chooseRelease(ctx context.Context) (versions.Concrete, error) {
	if release, ok := in.root.find(ctx, in.spec, []Program{Etcd, APIServer}); ok {
		return release, nil
	}
	if in.opts.Index != Off {
		release, err := in.fromIndex(ctx)
		if err == nil {
			return release, nil
		}
		if err := in.tryNext(ctx, "release index", err); err != nil {
			return release, err
		}
	}
	module, err := in.fetchModules(ctx, in.root.scratch("candidates"), in.spec, []Program{Etcd, APIServer})
	if err != nil {
		return module.Release, in.giveUp(ctx, err)
	}
	return module.Release, nil
}

func (in *installation) fromIndex(ctx context.Context) (versions.Concrete, error) {
	release, archive, err := in.lookUp(ctx, in.spec)
	if err != nil {
		return release, err
	}
	if !in.spec.Matches(release) {
		return *in.spec.AsConcrete(), in.fromOtherPatch(ctx, release, archive)
	}
	target := in.root.assets(release)
	if target.has(Etcd, APIServer) {
		return release, nil
	}
	if err := in.fromArchive(ctx, release, archive, in.root.scratch("archive"), in.staged); err != nil {
		return release, err
	}
	return release, in.commit(target)
}

// fromOtherPatch installs a patch version that the index lacks, as it does most: its API server from the
// Kubernetes downloads, and the rest from the index's archive of another patch.
func (in *installation) fromOtherPatch(ctx context.Context, other versions.Concrete, from archive) error {
	release := *in.spec.AsConcrete()
	lacking := fmt.Errorf("it has no Kubernetes %s, though --k8s %d.%d would download its %s", release, other.Major, other.Minor, other)
	if !in.downloadsServers() {
		return lacking
	}
	exact := Assets{Dir: in.root.scratch("exact")}
	if err := state.MkdirAll(exact.Dir); err != nil {
		return err
	}
	if err := in.download(ctx, release, []Program{APIServer}, exact); err != nil {
		return fmt.Errorf("%w; %w", lacking, err)
	}
	if err := in.fromArchive(ctx, other, from, in.root.scratch("archive"), in.staged); err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(in.staged.Dir, 0o755), os.Rename(exact.Path(APIServer), in.staged.Path(APIServer))); err != nil {
		return err
	}
	return in.commit(in.root.assets(release))
}

// tryNext notes a source's failure, and returns it if no other source may be tried: a wrong checksum must be
// seen, and no source helps against a directory that cannot be written.
func (in *installation) tryNext(ctx context.Context, source string, err error) error {
	var corrupt *checksumError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &corrupt):
		return failure.Hint(err, "nothing of it was installed; try again, or choose another source with --envtest-index or --k8s-mirror")
	case errors.Is(err, fs.ErrPermission) && len(failure.Hints(err)) > 0:
		return err
	}
	in.passed = append(in.passed, source+": "+err.Error())
	in.ui.Infof("Skipping the %s: %v", source, err)
	return nil
}

// giveUp reports the failure of the last source together with those before it.
func (in *installation) giveUp(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	reasons := strings.Join(append(in.passed, "Go modules: "+err.Error()), "\n")
	return failure.Hint(fmt.Errorf("no source has the programs of %s:\n%s", describe(in.spec), proc.Indent(reasons)),
		"choose another version with --k8s, a directory of programs with --assets, or a mirror with --envtest-index or GOPROXY")
}

// commit moves the staged programs into the store. A new version appears at once and with kubectl,
// because setup-envtest takes any directory that it finds for complete.
func (in *installation) commit(target Assets) error {
	if !target.has(Kubectl) {
		if err := linkKubectl(in.staged); err != nil {
			return err
		}
	}
	info, err := os.Stat(target.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(os.Chmod(in.staged.Dir, 0o755), os.Rename(in.staged.Dir, target.Dir)); err != nil {
			return state.Unwritable(err)
		}
		return state.MkdirAll(in.staged.Dir)
	} else if err != nil {
		return state.Unwritable(err)
	}

	// Older releases of setup-envtest leave the directory read-only.
	if info.Mode()&0o200 == 0 {
		if err := os.Chmod(target.Dir, info.Mode()|0o200); err != nil {
			return state.Unwritable(err)
		}
		defer func() { _ = os.Chmod(target.Dir, info.Mode()) }()
	}
	for _, program := range target.Missing(AllPrograms()...) {
		if in.staged.has(program) {
			if err := os.Rename(in.staged.Path(program), target.Path(program)); err != nil {
				return state.Unwritable(err)
			}
		}
	}
	return nil
}
