// Package harness drives the built ctrldev as a user would, for the end-to-end tests and the benchmarks.
//
// It reads these variables, none of which is required:
//
//	E2E_BINARY        the ctrldev to test, instead of one built from this checkout
//	E2E_STRICT        fail the tests that would be skipped
//	E2E_BIN           a directory of control-plane programs, instead of ctrldev's store
//	E2E_NODE_IMAGE    a kind node image; the tests on kind are skipped without one
//	E2E_BASE_IMAGE    a non-root base image without time zones, which those tests need too
//	E2E_MDBOOK_IMAGE  an image of mdBook
//
// The last four are also read as LAB_BIN and so on, and LAB_INSIDE counts as E2E_STRICT.
package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Images are what the tests on kind run.
type Images struct{ Node, Base, MDBook string }

// NeedEngine skips a test that needs kind, unless Docker answers and the images are named.
func NeedEngine(t testing.TB) Images {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := proc.Run(proc.Command(ctx, "docker", "info")); err != nil {
		Skip(t, "no container engine answers")
	}
	images := Images{
		Node:   setting("NODE_IMAGE"),
		Base:   setting("BASE_IMAGE"),
		MDBook: cmp.Or(setting("MDBOOK_IMAGE"), "peaceiris/mdbook:v0.5.0"),
	}
	if images.Node == "" || images.Base == "" {
		Skip(t, "E2E_NODE_IMAGE and E2E_BASE_IMAGE do not both name an image")
	}
	return images
}

// NeedProgram returns the path of a program that is among the control plane's or on the PATH of
// whoever runs the tests, and skips the test if it is neither.
func NeedProgram(t testing.TB, name string) string {
	t.Helper()
	if dir := setting("BIN"); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, name+" is not installed")
	}
	return path
}

// Skip skips a test that this machine cannot run. Where everything should run, it fails the test.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("E2E_STRICT") != "" || os.Getenv("LAB_INSIDE") != "" {
		t.Fatal("this test may not be skipped here, but " + reason)
	}
	t.Skip(reason)
}

// Binary returns the path of ctrldev, and builds it on first use.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	Must(t, err)
	return path
}

// Assets returns a directory with etcd, kube-apiserver, kube-controller-manager and kube-scheduler.
func Assets(t testing.TB) string {
	t.Helper()
	dir, err := assets()
	Must(t, err)
	return dir
}

// Root returns the root of ctrldev's checkout.
func Root(t testing.TB) string {
	t.Helper()
	env, err := goEnv()
	Must(t, err)
	return filepath.Dir(env["GOMOD"])
}

func setting(name string) string { return cmp.Or(os.Getenv("E2E_"+name), os.Getenv("LAB_"+name)) }

var goEnv = sync.OnceValues(func() (env map[string]string, err error) {
	text, err := proc.Output(proc.Command(context.Background(), "go", "env", "-json", "GOMOD", "GOENV", "GOCACHE", "GOMODCACHE", "GOPATH"))
	if err == nil {
		err = json.Unmarshal(text, &env)
	}
	return env, err
})

// sharedHome outlives a run. Its cache is every test's, so tools and control planes are built once.
var sharedHome = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, "ctrldev-e2e")
	return home, state.MkdirAll(state.HomeAt(home).Cache)
})

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("E2E_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	env, err := goEnv()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(env["GOMOD"])
	path := filepath.Join(root, "bin", "ctrldev")
	// The flags of `make build`, so that neither links again what the other has built.
	build := proc.Command(context.Background(), "go", "build", "-tags=disable_grpc_modules", "-ldflags=-s -w", "-o", path, "./cmd/ctrldev")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	return path, proc.Run(build)
})

var assets = sync.OnceValues(func() (string, error) {
	if dir := setting("BIN"); dir != "" {
		return filepath.Abs(dir)
	}
	ctrldev, err := binary()
	if err != nil {
		return "", err
	}
	home, err := sharedHome()
	if err != nil {
		return "", err
	}
	use := proc.Command(context.Background(), ctrldev, "envtest", "use", "--full")
	use.Env = append(inherited(), state.HomeVariable+"="+home)
	dir, err := proc.Output(use)
	if err != nil {
		return "", fmt.Errorf("fetching the control plane: %w", err)
	}
	return strings.TrimSpace(string(dir)), nil
})
