package envtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	versionCacheFormat = 1
	explicitHint       = "point --assets or " + AssetsVariable + " at a directory with etcd and kube-apiserver for this machine, or unset it"
)

// useExplicit checks the user's directory, and takes what it lacks from the other sources.
func (s *Store) useExplicit(ctx context.Context, asked versions.Spec, need []Program) (Assets, error) {
	dir, err := filepath.Abs(s.opts.Assets)
	if err != nil {
		return Assets{}, err
	}
	assets := Assets{Dir: dir, Elsewhere: map[Program]string{}}
	if missing := assets.Missing(Etcd, APIServer); len(missing) > 0 {
		return Assets{}, failure.Hint(fmt.Errorf("%s has no executable %s", dir, names(missing)), explicitHint)
	}
	release, err := s.versionOf(ctx, assets.Path(APIServer))
	if err != nil {
		return Assets{}, failure.Hint(err, explicitHint)
	}
	assets.Version = release.String()
	if !asked.Matches(release) {
		s.ui.Debugf("%s was asked for; the programs in %s, which are %s, come first", describe(asked), dir, release)
	}

	missing := assets.Missing(need...)
	others := Assets{Dir: filepath.Join(s.home.Cache, "linked")}
	switch {
	case len(missing) == 0:
		return assets, nil
	case len(missing) == 1 && missing[0] == Kubectl:
		err = linkKubectl(others)
	default:
		others, err = s.useStored(ctx, sameMinor(release), append(missing, Etcd, APIServer))
	}
	if err != nil {
		return Assets{}, fmt.Errorf("%s lacks %s: %w", dir, names(missing), err)
	}
	for _, program := range missing {
		assets.Elsewhere[program] = others.Path(program)
	}
	return assets, nil
}

// versionOf asks an API server for its version, once for each state of the file: it is slow to start.
func (s *Store) versionOf(ctx context.Context, apiServer string) (versions.Concrete, error) {
	info, err := os.Stat(apiServer)
	if err != nil {
		return versions.Concrete{}, err
	}
	key := state.Digest(apiServer, strconv.FormatInt(info.Size(), 10), strconv.FormatInt(info.ModTime().UnixNano(), 10))
	cache := filepath.Join(s.home.Cache, "versions", key+".json")
	var text string
	if state.Load(cache, versionCacheFormat, &text) == nil {
		if release, ok := parseRelease(text); ok {
			return release, nil
		}
	}

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output, err := proc.Output(proc.Command(ctx, apiServer, "--version"))
	if err != nil {
		return versions.Concrete{}, fmt.Errorf("asking %s for its version: %w", apiServer, err)
	}
	release, ok := parseRelease(string(versions.ConcreteVersionRE.Find(output)))
	if !ok {
		return release, fmt.Errorf("%s gives its version as %q", apiServer, proc.LastLines(string(output), 1))
	}
	// Without a cache the next command only asks again.
	_ = state.Save(cache, versionCacheFormat, release.String())
	return release, nil
}

// linkKubectl supplies the kubectl that is linked into ctrldev, which answers to that name.
func linkKubectl(to Assets) error {
	if to.has(Kubectl) {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := state.MkdirAll(to.Dir); err != nil {
		return err
	}
	// A rename replaces a link to a ctrldev that has moved, and is safe beside another process that does the same.
	staged := to.Path(Kubectl) + "." + strconv.Itoa(os.Getpid())
	if err := os.Symlink(self, staged); err != nil {
		return state.Unwritable(err)
	}
	return os.Rename(staged, to.Path(Kubectl))
}
