package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/sdk"
)

const (
	recordFile = "PROJECT"
	goLayout   = "go.kubebuilder.io/v4"
)

// record is what a PROJECT file says.
type record struct {
	Domain     string
	Repo       string
	Layout     []string
	Multigroup bool
	Resources  []recorded
}

// recorded is one version of a kind in a PROJECT file.
type recorded struct {
	Resource
	Plural     string
	Path       string
	Controller bool
	// API is nil for a kind that the project does not define.
	API      *struct{ Namespaced bool }
	Webhooks struct{ Conversion bool }
}

// Resource names one version of a kind.
type Resource struct {
	// Group lacks the project's domain.
	Group, Version, Kind string
}

func (r Resource) String() string { return r.Group + "/" + r.Version + " " + r.Kind }

// alias is the name under which kubebuilder imports the kind's package.
func (r Resource) alias() string { return goName(r.Group) + r.Version }

func goName(group string) string { return strings.NewReplacer("-", "", ".", "").Replace(group) }

// fileName returns the name of one of the kind's Go files.
func (r Resource) fileName(topic string) string { return strings.ToLower(r.Kind) + "_" + topic + ".go" }

func (r Resource) builtInPackage() string { return path.Join("k8s.io/api", r.Group, r.Version) }

func (r Resource) isBuiltIn() bool {
	for _, goType := range clientgoscheme.Scheme.AllKnownTypes() {
		if goType.Name() == r.Kind && goType.PkgPath() == r.builtInPackage() {
			return true
		}
	}
	return false
}

func readRecord(root string) (*record, error) {
	text, err := gosource.ReadRegular(filepath.Join(root, recordFile))
	if runtime := sdk.OfWatches(root); errors.Is(err, fs.ErrNotExist) && runtime != "" {
		return nil, failure.Hint(fmt.Errorf("`ctrldev create` writes Go, and %s is %s", root, runtime.Title()),
			"add the kind's CRD, its rules and an item of %s by hand", sdk.WatchesFile)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, failure.Hint(fmt.Errorf("%s has no PROJECT file, which kubebuilder needs", root),
			"add the code by hand, or start a project with `ctrldev init --template empty`")
	} else if err != nil {
		return nil, err
	}
	r := &record{}
	if err := yaml.Unmarshal(text, r); err != nil {
		return nil, failure.Hint(fmt.Errorf("reading PROJECT: %w", err), "correct that file")
	}
	if !slices.Contains(r.Layout, goLayout) {
		return nil, failure.Hint(fmt.Errorf("PROJECT has the layout %q, and the linked kubebuilder writes %s", strings.Join(r.Layout, ", "), goLayout),
			"use the tool that made the project")
	}
	return r, nil
}

// OwnResources returns the APIs that the PROJECT file in root defines and that match the fields of like which are set.
func OwnResources(root string, like Resource) (resources []Resource, err error) {
	r, err := readRecord(root)
	if err != nil {
		return nil, err
	}
	for _, own := range r.own(like) {
		resources = append(resources, own.Resource)
	}
	return resources, nil
}

// own returns the project's own APIs that match the fields of like which are set.
func (r *record) own(like Resource) []recorded {
	return slices.DeleteFunc(slices.Clone(r.Resources), func(have recorded) bool {
		return have.API == nil || have.Resource != Resource{
			cmp.Or(like.Group, have.Group), cmp.Or(like.Version, have.Version), cmp.Or(like.Kind, have.Kind),
		}
	})
}

// complete fills in the group and the version where the project leaves no choice, and checks the names.
func (r *record) complete(resource Resource) (Resource, error) {
	candidates := r.own(resource)
	if len(candidates) == 0 {
		candidates = r.own(Resource{Group: resource.Group})
	}
	var groups, versions []string
	for _, candidate := range candidates {
		groups, versions = append(groups, candidate.Group), append(versions, candidate.Version)
	}
	only := func(values []string) string {
		if len(slices.Compact(values)) != 1 {
			return ""
		}
		return values[0]
	}
	resource.Group, resource.Version = cmp.Or(resource.Group, only(groups)), cmp.Or(resource.Version, only(versions))
	return resource, resource.check(r.Domain)
}

// checkKnown refuses a kind that neither the project nor Kubernetes defines.
func (r *record) checkKnown(resource Resource) error {
	if resource.isBuiltIn() || slices.ContainsFunc(r.Resources, func(have recorded) bool { return have.Resource == resource }) {
		return nil
	}
	return failure.Hint(failure.Usage("%s is neither in PROJECT nor built into Kubernetes", resource),
		"add it with `ctrldev create api --group %s --version %s --kind %s`", resource.Group, resource.Version, resource.Kind)
}

// dir returns where below parent kubebuilder puts a group's code.
func (r *record) dir(parent string, resource Resource) string {
	if r.Multigroup {
		return path.Join(parent, resource.Group)
	}
	return parent
}

func (r *record) apiDir(resource Resource) string {
	return path.Join(r.dir("api", resource), resource.Version)
}

func (r *record) typesFile(resource Resource) string {
	return path.Join(r.apiDir(resource), resource.fileName("types"))
}

// apiPackage returns the import path of a kind's types.
func (r *record) apiPackage(resource Resource) string {
	for _, have := range r.Resources {
		if have.Resource == resource && have.Path != "" {
			return have.Path
		}
	}
	return resource.builtInPackage()
}
