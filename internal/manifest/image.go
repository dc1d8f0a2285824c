package manifest

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// SetImage makes the manager run image.
func (w *Workload) SetImage(image string) {
	w.Manager().Image, w.Manager().ImagePullPolicy = image, corev1.PullIfNotPresent
}

// ReplaceImage puts image wherever the plan names old, but for the managers' own containers:
// in other containers and workloads, in variables and in arguments.
func (p *Plan) ReplaceImage(old, image string) {
	replace := func(kind, name string, pod *corev1.PodSpec) {
		for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
			for i := range containers {
				container := &containers[i]
				if slices.ContainsFunc(p.spared, func(ref Ref) bool { return ref.Kind == kind && ref.Workload == name && ref.Container == container.Name }) {
					continue
				}
				if container.Image == old && !slices.ContainsFunc(p.Workloads, func(w *Workload) bool { return w.Manager() == container }) {
					container.Image, container.ImagePullPolicy = image, corev1.PullIfNotPresent
				}
				for _, mention := range MentionsOf(container) {
					if mention.MayName(old) {
						mention.set(image)
					}
				}
			}
		}
	}
	for _, w := range p.Workloads {
		replace(w.Ref().Kind, w.Deployment.Name, &w.Deployment.Spec.Template.Spec)
	}
	for _, object := range p.Objects {
		if pod := PodSpecOf(object); pod != nil {
			// A malformed pod stays as it is, for the API server to explain.
			_ = editAs(pod, func(pod *corev1.PodSpec) { replace(object.GetKind(), object.GetName(), pod) })
		}
	}
}

// PodSpecOf returns the fields of the pod that an object runs, not a copy, or nil.
func PodSpecOf(object *unstructured.Unstructured) map[string]any {
	switch fields := object.Object; object.GetKind() {
	case "Pod":
		return fieldsAt(fields, "spec")
	case KindDeployment, KindStatefulSet, KindDaemonSet, "ReplicaSet", "Job":
		return fieldsAt(fields, "spec", "template", "spec")
	case "CronJob":
		return fieldsAt(fields, "spec", "jobTemplate", "spec", "template", "spec")
	}
	return nil
}

// Mention is the value of a variable or of an argument, which may be an image.
type Mention struct {
	// Name is the variable's, or the flag before the value.
	Name, Value string
	set         func(string)
}

// MayName is false of an ordinary word, such as an image called "controller", unless the mention's name is telling.
func (m Mention) MayName(image string) bool {
	return m.Value == image && (strings.ContainsAny(image, ":/") || strings.Contains(strings.ToLower(m.Name), "image"))
}

// MentionsOf returns the values of a container's variables and arguments.
func MentionsOf(container *corev1.Container) (mentions []Mention) {
	for i, variable := range container.Env {
		mentions = append(mentions, Mention{variable.Name, variable.Value, func(value string) { container.Env[i].Value = value }})
	}
	for _, words := range [][]string{container.Command, container.Args} {
		for i, word := range words {
			if flag, value, joined := strings.Cut(word, "="); joined {
				mentions = append(mentions, Mention{flag, value, func(value string) { words[i] = flag + "=" + value }})
			} else if i > 0 {
				mentions = append(mentions, Mention{words[i-1], word, func(value string) { words[i] = value }})
			}
		}
	}
	return mentions
}

// Mentions returns the values that the user adds to a manager.
func (m Manager) Mentions() []Mention {
	added := corev1.Container{Args: slices.Concat(m.Env, m.Args)}
	return MentionsOf(&added)
}
