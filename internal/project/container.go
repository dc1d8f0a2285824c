package project

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

var (
	sidecarImage = regexp.MustCompile(`kube-rbac-proxy|oauth2?-proxy|envoy|istio|fluent|otel`)
	imageSuffix  = regexp.MustCompile(`(:[^/@]+)?(@.*)?$`)
)

// container is one container of a Deployment.
type container struct {
	corev1.Container
	object *unstructured.Unstructured
	pod    corev1.PodTemplateSpec
	index  int
	// invalid is why the Deployment does not fit its type.
	invalid error
}

func (c container) String() string { return c.object.GetName() + "/" + c.Name }

func containersOf(objects manifest.Set) (containers []container) {
	for _, object := range objects {
		if object.GetKind() != "Deployment" {
			continue
		}
		var deployment appsv1.Deployment
		// Through JSON, whose errors name the field.
		text, err := object.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(text, &deployment)
		}
		if err != nil {
			containers = append(containers, container{object: object, invalid: err})
			continue
		}
		for i, found := range deployment.Spec.Template.Spec.Containers {
			containers = append(containers, container{Container: found, object: object, pod: deployment.Spec.Template, index: i})
		}
	}
	return containers
}

func (r *renderer) findContainer() error {
	all := containersOf(r.result.Objects)
	for _, found := range all {
		if found.invalid != nil {
			return failure.Hint(fmt.Errorf("the Deployment %s is not valid: %w", found.object.GetName(), found.invalid), "correct its manifest")
		}
	}
	if len(all) == 0 {
		return r.inventDeployment()
	}
	chosen, finding, err := r.chooseContainer(all)
	r.find(finding)
	if err != nil {
		return err
	}
	r.result.Manager = manifest.Ref{Namespace: chosen.object.GetNamespace(), Deployment: chosen.object.GetName(), Container: chosen.Name}
	r.result.Image = chosen.Image
	r.find(Finding{Subject: "image", Value: chosen.Image, Evidence: "the manager's container names it"})
	r.offerWholeInstallers(chosen)
	r.completeWorkingDir(chosen)
	if err := r.completeEnv(chosen); err != nil {
		return err
	}
	return r.completeArgs(chosen)
}

func (r *renderer) chooseContainer(all []container) (container, Finding, error) {
	finding := Finding{Subject: "container", Setting: "container"}
	settings := r.Config
	candidates := slices.DeleteFunc(slices.Clone(all), func(c container) bool {
		return settings.Deployment != "" && c.object.GetName() != settings.Deployment || settings.Container != "" && c.Name != settings.Container
	})
	if len(candidates) == 0 {
		err := failure.Usage("the manifests have no container %s/%s", cmp.Or(settings.Deployment, "*"), cmp.Or(settings.Container, "*"))
		finding.Evidence = err.Error()
		return container{}, finding, failure.Hint(err, "set --deployment and --container to one of %s", list(names(all)))
	}
	var reasons []string
	if settings.Deployment != "" || settings.Container != "" {
		reasons = append(reasons, bySetting)
	}
	candidates = prefer(candidates, func(c container) bool { return !sidecarImage.MatchString(c.Image) || c.Name == "manager" })
	remaining := candidates
	for _, clue := range r.containerClues() {
		if narrowed := prefer(remaining, clue.fits); len(narrowed) < len(remaining) {
			remaining, reasons = narrowed, append(reasons, clue.says)
		}
	}
	chosen := remaining[0]
	if slices.ContainsFunc(candidates, func(c container) bool { return c.object != chosen.object }) {
		finding.Setting = "deployment"
	}
	if len(remaining) > 1 {
		err := fmt.Errorf("the manager's container could be any of %s", list(names(remaining)))
		finding.Evidence, finding.Alternatives = err.Error(), names(remaining)
		return container{}, finding, failure.Hint(err, "choose one with --deployment and --container, or the same keys in ctrldev.yaml")
	}
	finding.Value, finding.Alternatives = chosen.String(), without(names(candidates), chosen.String())
	if slices.ContainsFunc(candidates, func(c container) bool { return c.Image == chosen.Image && c.object != chosen.object }) {
		r.notef("the manager is taken to be the container %s and not %s; --deployment settles it", finding.Value, list(finding.Alternatives))
	}
	finding.Evidence = cmp.Or(strings.Join(reasons, "; "), "no other container could be the manager")
	return chosen, finding, nil
}

// containerClues tell containers apart, the most telling first.
func (r *renderer) containerClues() []clue[container] {
	program := path.Base(path.Join(r.Module, r.Manager.Package))
	var images []string
	for _, variable := range r.makefile.variables {
		if variable.name == "IMG" || variable.name == "IMAGE" || variable.name == "IMAGE_TAG_BASE" {
			images = append(images, repository(r.makefile.expand(variable.value)))
		}
	}
	starts := func(c container, name string) bool { return len(c.Command) > 0 && path.Base(c.Command[0]) == name }
	return []clue[container]{
		{"it passes the subcommand", func(c container) bool {
			return len(r.Manager.Args) > 0 && slices.Contains(slices.Concat(c.Command, c.Args), r.Manager.Args[0])
		}},
		{"it starts a program named like the manager's package", func(c container) bool { return starts(c, program) }},
		{"skaffold.yaml builds its image", func(c container) bool { return repository(c.Image) == r.skaffold.image }},
		{"it is named like the manager's package", func(c container) bool { return c.Name == program }},
		{"the project builds its image", func(c container) bool {
			image := repository(c.Image)
			return slices.Contains(images, image) || image == "controller" || path.Base(image) == path.Base(r.Module) || strings.HasPrefix(image, "ko://")
		}},
		{"it is named manager", func(c container) bool { return c.Name == "manager" }},
		{"it starts /manager", func(c container) bool { return starts(c, "manager") }},
		{"its name is a manager's", func(c container) bool { return managerName.MatchString(c.Name) }},
		{"its Deployment's name is a manager's", func(c container) bool { return managerName.MatchString(c.object.GetName()) }},
		{"it is the pod's default container", func(c container) bool {
			return c.pod.Annotations["kubectl.kubernetes.io/default-container"] == c.Name
		}},
	}
}

func repository(image string) string { return imageSuffix.ReplaceAllString(image, "") }

func names(containers []container) (names []string) {
	for _, c := range containers {
		names = append(names, c.String())
	}
	return names
}

// completeArgs gives the container the arguments that the project's own image would have added,
// since ctrldev's image holds only the program.
func (r *renderer) completeArgs(c container) error {
	args := c.Args
	if len(c.Command) == 0 {
		args = slices.Concat(r.dockerfile.args(len(args) == 0), args)
	}
	given := slices.Concat(c.Command[min(1, len(c.Command)):], args)
	subcommand := r.Manager.Args
	switch {
	case len(subcommand) == 0 || slices.Contains(given, subcommand[0]):
	case r.Config.Subcommand != "":
		args = slices.Concat(subcommand, args[len(leadingWords(args)):])
	case len(c.Command) == 0 && len(leadingWords(args)) == 0:
		args = slices.Concat(subcommand, args)
	}
	if slices.Equal(args, c.Args) {
		return nil
	}
	return unstructured.SetNestedStringSlice(c.fields(), args, "args")
}

// completeEnv gives the container the variables that the project's own image would have had.
func (r *renderer) completeEnv(c container) error {
	var env []any
	var added []string
	for _, variable := range r.dockerfile.env {
		if !slices.ContainsFunc(c.Env, func(own corev1.EnvVar) bool { return own.Name == variable.Name }) {
			env = append(env, map[string]any{"name": variable.Name, "value": strings.ReplaceAll(variable.Value, "$", "$$")})
			added = append(added, variable.Name)
		}
	}
	if len(env) == 0 {
		return nil
	}
	if len(c.EnvFrom) > 0 {
		// A variable of the container's would hide one that envFrom gives, where the image's would not.
		r.notef("%s sets %s, which the manager gets here only from its envFrom, or by --env", r.dockerfile.name, list(added))
		return nil
	}
	r.find(Finding{Subject: "image variables", Value: list(added), Evidence: r.dockerfile.name + " sets them", Setting: "env"})
	own, _, _ := unstructured.NestedSlice(c.fields(), "env")
	return unstructured.SetNestedSlice(c.fields(), append(own, env...), "env")
}

// completeWorkingDir follows the image into a mount. Any other directory of the image's does not exist here.
func (r *renderer) completeWorkingDir(c container) {
	dir := r.dockerfile.workDir
	holds := func(mount corev1.VolumeMount) bool {
		return strings.HasPrefix(dir+"/", path.Clean(mount.MountPath)+"/")
	}
	if c.WorkingDir == "" && slices.ContainsFunc(c.VolumeMounts, holds) {
		c.fields()["workingDir"] = dir
	}
}

// fields are the container's in its Deployment.
func (c container) fields() map[string]any {
	containers, _, _ := unstructured.NestedFieldNoCopy(c.object.Object, "spec", "template", "spec", "containers")
	return containers.([]any)[c.index].(map[string]any)
}
