package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Creator adds code to an existing project.
type Creator struct {
	// Root is the directory of the project's module.
	Root string
	Home state.Home
	UI   *term.UI
}

// extend has change make a draft of the project, and writes it.
func (c Creator) extend(ctx context.Context, change func(*draft, *record) (warnings []string, err error)) (Changes, error) {
	unlock, err := state.Lock(ctx, filepath.Join(c.Home.Cache, "create", c.Home.Project(c.Root).Name+".lock"), nil)
	if err != nil {
		return Changes{}, err
	}
	defer unlock()
	project, err := readRecord(c.Root)
	if err != nil {
		return Changes{}, err
	}
	d, err := newDraft(c.Root)
	if err != nil {
		return Changes{}, err
	}
	warnings, err := change(d, project)
	if err != nil {
		return Changes{}, err
	}
	if err := d.checkDeclarations(); err != nil {
		return Changes{}, err
	}
	warn := c.UI.Warnf
	if d.hasTemplateManifests() {
		// They are about parts of kubebuilder's own layout, which the templates do without.
		warn = c.UI.Debugf
	}
	for _, warning := range warnings {
		warn("kubebuilder: %s", warning)
	}
	return d.write(ctx)
}

// RequireModules tidies go.mod if the new code imports what it lacks. Tidying always would need a
// network, because it also fetches what the dependencies' own tests import.
func (c Creator) RequireModules(ctx context.Context, changes Changes) error {
	var packages []string
	for _, name := range changes.Created {
		if path.Ext(name) == ".go" {
			packages = append(packages, "./"+path.Dir(name))
		}
	}
	goCommand := func(args ...string) error {
		cmd := proc.Command(ctx, "go", args...)
		cmd.Dir = c.Root
		return proc.Run(cmd)
	}
	if len(packages) == 0 || goCommand(append([]string{"list", "-deps", "-test"}, packages...)...) == nil {
		return nil
	}
	step := c.UI.Step("Adding the modules that the new code imports")
	defer step.Close()
	return failure.Hint(goCommand("mod", "tidy"), "the files are written; run `go mod tidy`, then `ctrldev generate`")
}

// needControllerRuntime refuses a project whose controller-runtime is too old for the code to be written.
func (c Creator) needControllerRuntime(least string) error {
	const name = "sigs.k8s.io/controller-runtime"
	module, err := gosource.ReadProject(c.Root)
	if err == nil && !module.IsGo() {
		return failure.Usage("`ctrldev create` writes Go, and this project has no go.mod")
	} else if err != nil {
		return err
	}
	version, _ := module.Version(name)
	if semver.Compare(version, least) >= 0 {
		return nil
	}
	return failure.Hint(fmt.Errorf("the new code needs controller-runtime %s or later, and go.mod has %s", least, cmp.Or(version, "none")), "run `go get %s@%s`", name, least)
}

// checkDeclarations refuses a draft whose new files declare a name that their package has already,
// as the kind FrigateList would beside Frigate.
func (d *draft) checkDeclarations() error {
	type declaration struct{ dir, pkg, name string }
	files := map[declaration]string{}
	for _, name := range slices.Sorted(maps.Keys(d.after)) {
		if path.Ext(name) != ".go" {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), name, d.after[name], parser.SkipObjectResolution)
		if err != nil {
			// The compiler explains that better.
			continue
		}
		for _, identifier := range gosource.DeclaredNames(parsed.Decls...) {
			key := declaration{path.Dir(name), parsed.Name.Name, identifier}
			if other, found := files[key]; found && (!d.existed(name) || !d.existed(other)) {
				return failure.Hint(failure.Usage("both %s and %s would declare %s", other, name, identifier), "choose another --kind")
			}
			files[key] = name
		}
	}
	return nil
}

// hasTemplateManifests reports whether config/ comes from a template. Its webhook Service,
// certificates and CA injection are always on, where kubebuilder adds its own with the first webhook.
func (d *draft) hasTemplateManifests() bool { return d.existed("config/certmanager/certificates.yaml") }

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }
