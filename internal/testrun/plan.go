package testrun

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

// target is a package to give to go test. It has no kind if it has no tests, and is then only compiled.
type target struct {
	importPath, dir string
	kind            project.SuiteKind
	// mixed is set for a cluster suite that is compiled together with envtest tests.
	mixed     bool
	ginkgo    bool
	tags, env []string
	flags     goFlags
}

// plan is what a run will do.
type plan struct {
	targets []target
	leftOut []LeftOut
	// manifests is a digest of the module's Kubernetes objects.
	manifests string
}

func (p *plan) has(kind project.SuiteKind) bool {
	return slices.ContainsFunc(p.targets, func(t target) bool { return t.kind == kind || t.mixed && kind == project.EnvtestSuite })
}

// plan decides, for each package that the patterns match, whether and how it is tested.
func (r *Runner) plan(ctx context.Context, patterns []string) (*plan, error) {
	var packages []listedPackage
	var tree *gosource.Tree
	var env []string
	var overlay goFlags
	result := &plan{}
	suitesByTags := map[string][]project.Suite{}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		packages, err = r.listPackages(groupCtx, patterns)
		return err
	})
	group.Go(func() (err error) {
		if tree, err = gosource.Scan(groupCtx, r.project.Root, nil); err != nil {
			return err
		}
		result.manifests = digestManifests(append([]string{r.project.Root}, tree.Module.LocalDependencies()...))
		if overlay, err = r.withoutDownloads(tree); err != nil {
			return err
		}
		env, err = r.crdVariables(groupCtx, tree)
		env = append(env, r.makeVariables(groupCtx, tree)...)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}

	// The go command does not list a package whose files all need a tag.
	buildable := map[string]bool{}
	for _, pkg := range packages {
		buildable[pkg.ImportPath] = true
	}
	for _, pkg := range tree.Own() {
		if !buildable[pkg.ImportPath] && gosource.MatchesAny(patterns, r.opts.Dir, pkg.ImportPath, pkg.Dir) {
			packages = append(packages, listedPackage{pkg.ImportPath, pkg.Dir})
		}
	}
	slices.SortStableFunc(packages, func(a, b listedPackage) int { return cmp.Compare(a.ImportPath, b.ImportPath) })

	for _, pkg := range packages {
		t, override := r.configure(pkg)
		t.env, t.flags = slices.Concat(env, t.env), overlay.with(t.flags)
		key := strings.Join(t.tags, ",")
		if _, known := suitesByTags[key]; !known {
			suitesByTags[key] = project.Suites(tree, t.tags)
		}
		suites := slices.DeleteFunc(slices.Clone(suitesByTags[key]), func(s project.Suite) bool { return s.Package != pkg.ImportPath })
		leftOut, run := t.choose(suites, override, r.opts.E2E)
		result.leftOut = append(result.leftOut, leftOut...)
		local := tree.Package(pkg.ImportPath)
		switch {
		case !run:
		case t.kind == "" && (!buildable[pkg.ImportPath] || len(leftOut) > 0 && len(local.Built(t.tags)) == 0):
		default:
			if local != nil {
				t.inspect(tree, local)
			}
			result.targets = append(result.targets, t)
		}
	}
	if len(result.targets) == 0 && len(result.leftOut) == 0 {
		return nil, failure.Hint(failure.Usage("no package matches %s", strings.Join(patterns, " ")), "name packages as for go test, such as ./internal/...")
	}
	return result, nil
}

// configure applies ctrldev.yaml's suites to a package.
func (r *Runner) configure(pkg listedPackage) (t target, override project.SuiteKind) {
	t = target{importPath: pkg.ImportPath, dir: pkg.Dir, tags: slices.Clone(r.tags)}
	for _, suite := range r.opts.Suites {
		if gosource.MatchesAny(suite.Packages, r.project.Root, pkg.ImportPath, pkg.Dir) {
			flags := parseGoFlags(suite.Flags)
			t.tags = slices.Concat(t.tags, suite.Tags, flags.tags())
			t.env = append(t.env, suite.Env...)
			t.flags = t.flags.with(flags)
			override = cmp.Or(project.SuiteKind(suite.Kind), override)
		}
	}
	t.flags = t.flags.with(r.flags).without("tags")
	return t, override
}

// choose sets the target's kind from its package's suites, and says which of them will not run.
func (t *target) choose(suites []project.Suite, override project.SuiteKind, e2e bool) (leftOut []LeftOut, run bool) {
	run = true
	for _, suite := range suites {
		if override != "" {
			suite.Kind, suite.Evidence = override, config.FileName+" says so"
		}
		switch cluster := suite.Kind == project.ClusterSuite; {
		case cluster && e2e:
			t.mixed = t.mixed || t.kind == project.EnvtestSuite
			t.kind, t.tags = suite.Kind, append(t.tags, suite.Tags...)
		case cluster:
			run = run && len(suite.Tags) > 0
			leftOut = append(leftOut, LeftOut{t.importPath, fmt.Sprintf("needs a real cluster (%s); --e2e runs it", suite.Evidence)})
		case len(suite.Tags) > 0:
			leftOut = append(leftOut, LeftOut{t.importPath, fmt.Sprintf("has tests that need `-- -tags=%s`", strings.Join(suite.Tags, ","))})
		default:
			t.kind = suite.Kind
		}
	}
	return leftOut, run
}

// inspect notes what the package's tests import.
func (t *target) inspect(tree *gosource.Tree, pkg *gosource.Package) {
	files := slices.DeleteFunc(slices.Clone(pkg.Files), func(file *gosource.File) bool { return !file.Builds(t.tags) })
	for _, file := range tree.Reach(files, t.tags) {
		for _, imported := range file.Imports {
			const ginkgo = "github.com/onsi/ginkgo/v2"
			t.ginkgo = t.ginkgo || imported.Path == ginkgo || strings.HasPrefix(imported.Path, ginkgo+"/dsl/")
		}
	}
}

// digestManifests changes with any Kubernetes object below dirs. Go's test cache does not see what a suite
// reads in TestMain, which is where many install their CRDs and roles.
func digestManifests(dirs []string) string {
	var parts []string
	for _, dir := range dirs {
		files := os.DirFS(dir)
		// What cannot be read here, a suite cannot read either.
		_ = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || path == ".":
			case entry.IsDir() && entry.Name() != "testdata" && gosource.IsIgnoredDir(entry.Name()):
				return fs.SkipDir
			case manifest.IsManifestName(path):
				if text, _ := fs.ReadFile(files, path); bytes.Contains(text, []byte("apiVersion")) {
					parts = append(parts, path, state.Digest(string(text)))
				}
			}
			return nil
		})
	}
	return state.Digest(parts...)
}

// checkSuites refuses settings of ctrldev.yaml that could not be acted on.
func checkSuites(suites []config.TestSuite) error {
	for i, suite := range suites {
		wrong := func(format string, args ...any) error {
			return failure.Hint(failure.Usage("item %d of test.suites: %s", i+1, fmt.Sprintf(format, args...)), "correct %s", config.FileName)
		}
		if len(suite.Packages) == 0 {
			return wrong("it names no packages")
		}
		if !slices.Contains([]project.SuiteKind{"", project.PlainSuite, project.EnvtestSuite, project.ClusterSuite}, project.SuiteKind(suite.Kind)) {
			return wrong("kind is %q; it must be plain, envtest or cluster", suite.Kind)
		}
		for _, entry := range suite.Env {
			if name, _, ok := strings.Cut(entry, "="); !ok || name == "" {
				return wrong("%q in env is not NAME=value", entry)
			}
		}
	}
	return nil
}
