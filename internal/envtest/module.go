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
)

var directFallback = regexp.MustCompile(`[,|]direct$`)

// moduleInfo is what `go list -m -json` says of a module.
type moduleInfo struct {
	Versions []string
	GoMod    string
	Time     time.Time
}

// goCommand runs in dir, out of reach of the user's workspace and flags.
func goCommand(ctx context.Context, dir string, platform build.Platform, args ...string) *exec.Cmd {
	cmd := build.Go(ctx, dir, platform, args...)
	cmd.Env = append(cmd.Env, "GOWORK=off", "GOFLAGS=-mod=mod -buildvcs=false")
	return cmd
}

// queryModule asks the module proxy about Kubernetes, from an empty module in dir.
func queryModule(ctx context.Context, dir string, args ...string) (moduleInfo, error) {
	var info moduleInfo
	if err := state.WriteFile(filepath.Join(dir, "go.mod"), []byte("module query\n"), 0o600); err != nil {
		return info, err
	}
	proxies, err := proc.Output(goCommand(ctx, dir, build.Host(), "env", "GOPROXY"))
	if err != nil {
		return info, err
	}
	limited, cancel := context.WithTimeout(ctx, resolveLimit)
	defer cancel()
	cmd := goCommand(limited, dir, build.Host(), append([]string{"list", "-m", "-json"}, args...)...)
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

// Module is a generated Go module in which some programs of one release are ready to compile.
type Module struct {
	Dir     string
	Release versions.Concrete
	// Mains are the main packages.
	Mains []string

	programs []Program
	// released is the date of the release.
	released time.Time
	// stale is the number of packages that Go's cache lacks.
	stale int
}

// FetchModules generates a module below dir, puts all that its programs need into Go's module cache, and compiles nothing.
func (s *Store) FetchModules(ctx context.Context, dir, version string, programs ...Program) (Module, error) {
	spec, err := parseSelector(version)
	if err != nil {
		return Module{}, err
	}
	return s.fetchModules(ctx, dir, spec, programs)
}

// fetchModules takes the first matching version whose modules can all be had.
// A proxy lists more than that: the staging modules of a release appear later than it does, and a module
// cache that serves as a proxy lists versions of which it holds only the go.mod.
func (s *Store) fetchModules(ctx context.Context, dir string, spec versions.Spec, programs []Program) (Module, error) {
	own, err := parseRequirements(s.ownGoMod)
	if err != nil {
		return Module{}, err
	}
	releases, err := moduleReleases(ctx, dir, spec)
	// Among the patches of a minor version, that of ctrldev's own libraries is the quickest to build.
	if i := slices.Index(releases, own.release()); i > 0 && !spec.CheckLatest && releases[0].Minor == own.release().Minor {
		releases = slices.Insert(slices.Delete(releases, i, i+1), 0, own.release())
	}
	for i, release := range releases[:min(len(releases), maxCandidates)] {
		module := Module{Dir: filepath.Join(dir, release.String()), Release: release, programs: programs}
		fetchErr := s.prepare(ctx, &module, own)
		if fetchErr == nil || ctx.Err() != nil {
			return module, fetchErr
		}
		s.ui.Debugf("the modules of Kubernetes %s cannot be had: %v", release, fetchErr)
		if i == 0 {
			err = fetchErr
		}
	}
	return Module{}, err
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

// prepare generates the module, and downloads what its programs need.
func (s *Store) prepare(ctx context.Context, module *Module, own requirements) error {
	step := s.ui.Step("Fetching the modules of Kubernetes %s", module.Release)
	defer step.Close()
	if err := module.write(ctx, own); err != nil {
		return err
	}
	cmd := goCommand(ctx, module.Dir, build.Host(), slices.Concat([]string{"list", "-deps", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}"}, compileFlags, module.Mains)...)
	cmd.Stderr = &proc.Lines{Each: func(line string) {
		if name, ok := strings.CutPrefix(line, "go: downloading "); ok {
			step.Update("%s", name)
		}
	}}
	output, err := proc.Output(cmd)
	module.stale = len(bytes.Fields(output))
	return err
}

func (m *Module) write(ctx context.Context, own requirements) error {
	info, err := queryModule(ctx, m.Dir, kubernetesModule+"@v"+m.Release.String())
	if err != nil {
		return err
	}
	upstream, err := os.ReadFile(info.GoMod)
	if err != nil {
		return err
	}
	goMod, err := standaloneGoMod(upstream, m.Release, own)
	if err != nil {
		return err
	}
	packages, generated := mains(m.programs)
	m.Mains, m.released = packages, info.Time
	for dir, text := range generated {
		if err := state.WriteFile(filepath.Join(m.Dir, dir, "main.go"), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return state.WriteFile(filepath.Join(m.Dir, "go.mod"), goMod, 0o600)
}
