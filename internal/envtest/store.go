package envtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/tools/setup-envtest/remote"
	"sigs.k8s.io/controller-runtime/tools/setup-envtest/store"
	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"

	"github.com/ctrldev/ctrldev"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	// AssetsVariable names an explicit directory of programs, as it does for envtest itself.
	AssetsVariable = "KUBEBUILDER_ASSETS"
	// Off leaves a source out, as the value of Options.Index or Options.Mirror.
	Off = "off"

	defaultMirror = "https://dl.k8s.io"
)

// Options choose the sources. Each has a default.
type Options struct {
	// Assets is a directory whose programs are used whatever version is asked for.
	Assets string
	// Index is the address of the envtest release index.
	Index string
	// Mirror is the address of the Kubernetes downloads.
	Mirror string
	// Apart keeps what these sources supply out of the store that all projects share. It is for sources that a repository chose.
	Apart bool
}

// Store finds, fetches and removes control-plane programs. Several processes can use it at once.
type Store struct {
	home state.Home
	ui   *term.UI
	opts Options
	// system is the host's GOOS, published is where ctrldev's newest release has its files, and ownGoMod is ctrldev's go.mod.
	system, published, ownGoMod string
	// A source has answerLimit to begin its answer, and may then fall silent for stallLimit.
	answerLimit, stallLimit time.Duration
	// firstBackOff is the wait before a failed request is repeated. It doubles each time.
	firstBackOff time.Duration
}

// New returns the store. It touches nothing.
func New(home state.Home, ui *term.UI, opts Options) *Store {
	opts.Assets = cmp.Or(opts.Assets, os.Getenv(AssetsVariable))
	opts.Index = cmp.Or(opts.Index, remote.DefaultIndexURL)
	opts.Mirror = cmp.Or(opts.Mirror, defaultMirror)
	return &Store{
		home: home, ui: ui, opts: opts, system: runtime.GOOS, published: latestRelease, ownGoMod: ctrldev.GoMod,
		answerLimit: 6 * time.Second, stallLimit: 20 * time.Second, firstBackOff: time.Second,
	}
}

// Explicit reports whether a directory that the user named decides the version.
func (s *Store) Explicit() bool { return s.opts.Assets != "" }

// Use returns etcd, kube-apiserver and the other programs in need, from the first source that has the
// version. That is a selector such as 1.37, 1.37.2 or latest; an empty one takes any.
func (s *Store) Use(ctx context.Context, version string, need ...Program) (Assets, error) {
	spec, err := parseSelector(version)
	if err != nil {
		return Assets{}, err
	}
	need = append([]Program{Etcd, APIServer}, need...)
	if s.Explicit() {
		return s.useExplicit(ctx, spec, need)
	}
	return s.useStored(ctx, spec, need)
}

func (s *Store) useStored(ctx context.Context, spec versions.Spec, need []Program) (Assets, error) {
	roots, err := s.roots()
	if err != nil {
		return Assets{}, err
	}
	for _, root := range roots {
		if release, ok := root.find(ctx, spec, need); ok {
			return root.assets(release), nil
		}
	}
	root := roots[0]
	unlock, err := s.lock(ctx, root)
	if err != nil {
		return Assets{}, err
	}
	defer unlock()
	if release, ok := root.find(ctx, spec, need); ok {
		return root.assets(release), nil
	}
	return s.install(ctx, root, spec, need)
}

// root is a directory with setup-envtest's layout.
type root string

// roots returns the directories that are looked in. New versions go into the first.
func (s *Store) roots() ([]root, error) {
	shared, err := s.root()
	if !s.opts.Apart {
		return []root{shared}, err
	}
	return []root{root(filepath.Join(s.home.Cache, "envtest-mirrored", state.Digest(s.opts.Index, s.opts.Mirror))), shared}, err
}

// root is the directory that all projects share.
func (s *Store) root() (root, error) {
	if s.home.Moved {
		return root(filepath.Join(s.home.Cache, "envtest")), nil
	}
	dir, err := store.DefaultStoreDir()
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	return root(dir), state.Unwritable(err)
}

// lock keeps out other writers, and removes what an interrupted one left.
func (s *Store) lock(ctx context.Context, r root) (unlock func(), err error) {
	// Like setup-envtest's, the store can be read by others, such as the user of an image that root has filled.
	if err := os.MkdirAll(filepath.Join(string(r), "k8s"), 0o755); err != nil {
		return nil, state.Unwritable(err)
	}
	release, err := state.Lock(ctx, filepath.Join(string(r), "ctrldev.lock"), func() {
		s.ui.Infof("Waiting for another ctrldev that is changing %s.", r)
	})
	if err != nil {
		return nil, err
	}
	if err := os.RemoveAll(r.scratch()); err != nil {
		release()
		return nil, state.Unwritable(err)
	}
	return func() {
		_ = os.RemoveAll(r.scratch())
		release()
	}, nil
}

// scratch is on the same file system as the versions, so that a rename installs or removes one.
func (r root) scratch(elem ...string) string {
	return filepath.Join(append([]string{string(r), "ctrldev-scratch"}, elem...)...)
}

func (r root) assets(release versions.Concrete) Assets {
	return Assets{Dir: filepath.Join(string(r), "k8s", hostPlatform().BaseName(release)), Version: release.String()}
}

// releases returns the stored versions for this machine, the newest first.
func (r root) releases(ctx context.Context, spec versions.Spec) ([]versions.Concrete, error) {
	items, err := store.NewAt(string(r)).List(quiet(ctx), store.Filter{Version: spec, Platform: hostPlatform()})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, state.Unwritable(fmt.Errorf("reading %s: %w", r, err))
	}
	releases := make([]versions.Concrete, len(items))
	for i, item := range items {
		releases[i] = item.Version
	}
	return releases, nil
}

// find returns the newest stored version that has the programs, unless spec insists on asking the sources.
func (r root) find(ctx context.Context, spec versions.Spec, need []Program) (versions.Concrete, bool) {
	if !spec.CheckLatest {
		// A store that cannot be read is reported when it is written to.
		releases, _ := r.releases(ctx, spec)
		for _, release := range releases {
			if r.assets(release).has(need...) {
				return release, true
			}
		}
	}
	return versions.Concrete{}, false
}

func hostPlatform() versions.Platform {
	return versions.Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}
}

// quiet supplies the logger that setup-envtest's store insists on.
func quiet(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }
