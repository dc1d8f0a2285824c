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

// container is one container of a workload.
type container struct {
	corev1.Container
	object *unstructured.Unstructured
	pod    corev1.PodTemplateSpec
	// index is its place among the pod's containers or, with init, its init containers.
	index int
	init  bool
	// invalid is why the workload does not fit its type.
	invalid error
}

func (c container) String() string { return c.object.GetName() + "/" + c.Name }

func (c container) is(other container) bool { return c.object == other.object && c.Name == other.Name }

func (c container) staysRunning() bool { return !c.init && manifest.HoldsManagers(c.object.GetKind()) }

func (c container) ref() manifest.Ref {
	return manifest.Ref{Kind: c.object.GetKind(), Namespace: c.object.GetNamespace(), Workload: c.object.GetName(), Container: c.Name}
}

func containersOf(objects manifest.Set) (containers []container) {
	for _, object := range objects {
		fields := manifest.PodSpecOf(object)
		if fields == nil && object.GetKind() != manifest.KindDeployment {
			continue
		}
		// Through JSON, whose errors name the field.
		var workload appsv1.Deployment
		source, target := any(fields), any(&workload.Spec.Template.Spec)
		if manifest.HoldsManagers(object.GetKind()) {
			source, target = object.Object, &workload
		}
		text, err := json.Marshal(source)
		if err == nil {
			err = json.Unmarshal(text, target)
		}
		if err != nil {
			containers = append(containers, container{object: object, invalid: err})
			continue
		}
		pod := workload.Spec.Template
		for i, found := range pod.Spec.Containers {
			containers = append(containers, container{Container: found, object: object, pod: pod, index: i})
		}
		for i, found := range pod.Spec.InitContainers {
			containers = append(containers, container{Container: found, object: object, pod: pod, index: i, init: true})
		}
	}
	return containers
}

// findContainer finds the main manager's, and then the project's other programs.
func (r *renderer) findContainer() error {
	all := containersOf(r.result.Objects)
	for _, found := range all {
		if found.invalid != nil && found.staysRunning() {
			return failure.Hint(fmt.Errorf("the %s is not valid: %w", manifest.Describe(found.object), found.invalid), "correct its manifest")
		}
	}
	candidates := r.candidates(all)
	if len(candidates) == 0 {
		invented, err := r.inventDeployment()
		if err != nil {
			return err
		}
		return r.findPrograms(invented, all)
	}
	chosen, finding, err := r.chooseContainer(candidates)
	r.find(finding)
	if err != nil {
		return err
	}
	r.find(Finding{Subject: "image", Value: chosen.Image, Evidence: "the manager's container names it"})
	r.offerWholeInstallers(chosen)
	return r.findPrograms(chosen, all)
}

// candidates are the containers that could be the main manager's. A StatefulSet or a DaemonSet is as often
// a database or an agent, so it takes a clue, and no Deployment with one.
func (r *renderer) candidates(all []container) []container {
	all = slices.DeleteFunc(slices.Clone(all), func(c container) bool { return !c.staysRunning() })
	if r.Config.Deployment+r.Config.Container != "" {
		return all
	}
	clues := r.containerClues()
	likely := func(c container) bool {
		return !r.runsAnother(c, true) && slices.ContainsFunc(clues, func(clue clue[container]) bool { return clue.fits(c) })
	}
	ofDeployment := func(c container) bool { return c.object.GetKind() == manifest.KindDeployment }
	deployed := slices.ContainsFunc(all, func(c container) bool { return ofDeployment(c) && likely(c) })
	return slices.DeleteFunc(all, func(c container) bool { return !ofDeployment(c) && (deployed || !likely(c)) })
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
	remaining := prefer(candidates, func(c container) bool { return !r.runsAnother(c, true) })
	for _, clue := range r.containerClues() {
		if narrowed := prefer(remaining, clue.fits); len(narrowed) < len(remaining) {
			remaining, reasons = narrowed, append(reasons, clue.says)
		}
	}
	remaining = prefer(remaining, func(c container) bool { return !r.runsAnother(c, false) })
	chosen := remaining[0]
	if slices.ContainsFunc(candidates, func(c container) bool { return c.object != chosen.object }) {
		finding.Setting = "deployment"
	}
	// Containers of one image all run, so it matters little which is called the main one.
	if slices.ContainsFunc(remaining, func(c container) bool { return c.Image != chosen.Image }) {
		err := fmt.Errorf("the manager's container could be any of %s", list(names(remaining)))
		finding.Evidence, finding.Alternatives = err.Error(), names(remaining)
		return container{}, finding, failure.Hint(err, "choose one with --deployment and --container, or the same keys in ctrldev.yaml")
	}
	finding.Value, finding.Alternatives = chosen.String(), without(names(candidates), chosen.String())
	finding.Evidence = cmp.Or(strings.Join(reasons, "; "), "no other container could be the manager")
	return chosen, finding, nil
}

// containerClues tell containers apart, the most telling first.
func (r *renderer) containerClues() []clue[container] {
	program := path.Base(path.Join(r.Module, r.Main.Package))
	var images []string
	for _, variable := range r.makefile.variables {
		if variable.name == "IMG" || variable.name == "IMAGE" || variable.name == "IMAGE_TAG_BASE" {
			images = append(images, repository(r.makefile.expand(variable.value)))
		}
	}
	starts := func(c container, name string) bool { return len(c.Command) > 0 && path.Base(c.Command[0]) == name }
	return []clue[container]{
		{"it is the first of `managers`", func(c container) bool {
			return r.Foreign != nil && len(r.Config.Managers) > 0 && r.Config.Managers[0].Foreign() && r.describes(r.Config.Managers[0], c)
		}},
		{"it passes the subcommand", func(c container) bool {
			return len(r.Main.Args) > 0 && slices.Contains(slices.Concat(c.Command, c.Args), r.Main.Args[0])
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
		{"its workload's name is a manager's", func(c container) bool { return managerName.MatchString(c.object.GetName()) }},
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
