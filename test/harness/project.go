package harness

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/templates"
)

// The files of the sample that tests edit most, and its objects.
const (
	SampleController = "internal/controller/markdownview_controller.go"
	SampleTypes      = "api/v1/markdownview_types.go"
	SampleNamespace  = "markdownview-system"
	SampleDeployment = "markdownview-controller-manager"
)

// Project is a directory to run ctrldev in, with an environment of its own. Its methods take
// the calling test, so that subtests can share it.
type Project struct {
	// Dir is where commands run. It is the same on each run of a test, so Go's build cache hits.
	Dir string
	// Home is CTRLDEV_HOME, and UserHome is HOME.
	Home, UserHome string
	// Bin is the only directory on PATH. A test may add programs to it, or remove them.
	Bin string
	// Env is the environment of commands. The last value of a variable wins.
	Env []string
	// Stdin is the input of commands, if they are to have any.
	Stdin *os.File

	// ctrldev is empty for the Binary.
	ctrldev string
}

// New returns an empty project. When the test ends, everything that ctrldev started for it is
// taken down. A test that needs a second one gives it a label.
func New(t testing.TB, label ...string) *Project {
	t.Helper()
	name := strings.Join(append([]string{t.Name()}, label...), "-")
	name = regexp.MustCompile(`[^A-Za-z0-9]+`).ReplaceAllString(name, "-")
	base := filepath.Join(baseDir(t), name)
	unlock, err := state.Lock(t.Context(), base+".lock", nil)
	Must(t, err)
	t.Cleanup(unlock)

	p := &Project{
		Dir:      filepath.Join(base, "project"),
		Home:     filepath.Join(base, "home"),
		UserHome: filepath.Join(base, "user"),
		Bin:      filepath.Join(base, "bin"),
	}
	Must(t, errors.Join(os.RemoveAll(p.Dir), os.RemoveAll(p.UserHome), os.RemoveAll(p.Bin)))
	Must(t, errors.Join(os.MkdirAll(p.Dir, 0o755), os.MkdirAll(p.UserHome, 0o755), os.MkdirAll(p.Bin, 0o755)))
	t.Cleanup(func() {
		if !t.Failed() {
			_ = os.RemoveAll(base)
		}
	})
	p.isolate(t)

	// A run that was killed may have left a cluster under this name.
	pristine := p.With()
	pristine.takeDown(t)
	shared, err := sharedHome()
	Must(t, err)
	Must(t, errors.Join(os.RemoveAll(p.Home), os.Mkdir(p.Home, 0o700)))
	Must(t, os.Symlink(state.HomeAt(shared).Cache, state.HomeAt(p.Home).Cache))
	t.Cleanup(func() { pristine.takeDown(t) })
	return p
}

// Sample returns a project in which `ctrldev init` has run.
func Sample(t testing.TB, label ...string) *Project {
	t.Helper()
	p := New(t, label...)
	p.With("CTRLDEV_NAME=markdownview").Run(t, "init")
	return p
}

// Fixture returns a project with a copy of dir, less the suffix .tmpl on any name. If it has no
// go.mod it gets the sample's, with the module example.com/fixture, and so the sample's build cache.
func Fixture(t testing.TB, dir string, label ...string) *Project {
	t.Helper()
	p := New(t, label...)
	p.SwitchTo(t, dir)
	return p
}

// SwitchTo replaces all of the project's files with those of a Fixture. The project keeps its cluster.
func (p *Project) SwitchTo(t testing.TB, dir string) {
	t.Helper()
	Must(t, os.RemoveAll(p.Dir))
	Must(t, os.CopyFS(p.Dir, os.DirFS(dir)))
	Must(t, filepath.WalkDir(p.Dir, func(path string, _ fs.DirEntry, err error) error {
		if name, found := strings.CutSuffix(path, ".tmpl"); found && err == nil {
			return os.Rename(path, name)
		}
		return err
	}))
	if !p.Exists("go.mod") {
		p.WriteGoMod(t, "example.com/fixture")
	}
}

// takeDown removes the cluster of each project under p's home, and the warm control planes.
func (p *Project) takeDown(t testing.TB) {
	t.Helper()
	home := state.HomeAt(p.Home)
	if _, err := os.Stat(home.State); err != nil {
		return
	}
	projects, err := home.Projects()
	if err != nil {
		t.Error(err)
	}
	roots := []string{p.Dir}
	for _, project := range projects {
		if _, err := os.Stat(project.Root); err == nil && project.Root != p.Dir {
			roots = append(roots, project.Root)
		}
	}
	for _, root := range roots {
		if result := p.In(root).Try(t, "down", "--all"); result.Code != 0 {
			t.Errorf("cleaning up: %s", result)
		}
	}
}

