package olm

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// mark starts each manifest that ctrldev writes. No other file is ever removed.
const mark = "# Written by `ctrldev bundle`.\n"

// sdkAnnotations are Operator SDK's signature, which stays so that a project can use both programs.
var sdkAnnotations = []string{"operators.operatorframework.io/builder", "operators.operatorframework.io/project_layout"}

// Recipe is what a bundle is made from.
type Recipe struct {
	Package, Version string
	// Channels and DefaultChannel stay as they are if they are empty.
	Channels       []string
	DefaultChannel string
	// Objects install the operator. Those of its own kinds are examples.
	Objects manifest.Set
	// Base is the ClusterServiceVersion that the author wrote. If it is nil, that of the bundle serves.
	Base *unstructured.Unstructured
	// Image is the manager's, if the user has named it.
	Image                string
	ExtraServiceAccounts []string
	// Dir is the last part of the bundle's path.
	Dir string
	Now time.Time
}

// Dockerfile is the path, from a bundle's directory of that name, of the file that makes its image.
func Dockerfile(dir string) string { return "../" + dir + ".Dockerfile" }

// Update is what a recipe makes of a bundle.
type Update struct {
	// Name is the CSV's.
	Name string
	// Files are all that the bundle is to have.
	Files   Files
	Changes []Change
	Notes   []string
}

// Change is to one file, which is removed if the Update lacks it.
type Change struct{ File, What string }

type updater struct {
	Update
	old *Bundle
	// wanted are the files that the recipe accounts for.
	wanted map[string]bool
}

// Generate leaves as it is each of files that already means the right thing, whoever wrote it. old is what they hold.
func Generate(recipe Recipe, files Files, old *Bundle) (*Update, error) {
	packed, err := pack(recipe.Objects, slices.Concat(recipe.ExtraServiceAccounts, old.extraAccounts(recipe.Objects)))
	if err != nil {
		return nil, err
	}
	u := &updater{Update: Update{Files: Files{}, Notes: packed.notes}, old: old, wanted: map[string]bool{}}
	maps.Copy(u.Files, files)
	csv, err := u.describe(recipe, packed)
	if err != nil {
		return nil, err
	}
	u.Name = csv.GetName()
	if err := u.put(cmp.Or(old.find(KindCSV, "").File, path.Join(ManifestsDir, recipe.Package+".clusterserviceversion.yaml")), csv); err != nil {
		return nil, err
	}
	for _, object := range packed.loose {
		if object.GetKind() == "Secret" && holdsValues(object) && old.find("Secret", object.GetName()).File == "" {
			u.Notes = append(u.Notes, fmt.Sprintf("Left out the Secret %s, whose values a bundle would publish. If they are meant for all, put it in %s yourself.",
				object.GetName(), path.Join(recipe.Dir, ManifestsDir)))
			continue
		}
		object.SetNamespace("")
		if err := u.put(cmp.Or(old.find(object.GetKind(), object.GetName()).File, fileOf(object)), object); err != nil {
			return nil, err
		}
	}
	if packed.scorecard != nil {
		if err := u.put(ScorecardFile, packed.scorecard); err != nil {
			return nil, err
		}
	}
	u.sweep()
	return &u.Update, u.putMetadata(recipe)
}

// holdsValues is false of a Secret that is there to be filled.
func holdsValues(secret *unstructured.Unstructured) bool {
	return slices.ContainsFunc([]string{"data", "stringData"}, func(field string) bool {
		values, _ := secret.Object[field].(map[string]any)
		return slices.ContainsFunc(slices.Collect(maps.Values(values)), func(value any) bool { return value != nil && value != "" })
	})
}

// extraAccounts returns those that the CSV has permissions for and that objects still have, as an earlier run was told.
func (b *Bundle) extraAccounts(objects manifest.Set) []string {
	if b.CSV == nil {
		return nil
	}
	return slices.DeleteFunc(accountsOf(b.CSV), func(name string) bool {
		return !slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool {
			return object.GetKind() == "ServiceAccount" && object.GetName() == name
		})
	})
}

