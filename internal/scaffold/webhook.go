package scaffold

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Webhook says what `create webhook` adds.
type Webhook struct {
	Resource
	Defaulting, Validation bool
	// Conversion makes the version the hub. Spokes convert to and from it; by default all other versions do.
	Conversion bool
	Spokes     []string
}

// Webhook adds webhooks for a kind.
func (c Creator) Webhook(ctx context.Context, hook Webhook) (Changes, error) {
	return c.extend(ctx, func(d *draft, project *record) (warnings []string, err error) {
		if hook.Resource, err = project.complete(hook.Resource); err != nil {
			return nil, err
		}
		if err := hook.settle(project); err != nil {
			return nil, err
		}
		// Its webhook builder has been generic since then.
		if err := c.needControllerRuntime("v0.23.0"); err != nil {
			return nil, err
		}
		if d.usesTestenv() {
			// kubebuilder would fail at adding Ginkgo specs to them. What a draft lacks stays as it is.
			maps.DeleteFunc(d.after, func(name string, _ []byte) bool { return isTest(name) })
		}
		warnings, err = d.runKubebuilder(ctx, "webhook", hook.Resource, "--spoke="+strings.Join(hook.Spokes, ","),
			fmt.Sprint("--defaulting=", hook.Defaulting), fmt.Sprint("--programmatic-validation=", hook.Validation), fmt.Sprint("--conversion=", hook.Conversion))
		if err != nil {
			return nil, err
		}

		// kubebuilder recognises only its own wording, and adds a second copy of anything else.
		dir := path.Join(project.dir("internal/webhook", hook.Resource), hook.Version)
		if code := path.Join(dir, hook.fileName("webhook")); d.existed(code) {
			d.undoFile(mainFile)
			if err := hook.checkServed(code, d.after[code]); err != nil {
				return nil, err
			}
			if hook.Defaulting || hook.Validation {
				d.declareLogger(code, hook.Kind)
			} else {
				d.undoFile(code)
			}
		}
		if !hook.Conversion {
			d.undo(func(name string) bool {
				return strings.HasPrefix(name, "api/") || strings.HasPrefix(name, "config/crd/")
			})
		}
		if d.hasStorageVersion(project, project.own(Resource{Group: hook.Group, Kind: hook.Kind})) {
			d.undoFile(project.typesFile(hook.Resource))
		}
		if err := d.keepTemplateManifests(); err != nil {
			return nil, err
		}
		return warnings, d.restyleWebhookTests(project, hook, dir)
	})
}

// settle checks the request against the project, and chooses the spokes.
func (hook *Webhook) settle(project *record) error {
	if err := project.checkKnown(hook.Resource); err != nil {
		return err
	}
	switch {
	case !hook.Conversion && len(hook.Spokes) > 0:
		return failure.Hint(failure.Usage("--spoke goes with --conversion"), "add --conversion")
	case !hook.Defaulting && !hook.Validation && !hook.Conversion:
		return failure.Hint(failure.Usage("no sort of webhook is chosen"), "add --defaulting, --programmatic-validation or --conversion")
	case !hook.Conversion:
		return nil
	}

	var others []string
	for _, version := range project.own(Resource{Group: hook.Group, Kind: hook.Kind}) {
		if version.Webhooks.Conversion {
			return failure.Hint(failure.Usage("%s converts through %s already", hook.Kind, version.Version), "edit %s in each version", hook.fileName("conversion"))
		}
		if version.Version != hook.Version {
			others = append(others, version.Version)
		}
	}
	slices.Sort(others)
	switch {
	case len(others) == 0:
		return failure.Hint(failure.Usage("%s has no other version to convert to", hook.Kind), "add one with `ctrldev create api --kind %s --version VERSION`", hook.Kind)
	case len(hook.Spokes) > 0 && !slices.Equal(slices.Sorted(slices.Values(hook.Spokes)), others):
		return failure.Hint(failure.Usage("--spoke must list every other version of %s: %s", hook.Kind, strings.Join(others, ",")), "leave it out for just those")
	}
	// A spoke's package imports the hub's, so two kinds cannot have them the other way round.
	for _, hub := range project.own(Resource{Group: hook.Group}) {
		if hub.Webhooks.Conversion && slices.Contains(others, hub.Version) && len(project.own(Resource{hook.Group, hook.Version, hub.Kind})) > 0 {
			return failure.Hint(failure.Usage("%s converts through %s, so the hub %s would make an import cycle", hub.Kind, hub.Version, hook.Version),
				"use --version %s", hub.Version)
		}
	}
	hook.Spokes = others
	return nil
}

// checkServed refuses code that declares a webhook and does not serve it, for which the API server would reject every object.
func (hook *Webhook) checkServed(name string, code []byte) error {
	if hook.Defaulting && !bytes.Contains(code, []byte("WithDefaulter(")) || hook.Validation && !bytes.Contains(code, []byte("WithValidator(")) {
		return failure.Hint(fmt.Errorf("kubebuilder finds no place for the new webhook in %s", name), "nothing was written; put the builder's Complete() on a line of its own")
	}
	return nil
}

// declareLogger adds the variable that kubebuilder takes for granted in a webhook's file.
func (d *draft) declareLogger(name, kind string) {
	kind = strings.ToLower(kind)
	if logger := kind + "log"; !d.had(name, logger+" ") && bytes.Contains(d.after[name], []byte(logger+".Info(")) {
		d.after[name] = fmt.Appendf(d.after[name], "\nvar %s = ctrl.Log.WithName(%q)\n", logger, kind+"-resource")
	}
}

// keepTemplateManifests takes from kubebuilder only what a template's config/ lacks: a CRD's conversion.
func (d *draft) keepTemplateManifests() (err error) {
	if !d.hasTemplateManifests() {
		return nil
	}
	d.undo(func(name string) bool {
		return strings.HasPrefix(name, "config/") && !strings.HasPrefix(name, "config/crd/")
	})
	for name, text := range d.after {
		if path.Dir(name) == "config/crd/patches" && !d.existed(name) {
			const annotation = "  annotations:\n    # config/default fills in the value.\n    cert-manager.io/inject-ca-from: NAMESPACE/CERTIFICATE\n"
			if d.after[name], err = insertAbove(text, "spec:", annotation); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// restyleWebhookTests gives new webhooks plain tests, if the project's tests are of that sort.
func (d *draft) restyleWebhookTests(project *record, hook Webhook, dir string) error {
	if !d.usesTestenv() {
		return nil
	}
	d.undo(isTest)
	for topic, wanted := range map[string]bool{"defaulting": hook.Defaulting, "validation": hook.Validation} {
		if wanted {
			if err := d.addSnippet(path.Join(dir, hook.fileName(topic+"_test")), topic, newSnippet(project, hook.Resource, hook.Version)); err != nil {
				return err
			}
		}
	}
	return nil
}