// Setenv sets a variable for the commands that follow.
func (p *Project) Setenv(name, value string) { p.Env = append(p.Env, name+"="+value) }

// With returns a copy of p whose commands also get the variables, each written NAME=VALUE.
func (p *Project) With(variables ...string) *Project {
	other := *p
	other.Env = slices.Concat(p.Env, variables)
	return &other
}

// In returns a copy of p whose commands run in dir.
func (p *Project) In(dir string) *Project {
	other := p.With()
	other.Dir = p.Path(dir)
	return other
}

// Using returns a copy of p whose commands run the ctrldev at path.
func (p *Project) Using(path string) *Project {
	other := p.With()
	other.ctrldev = path
	return other
}

// UseKind has the commands that follow use kind, and the sample use the tests' mdBook image, which
// still has to be loaded. It skips the test as NeedEngine does.
func (p *Project) UseKind(t testing.TB) Images {
	t.Helper()
	images := NeedEngine(t)
	p.Setenv("CTRLDEV_CLUSTER", "kind")
	p.Setenv("CTRLDEV_NODE_IMAGE", images.Node)
	p.Setenv("CTRLDEV_ENV", "VIEWER_IMAGE="+images.MDBook)
	return images
}

// UseEmptyCache stops sharing ctrldev's cache, for tests that fill, damage or prune it.
func (p *Project) UseEmptyCache(t testing.TB) {
	t.Helper()
	Must(t, os.Remove(state.HomeAt(p.Home).Cache))
}

// Path resolves a name against the project's directory.
func (p *Project) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.Dir, name)
}

// Exists reports whether the project has a file or directory of that name.
func (p *Project) Exists(name string) bool {
	_, err := os.Lstat(p.Path(name))
	return err == nil
}

// Read returns a file's text.
func (p *Project) Read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(p.Path(name))
	Must(t, err)
	return string(text)
}

// Write replaces or creates a file. A script is made executable.
func (p *Project) Write(t testing.TB, name, text string) {
	t.Helper()
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
		// A child that another test forks meanwhile would hold the script open, and it could not be executed.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	Must(t, os.MkdirAll(filepath.Dir(p.Path(name)), 0o755))
	Must(t, os.WriteFile(p.Path(name), []byte(text), mode))
}

// WriteGoMod gives the project the sample's go.mod and go.sum, under another module path.
func (p *Project) WriteGoMod(t testing.TB, module string) {
	t.Helper()
	goMod, err := templates.FS.ReadFile(templates.Common + "/go.mod.tmpl")
	Must(t, err)
	goSum, err := templates.FS.ReadFile(templates.Common + "/go.sum")
	Must(t, err)
	_, rest, _ := strings.Cut(string(goMod), "\n")
	p.Write(t, "go.mod", "module "+module+"\n"+rest)
	p.Write(t, "go.sum", string(goSum))
}

// Edit replaces the first occurrence of old in a file, which must have one, and returns a function that undoes it.
func (p *Project) Edit(t testing.TB, name, old, replacement string) (undo func()) {
	t.Helper()
	text := p.Read(t, name)
	if !strings.Contains(text, old) {
		t.Fatalf("%s does not contain %q", name, old)
	}
	p.Write(t, name, strings.Replace(text, old, replacement, 1))
	return func() { p.Write(t, name, text) }
}

// Line returns the number, from 1, of the first line of a file that contains text.
func (p *Project) Line(t testing.TB, name, text string) int {
	t.Helper()
	before, _, found := strings.Cut(p.Read(t, name), text)
	if !found {
		t.Fatalf("%s does not contain %q", name, text)
	}
	return strings.Count(before, "\n") + 1
}

// Commit commits all of the project's files, in a new repository if it has none.
func (p *Project) Commit(t testing.TB) {
	t.Helper()
	p.Exec(t, "git", "init", "--quiet")
	p.Exec(t, "git", "add", "--all")
	p.Exec(t, "git", "commit", "--quiet", "--allow-empty", "--message=Snapshot")
}

// Changes returns what `git status` lists since Commit.
func (p *Project) Changes(t testing.TB) string {
	t.Helper()
	return p.Exec(t, "git", "status", "--porcelain").Stdout
}

// JSON runs ctrldev with -o json, and decodes what it prints into result.
func (p *Project) JSON(t testing.TB, result any, args ...string) {
	t.Helper()
	ran := p.Run(t, append(slices.Clone(args), "-o", "json")...)
	if err := json.Unmarshal([]byte(ran.Stdout), result); err != nil {
		t.Fatalf("%v in %s", err, ran)
	}
}