func (u *updater) describe(recipe Recipe, packed *packing) (csv *unstructured.Unstructured, err error) {
	previous := u.old.find(KindCSV, "").Unstructured
	base := cmp.Or(recipe.Base, previous)
	if base == nil {
		if base, err = newBase(recipe.Package); err != nil {
			return nil, err
		}
		u.Notes = append(u.Notes, "There is no base ClusterServiceVersion. Add a description, a provider and the like to the bundle's own, which keeps them.")
	}
	if csv, err = packed.describe(base, recipe.Base == nil, recipe.Package, recipe.Version); err != nil {
		return nil, failure.Hint(err, "correct the base ClusterServiceVersion")
	}
	if _, named := csv.GetAnnotations()["containerImage"]; named && recipe.Image != "" {
		annotate(csv, "containerImage", recipe.Image)
	}
	dated := recipe.Base != nil && csv.GetAnnotations()[createdAnnotation] != ""
	if previous != nil {
		for _, key := range append([]string{createdAnnotation}, sdkAnnotations...) {
			if value, had := previous.GetAnnotations()[key]; had && (key != createdAnnotation || !dated) {
				annotate(csv, key, value)
			}
		}
	}
	// The date is that of the last change, or no bundle would ever be up to date.
	if !dated && (previous == nil || len(differences(previous, csv)) > 0) {
		annotate(csv, createdAnnotation, recipe.Now.UTC().Format(time.RFC3339))
	}
	return csv, nil
}

// fileOf names a file as Operator SDK does, apart from characters that some systems refuse.
func fileOf(object *unstructured.Unstructured) string {
	kind := object.GroupVersionKind()
	words := []string{object.GetName(), kind.Group, kind.Version, strings.ToLower(kind.Kind)}
	if plural, group, _ := strings.Cut(object.GetName(), "."); kind.Kind == manifest.KindCRD {
		words = []string{group, plural}
	}
	name := strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "_")
	return path.Join(ManifestsDir, strings.NewReplacer("/", "-", ":", "-").Replace(name)+".yaml")
}

func (u *updater) put(file string, object *unstructured.Unstructured) error {
	if u.wanted[file] {
		return failure.Hint(fmt.Errorf("%s would hold the %s and another object", file, manifest.Describe(object)),
			"give each object a file and a name of its own: a bundle has one namespace")
	}
	u.wanted[file] = true
	what := "new"
	if had, _ := manifest.Parse(file, u.Files[file]); len(had) > 0 {
		changed := differences(had[0], object)
		if len(changed) == 0 {
			return nil
		} else if len(had) > 1 {
			return failure.Hint(fmt.Errorf("%s holds %d objects, and writing the %s there would lose the rest", file, len(had), manifest.Describe(object)),
				"give each object a file of its own")
		}
		what = manifest.Summarize(slices.DeleteFunc(changed, func(field string) bool {
			return len(changed) > 1 && field == "metadata.annotations."+createdAnnotation
		}))
	}
	text, err := yaml.Marshal(object.Object)
	u.change(file, what, append([]byte(mark), text...))
	return err
}

func (u *updater) change(file, what string, text []byte) {
	if _, had := u.Files[file]; !had {
		what = "new"
	}
	u.Files[file], u.Changes = text, append(u.Changes, Change{file, what})
}

func (u *updater) sweep() {
	var foreign []string
	for _, file := range slices.Sorted(maps.Keys(u.Files)) {
		switch {
		case u.wanted[file] || path.Dir(file) != ManifestsDir:
		case bytes.HasPrefix(manifest.UTF8(u.Files[file]), []byte(strings.TrimSpace(mark))):
			delete(u.Files, file)
			u.Changes = append(u.Changes, Change{file, "no longer in the manifests"})
		default:
			foreign = append(foreign, path.Base(file))
		}
	}
	if len(foreign) > 0 {
		u.Notes = append(u.Notes, fmt.Sprintf("Kept %s, which the manifests do not have and ctrldev did not write.", manifest.Summarize(foreign)))
	}
}

func (u *updater) putMetadata(recipe Recipe) error {
	_, tested := u.Files[ScorecardFile]
	labels := labelsFor(recipe, u.old, tested)
	text, changed, err := annotated(u.Files[AnnotationsFile], u.old.Annotations, labels)
	if err != nil {
		return fmt.Errorf("%s: %w", AnnotationsFile, err)
	} else if len(changed) > 0 {
		u.change(AnnotationsFile, manifest.Summarize(changed), text)
	}
	file := Dockerfile(recipe.Dir)
	if text, changed := labelled(u.Files[file], recipe.Dir, labels, tested); len(changed) > 0 {
		u.change(file, manifest.Summarize(changed), text)
	}
	return nil
}
