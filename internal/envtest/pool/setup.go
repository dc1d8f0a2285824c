package pool

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/state"
)

//go:embed shim/*.go
var shimSource embed.FS

const (
	setupFile    = "setup.json"
	setupVersion = 1
	// noClusters is a kubeconfig that leads nowhere.
	noClusters = "apiVersion: v1\nkind: Config\n"
)

// Options say what a suite's control planes are made of.
type Options struct {
	// Assets have the programs that Programs names.
	Assets      envtest.Assets
	Controllers []string
	// Cold has every suite run the real programs itself.
	Cold bool
}

// Programs returns what a plane with these controllers needs, besides etcd and kube-apiserver.
func Programs(controllers []string) []envtest.Program {
	programs := []envtest.Program{envtest.Kubectl}
	if len(controllers) > 0 {
		programs = append(programs, envtest.ControllerManager)
	}
	if slices.Contains(controllers, AllControllers) {
		programs = append(programs, envtest.Scheduler)
	}
	return programs
}

// Setup is a directory of shims, and the settings that they and the pool read from it.
type Setup struct {
	// Dir is the same for equal Options and different for any others, which Go's test cache relies on.
	Dir string `json:"-"`

	Assets      string                     `json:"assets"`
	Version     string                     `json:"version"`
	Programs    map[envtest.Program]string `json:"programs"`
	Controllers []string                   `json:"controllers"`
	Cold        bool                       `json:"cold"`
	// Socket and StartPool lead a shim to the project's pool when ctrldev did not start the tests.
	Socket    string   `json:"socket"`
	StartPool []string `json:"startPool"`
}

// Prepare returns the Setup for opts. It lives in the cache, so that an IDE's settings survive `ctrldev down`.
func (p *Pool) Prepare(ctx context.Context, opts Options) (*Setup, error) {
	source, err := fs.Sub(shimSource, "shim")
	if err != nil {
		return nil, err
	}
	shim, err := build.Program(ctx, p.home, "shim", source, build.Host())
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	setup := &Setup{
		Assets: opts.Assets.Dir, Version: opts.Assets.Version, Programs: map[envtest.Program]string{},
		Controllers: slices.Compact(slices.Sorted(slices.Values(opts.Controllers))), Cold: opts.Cold,
		Socket: p.shared().socket(), StartPool: []string{self, "internal", Command, "start", p.dir},
	}
	parts := append([]string{p.dir, strconv.FormatBool(opts.Cold)}, setup.Controllers...)
	for _, program := range append(Programs(opts.Controllers), envtest.Etcd, envtest.APIServer) {
		setup.Programs[program] = opts.Assets.Path(program)
		parts = append(parts, fileVersion(setup.Programs[program]))
	}
	setup.Dir = filepath.Join(p.home.Cache, "shims", opts.Assets.Version+"-"+state.Digest(parts...))
	return setup, errors.Join(
		state.Save(filepath.Join(setup.Dir, setupFile), setupVersion, setup),
		link(shim, setup.shim(envtest.Etcd)),
		link(shim, setup.shim(envtest.APIServer)),
	)
}

func loadSetup(dir string) (*Setup, error) {
	setup := &Setup{Dir: dir}
	if err := state.Load(filepath.Join(dir, setupFile), setupVersion, setup); err != nil {
		return nil, err
	}
	if setup.Programs == nil {
		return nil, &fs.PathError{Op: "read", Path: filepath.Join(dir, setupFile), Err: fs.ErrNotExist}
	}
	return setup, nil
}

// Variables returns the NAME=value pairs that give a test process these planes.
func (s *Setup) Variables() []string {
	return []string{
		"KUBEBUILDER_ASSETS=" + s.Assets,
		"TEST_ASSET_ETCD=" + s.shim(envtest.Etcd),
		"TEST_ASSET_KUBE_APISERVER=" + s.shim(envtest.APIServer),
		"TEST_ASSET_KUBECTL=" + s.Programs[envtest.Kubectl],
	}
}

func (s *Setup) shim(program envtest.Program) string { return filepath.Join(s.Dir, string(program)) }

// Isolation returns the NAME=value pairs that keep a test process away from the user's clusters.
func (p *Pool) Isolation() ([]string, error) {
	// Written anew, because a suite may have added a cluster to it.
	path := filepath.Join(p.home.Cache, "shims", filepath.Base(p.dir)+".kubeconfig")
	return []string{"KUBECONFIG=" + path}, state.WriteFile(path, []byte(noClusters), 0o600)
}

// link points path at target in one step, since another run may be using it.
func link(target, path string) error {
	if current, _ := os.Readlink(path); current == target {
		return nil
	}
	staged := path + "." + strconv.Itoa(os.Getpid())
	if err := os.Symlink(target, staged); err != nil {
		return err
	}
	return os.Rename(staged, path)
}
