package envtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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
	// maxCandidates is how many of the listed versions are tried.
	maxCandidates = 4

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

// fetchModules chooses the newest matching version whose modules can all be had, and downloads them.
// A proxy lists more than that: the staging modules of a release appear later than it does, and a module
// cache that serves as a proxy lists versions of which it holds only the go.mod.
func (s *Store) fetchModules(ctx context.Context, dir string, spec versions.Spec, programs []Program) (versions.Concrete, error) {
	releases, err := moduleReleases(ctx, dir, spec)
	for i, release := range releases[:min(len(releases), maxCandidates)] {
		_, fetchErr := s.prepareModule(ctx, filepath.Join(dir, release.String()), release, programs)
		if fetchErr == nil || ctx.Err() != nil {
			return release, fetchErr
		}
		s.ui.Debugf("the modules of Kubernetes %s cannot be had: %v", release, fetchErr)
		if i == 0 {
			err = fetchErr
		}
	}
	return versions.Concrete{}, err
}

// moduleReleases returns the matching versions that the module proxy lists, the newest first.
func moduleReleases(ctx context.Context, dir string, spec versions.Spec) ([]versions.Concrete, error) {
	if exact := spec.AsConcrete(); exact != nil {
		return []versions.Concrete{*exact}, nil
	}
	info, err := queryModule(ctx, dir, "-versions", "-retracted", kubernetesModule)
	if err != nil {
		return nil, err
	}
	var all, matching []versions.Concrete
	for _, version := range slices.Backward(info.Versions) {
		if release, ok := parseRelease(version); ok {
			if all = append(all, release); spec.Matches(release) {
				matching = append(matching, release)
			}
		}
	}
	if len(matching) == 0 {
		return nil, fmt.Errorf("the module proxy lists no %s%s", describe(spec), newestOf(all))
	}
	return matching, nil
}

// prepared describes a module that is ready to compile.
type prepared struct {
	// released is the date of the release.
	released time.Time
	// stale is the number of packages that Go's cache lacks.
	stale int
}

// prepareModule generates the module in dir, and downloads what the programs need.
func (s *Store) prepareModule(ctx context.Context, dir string, release versions.Concrete, programs []Program) (prepared, error) {
	step := s.ui.Step("Fetching the modules of Kubernetes %s", release)
	defer step.Close()
	released, err := writeModule(ctx, dir, release)
	if err != nil {
		return prepared{}, err
	}
	cmd := goCommand(ctx, dir, append([]string{"list", "-deps", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}"}, mainPackages(programs)...)...)
	cmd.Stderr = &proc.Lines{Each: func(line string) {
		if name, ok := strings.CutPrefix(line, "go: downloading "); ok {
			step.Update("%s", name)
		}
	}}
	output, err := proc.Output(cmd)
	return prepared{released, len(bytes.Fields(output))}, err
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
