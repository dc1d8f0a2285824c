package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/olm"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

const (
	// bundleOverlay is Operator SDK's: the default one, with a base ClusterServiceVersion and the samples.
	bundleOverlay = "config/manifests"
	// scaffoldedImage is what a kubebuilder project has until its release names one.
	scaffoldedImage = "controller:latest"
)

// BundleUpdate is valid, and not yet written.
type BundleUpdate struct {
	*olm.Update
	Dir string
	// Warnings are the validators'.
	Warnings []string
}

// PlanBundle works out the project's bundle. With ownSource, the manifests are those of the settings even if the project has Operator SDK's.
func (p *Project) PlanBundle(ctx context.Context, settings config.OLM, ownSource bool) (*BundleUpdate, error) {
	r := &renderer{Project: p, reader: &render.Reader{}}
	update := &BundleUpdate{Dir: cmp.Or(p.Config.Bundle, p.abs("bundle"))}
	files, err := r.reader.BundleFiles(update.Dir)
	if err != nil {
		return nil, err
	}
	old, err := olm.Parse(files)
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("the bundle in %s cannot be read: %w", update.Dir, err), "or remove that file, to have it written anew")
	}
	recipe, err := r.bundleRecipe(ctx, settings, ownSource, old)
	if err != nil {
		return nil, err
	}
	recipe.Dir = filepath.Base(update.Dir)
	if update.Update, err = olm.Generate(recipe, files, old); err != nil {
		return nil, err
	}
	update.Notes = append(r.result.Notes, update.Notes...)
	if _, update.Warnings, err = r.reader.ValidateBundle(ctx, update.Files); err != nil {
		return nil, failure.Hint(fmt.Errorf("the bundle would not be valid, so nothing is written: %w", err),
			"correct the manifests or the base ClusterServiceVersion, or remove a file of %s that is left over", p.tree.Rel(update.Dir))
	}
	return update, nil
}

// Path returns that of a changed file.
func (u *BundleUpdate) Path(change olm.Change) string { return filepath.Join(u.Dir, change.File) }

// Write makes the changes.
func (u *BundleUpdate) Write() error {
	for _, change := range u.Changes {
		var err error
		if text, stays := u.Files[change.File]; !stays {
			err = os.Remove(u.Path(change))
		} else if err = os.MkdirAll(filepath.Dir(u.Path(change)), 0o755); err == nil {
			err = os.WriteFile(u.Path(change), text, 0o644)
		}
		if err != nil {
			return failure.Hint(err, "make %s writable, and run this again", u.Dir)
		}
	}
	return nil
}

func (r *renderer) bundleRecipe(ctx context.Context, settings config.OLM, ownSource bool, old *olm.Bundle) (recipe olm.Recipe, err error) {
	recipe = olm.Recipe{
		Package:  cmp.Or(settings.Package, old.Package(), r.scaffoldedName(), dnsLabel(path.Base(cmp.Or(r.Module, r.Root)))),
		Channels: settings.Channels, DefaultChannel: settings.DefaultChannel, ExtraServiceAccounts: settings.ExtraServiceAccounts, Now: time.Now(),
	}
	if err := r.readForBundle(ctx, ownSource); err != nil {
		return recipe, err
	}
	if recipe.Base, err = r.baseCSV(settings.Base, recipe.Package); err != nil {
		return recipe, err
	}
	if recipe.Version, err = r.bundleVersion(settings.Version, recipe.Base, old); err != nil {
		return recipe, err
	}
	recipe.Objects = r.result.Objects
	recipe.Image, err = r.nameImage(settings.Image, old)
	return recipe, err
}

// readForBundle reads the manifests as they are written, without what `up` adds for development.
func (r *renderer) readForBundle(ctx context.Context, ownSource bool) (err error) {
	if !ownSource && render.Kustomization(r.abs(bundleOverlay)) != "" {
		if r.result.Objects, err = r.reader.ReadContext(ctx, r.abs(bundleOverlay)); err != nil {
			return err
		}
		if len(containersOf(r.result.Objects)) > 0 {
			r.fillPlaceholders(true)
			return nil
		}
	}
	origin, err := r.chooseSource()
	if err != nil {
		return err
	}
	r.findOrigin(origin)
	objects, err := origin.read(ctx, r.Project, r.reader)
	if err != nil {
		return err
	}
	r.result.Objects = append(r.result.Objects, objects...)
	r.fillPlaceholders(true)
	if err := r.addCRDs(); err != nil {
		return err
	}
	samples, err := r.reader.ReadContext(ctx, r.Samples...)
	// Only objects of the operator's kinds are examples. A Secret beside one must not be published.
	crds := definitionsIn(r.result.Objects, "")
	for _, sample := range samples {
		if slices.ContainsFunc(crds, func(crd definition) bool {
			return crd.group == sample.GroupVersionKind().Group && crd.kind == sample.GetKind()
		}) {
			r.result.Objects = append(r.result.Objects, sample)
		}
	}
	return err
}

