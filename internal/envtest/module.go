package envtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/mod/modfile"
	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	kubernetesModule = "k8s.io/kubernetes"
	// resolveLimit is how long the module proxy has to answer a question about versions.
	resolveLimit = 15 * time.Second

	etcdMain = `package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
`
)

var directFallback = regexp.MustCompile(`[,|]direct$`)

// moduleInfo is what `go list -m -json` says of a module.
type moduleInfo struct {
	Versions []string
	GoMod    string
	Time     time.Time
}

// goCommand runs in dir, out of reach of the user's workspace and flags.
func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := build.Go(ctx, dir, build.Host(), args...)
	cmd.Env = append(cmd.Env, "GOWORK=off", "GOFLAGS=-mod=mod -buildvcs=false")
	return cmd
}

// queryModule asks the module proxy about Kubernetes, from an empty module in dir.
func queryModule(ctx context.Context, dir string, args ...string) (moduleInfo, error) {
	var info moduleInfo
	if err := state.WriteFile(filepath.Join(dir, "go.mod"), []byte("module query\n"), 0o600); err != nil {
		return info, err
	}
	proxies, err := proc.Output(goCommand(ctx, dir, "env", "GOPROXY"))
	if err != nil {
		return info, err
	}
	limited, cancel := context.WithTimeout(ctx, resolveLimit)
	defer cancel()
	cmd := goCommand(limited, dir, append([]string{"list", "-m", "-json"}, args...)...)
	// For a version that no proxy knows, Go would go on to clone the Kubernetes repository.
	cmd.Env = append(cmd.Env, "GOPROXY="+directFallback.ReplaceAllString(strings.TrimSpace(string(proxies)), ""))
	output, err := proc.Output(cmd)
	var child *proc.Error
	switch {
	case err == nil:
		return info, json.Unmarshal(output, &info)
	case ctx.Err() == nil && limited.Err() != nil:
		return info, fmt.Errorf("the module proxy did not answer in %s", resolveLimit)
	case errors.As(err, &child) && child.Output != "":
		return info, errors.New(strings.TrimPrefix(child.Output, "go: "))
	}
	return info, err
}

// resolveModule returns the newest matching version that the module proxy has.
func resolveModule(ctx context.Context, dir string, spec versions.Spec) (versions.Concrete, error) {
	if exact := spec.AsConcrete(); exact != nil {
		_, err := queryModule(ctx, dir, kubernetesModule+"@v"+exact.String())
		return *exact, err
	}
	info, err := queryModule(ctx, dir, "-versions", "-retracted", kubernetesModule)
	if err != nil {
		return versions.Concrete{}, err
	}
	var releases []versions.Concrete
	for _, version := range info.Versions {
		if release, ok := parseRelease(version); ok {
			releases = append(releases, release)
		}
	}
	release, ok := newest(spec, releases)
	if !ok {
		return release, fmt.Errorf("the module proxy lists no %s%s", describe(spec), newestOf(releases))
	}
	return release, nil
}

// writeModule makes dir a module in which the programs of a release build, and returns the release's date.
func writeModule(ctx context.Context, dir string, release versions.Concrete) (time.Time, error) {
	info, err := queryModule(ctx, dir, kubernetesModule+"@v"+release.String())
	if err != nil {
		return time.Time{}, err
	}
	upstream, err := os.ReadFile(info.GoMod)
	if err != nil {
		return time.Time{}, err
	}
	goMod, err := standaloneGoMod(upstream, release)
	if err != nil {
		return time.Time{}, err
	}
	return info.Time, errors.Join(
		state.WriteFile(filepath.Join(dir, "go.mod"), goMod, 0o600),
		state.WriteFile(filepath.Join(dir, "etcd", "main.go"), []byte(etcdMain), 0o600))
}

// standaloneGoMod turns the go.mod of Kubernetes into that of a module which depends on it. The staging
// directories are not in its zip, but each is published as a module, v0.Y.Z for Kubernetes 1.Y.Z.
func standaloneGoMod(upstream []byte, release versions.Concrete) ([]byte, error) {
	file, err := modfile.Parse(kubernetesModule+"/go.mod", upstream, nil)
	if err != nil {
		return nil, err
	}
	errs := []error{file.AddModuleStmt("controlplane"), file.AddRequire(kubernetesModule, "v"+release.String())}
	for _, replace := range file.Replace {
		if old := replace.Old; modfile.IsDirectoryPath(replace.New.Path) {
			errs = append(errs, file.AddReplace(old.Path, old.Version, old.Path, fmt.Sprintf("v0.%d.%d", release.Minor, release.Patch)))
		}
	}
	file.Cleanup()
	text, err := file.Format()
	return text, errors.Join(append(errs, err)...)
}
