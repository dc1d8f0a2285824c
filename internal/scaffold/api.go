package scaffold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
)

const (
	storageMarker = "+kubebuilder:storageversion"
	rootMarker    = "// +kubebuilder:object:root=true"
	crdList       = "config/crd/kustomization.yaml"
)

// API says what `create api` adds.
type API struct {
	Resource
	// Plural is derived from the kind if it is empty.
	Plural     string
	Namespaced bool
	// Types and Controller choose the two parts.
	Types, Controller bool
	// Blank starts a new version of a kind from a stub, and not from a copy.
	Blank bool
}

// API adds a kind's types, its controller or both.
func (c Creator) API(ctx context.Context, api API) (Changes, error) {
	return c.extend(ctx, func(d *draft, project *record) (warnings []string, err error) {
		if api.Resource, err = project.complete(api.Resource); err != nil {
			return nil, err
		}
		if err := api.check(project); err != nil {
			return nil, err
		}
		var siblings []recorded
		if api.Types {
			siblings = project.own(Resource{Group: api.Group, Kind: api.Kind})
		}
		// The versions of a kind share one CRD and one controller.
		for _, sibling := range siblings {
			api.Plural, api.Namespaced = sibling.Plural, sibling.API.Namespaced
			api.Controller = api.Controller && !sibling.Controller
		}

		warnings, err = d.runKubebuilder(ctx, "api", api.Resource, "--plural="+api.Plural,
			fmt.Sprint("--namespaced=", api.Namespaced), fmt.Sprint("--resource=", api.Types), fmt.Sprint("--controller=", api.Controller))
		if err != nil {
			return nil, err
		}
		// kubebuilder writes a kind's roles for its users anew with each version, over any edits.
		d.undo(func(name string) bool { return d.existed(name) && strings.HasSuffix(name, "_role.yaml") })
		switch {
		case len(siblings) > 0:
			err = d.finishVersion(project, api.Resource, siblings)
		case api.Types:
			err = d.finishKind(project, api.Resource)
		}
		if err != nil {
			return nil, err
		}
		d.keepRegistrationStyle(project, api.Resource)
		if len(siblings) > 0 && !api.Blank {
			if err := d.copyLastVersion(project, api.Resource, siblings); err != nil {
				return nil, err
			}
		}
		return warnings, d.restyleControllerTest(project, api)
	})
}

func (api API) check(project *record) error {
	existing := project.own(Resource{})
	switch {
	case !api.Types && !api.Controller:
		return failure.Hint(failure.Usage("--resource=false and --controller=false leave nothing to create"), "drop one of them")
	case !api.Types:
		return project.checkKnown(api.Resource)
	case len(project.own(api.Resource)) > 0:
		return failure.Hint(failure.Usage("the project has %s already", api.Resource), "choose another --kind or --version; --resource=false adds only a controller")
	case !project.Multigroup && len(existing) > 0 && len(project.own(Resource{Group: api.Group})) == 0:
		return failure.Hint(failure.Usage("--group is %q, but the project's layout holds one group, %q", api.Group, existing[0].Group),
			"leave out --group, or move to kubebuilder's multi-group layout and set `multigroup: true` in PROJECT")
	}
	return checkPlural(api.Plural)
}

var emptySpec = regexp.MustCompile(`(?m)^spec:\n(\s*#.*\n)*\z`)

// finishKind makes the sample of a new kind one that the API server takes: kubebuilder's has a spec of null.
func (d *draft) finishKind(project *record, resource Resource) error {
	if d.had(crdList, "+kubebuilder:scaffold:crdkustomizeresource") && !d.touched(crdList) {
		return failure.Hint(failure.Usage("another kind has the plural of %s", resource.Kind), "choose another --kind or --plural")
	}
	for name, text := range d.after {
		if path.Dir(name) == "config/samples" && !d.existed(name) {
			d.after[name] = emptySpec.ReplaceAll(text, []byte("# Fill in the fields that you add to "+project.typesFile(resource)+".\nspec: {}\n"))
		}
	}
	return nil
}

// finishVersion keeps a kind working when it gets one more version.
func (d *draft) finishVersion(project *record, resource Resource, siblings []recorded) error {
	// A sample of this version would be the same object as the first one, or an invalid one.
	d.undo(func(name string) bool { return path.Dir(name) == "config/samples" })

	if i := slices.IndexFunc(siblings, func(r recorded) bool { return r.Webhooks.Conversion }); i >= 0 {
		// The manager refuses to start while only some versions convert.
		hub := siblings[i].Resource
		name := path.Join(project.apiDir(resource), resource.fileName("conversion"))
		if err := d.addSnippet(name, "conversion", newSnippet(project, hub, resource.Version)); err != nil {
			return err
		}
	}
	if d.hasStorageVersion(project, siblings) {
		return nil
	}
	// controller-gen refuses several versions unless one is marked. Objects are stored in the first.
	name := project.typesFile(siblings[0].Resource)
	text := d.after[name]
	declared := bytes.Index(text, []byte("\ntype "+resource.Kind+" struct"))
	marked := bytes.LastIndex(text[:max(declared, 0)], []byte(rootMarker))
	if marked < 0 {
		return failure.Hint(errors.New(name+" does not declare "+resource.Kind+" as kubebuilder does"), "add the version in the way that the first was written")
	}
	d.after[name] = slices.Concat(text[:marked], []byte("// "+storageMarker+"\n"), text[marked:])
	return nil
}

func (d *draft) hasStorageVersion(project *record, versions []recorded) bool {
	return slices.ContainsFunc(versions, func(r recorded) bool { return d.had(project.typesFile(r.Resource), storageMarker) })
}

// keepRegistrationStyle lets new types compile in a package from an earlier kubebuilder, whose
// SchemeBuilder takes objects and not functions.
func (d *draft) keepRegistrationStyle(project *record, resource Resource) {
	name := project.typesFile(resource)
	head, _, found := strings.Cut(string(d.after[name]), "func init() {")
	if !found || d.existed(name) || !d.had(path.Join(project.apiDir(resource), "groupversion_info.go"), "scheme.Builder{") {
		return
	}
	head = strings.Replace(head, "\t\"k8s.io/apimachinery/pkg/runtime\"\n", "", 1)
	d.after[name] = fmt.Appendf(nil, "%sfunc init() {\n\tSchemeBuilder.Register(&%s{}, &%[2]sList{})\n}\n", head, resource.Kind)
}

// restyleControllerTest gives a new controller a test on testenv, if the project's tests are of that sort.
func (d *draft) restyleControllerTest(project *record, api API) error {
	if !api.Controller || !d.usesTestenv() {
		return nil
	}
	d.undo(isTest)
	dir := project.dir("internal/controller", api.Resource)
	data := newSnippet(project, api.Resource, goName(path.Base(dir)))
	data.ControllerPackage, data.New, data.Namespaced = path.Join(project.Repo, dir), api.Types, api.Namespaced
	if api.Types {
		data.APIPackage = path.Join(project.Repo, project.apiDir(api.Resource))
	}
	switch {
	case !d.testsHave(dir, "func TestMain("):
		if err := d.addSnippet(path.Join(dir, "suite_test.go"), "suite", data); err != nil {
			return err
		}
	case !d.testsHave(dir, "env = &testenv.Environment{"):
		// The suite is the user's own, and there is no telling how to join it.
		return nil
	}
	return d.addSnippet(path.Join(dir, api.fileName("controller_test")), "controller", data)
}