// scaffoldedName is the project's name in its PROJECT file, or "".
func (p *Project) scaffoldedName() string {
	var file struct{ ProjectName string }
	if data, err := manifest.ReadText(p.abs("PROJECT")); err != nil || yaml.Unmarshal(data, &file) != nil {
		return ""
	}
	return file.ProjectName
}

// baseCSV returns the one in the file of the setting, among the manifests, or in Operator SDK's place for it. It is nil if there is none.
func (r *renderer) baseCSV(setting, name string) (*unstructured.Unstructured, error) {
	isCSV := func(object *unstructured.Unstructured) bool { return object.GetKind() == olm.KindCSV }
	objects, file := r.result.Objects, cmp.Or(setting, r.abs(path.Join(bundleOverlay, "bases", name+".clusterserviceversion.yaml")))
	if setting != "" || !slices.ContainsFunc(objects, isCSV) && exists(file) {
		var err error
		if objects, err = r.reader.Read(file); err != nil {
			return nil, err
		} else if !slices.ContainsFunc(objects, isCSV) {
			return nil, failure.Hint(failure.Usage("%s has no ClusterServiceVersion", file), "name the base with --base")
		}
	}
	bases := prefer(slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool { return !isCSV(object) }),
		func(object *unstructured.Unstructured) bool { return strings.HasPrefix(object.GetName(), name+".") })
	return cmp.Or(bases...), nil
}

// bundleVersion takes the highest that the project states, so that --check agrees with a bump in any of those places.
func (r *renderer) bundleVersion(setting string, base *unstructured.Unstructured, old *olm.Bundle) (string, error) {
	parse := func(text string) (*semver.Version, error) {
		return semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	}
	if setting != "" {
		version, err := parse(setting)
		if err != nil {
			return "", failure.Hint(failure.Usage("the bundle's version %q is not a semantic version", setting), "give --version three numbers, such as 1.2.0")
		}
		return version.String(), nil
	}
	stated := []string{strings.TrimSpace(r.makefile.expand("$(VERSION)"))}
	if old.CSV != nil {
		stated = append(stated, old.CSV.Spec.Version.String())
	} else {
		stated = append(stated, "0.0.1")
	}
	if base != nil {
		version, _, _ := unstructured.NestedString(base.Object, "spec", "version")
		stated = append(stated, version)
	}
	highest := &semver.Version{}
	for _, text := range stated {
		if version, err := parse(text); err == nil && version.GreaterThan(highest) {
			highest = version
		}
	}
	return highest.String(), nil
}

// nameImage gives the manager the image of the setting. Without one, an image that is still the scaffold's gives way to the bundle's.
// It returns the new image, if there is one.
func (r *renderer) nameImage(image string, old *olm.Bundle) (string, error) {
	all := slices.DeleteFunc(containersOf(r.result.Objects), func(c container) bool { return c.invalid != nil })
	candidates := r.candidates(all)
	if len(candidates) == 0 {
		return "", nil
	}
	manager, _, err := r.chooseContainer(candidates)
	if image == "" {
		if err != nil || manager.Image != scaffoldedImage {
			return "", nil //nolint:nilerr // It matters which container is the manager's only if its image is to change.
		}
		if image = cmp.Or(old.Image(manager.object.GetName(), manager.Name), scaffoldedImage); image == scaffoldedImage {
			r.notef("The manager's image is %s, which no cluster can pull. Name yours with --image.", image)
			return "", nil
		}
		r.notef("The manager's image stays %s, as the bundle has it. --image names another.", image)
	} else if err != nil {
		return "", err
	}
	for _, c := range all {
		if c.Image == manager.Image {
			c.fields()["image"] = image
		}
		variables, _ := c.fields()["env"].([]any)
		for i, variable := range c.Env {
			if fields, _ := variables[i].(map[string]any); (manifest.Mention{Name: variable.Name, Value: variable.Value}).MayName(manager.Image) && fields != nil {
				fields["value"] = image
			}
		}
	}
	return image, nil
}
