package manifest

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// SetImage makes the manager run image, and puts it wherever else the plan names the manager's image:
// in other containers and workloads, in variables and in arguments.
func SetImage(plan *Plan, image string) {
	old := plan.Manager().Image
	plan.Manager().Image, plan.Manager().ImagePullPolicy = image, corev1.PullIfNotPresent
	if old == "" {
		return
	}
	replace := func(pod *corev1.PodSpec) {
		for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
			for i := range containers {
				replaceImage(&containers[i], old, image)
			}
		}
	}
	replace(&plan.Deployment.Spec.Template.Spec)
	for _, object := range plan.Objects {
		if pod := podSpecOf(object.GetKind(), object.Object); pod != nil {
			// A malformed pod stays as it is, for the API server to explain.
			_ = editAs(pod, replace)
		}
	}
}

func podSpecOf(kind string, fields map[string]any) map[string]any {
	switch kind {
	case "Pod":
		return fieldsAt(fields, "spec")
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job":
		return fieldsAt(fields, "spec", "template", "spec")
	case "CronJob":
		return fieldsAt(fields, "spec", "jobTemplate", "spec", "template", "spec")
	}
	return nil
}

func replaceImage(container *corev1.Container, old, image string) {
	if container.Image == old {
		container.Image, container.ImagePullPolicy = image, corev1.PullIfNotPresent
	}
	// An image called "controller" is also an ordinary word, so then only a telling name counts.
	distinctive := strings.ContainsAny(old, ":/")
	meansImage := func(name string) bool { return distinctive || strings.Contains(strings.ToLower(name), "image") }
	for i, variable := range container.Env {
		if variable.Value == old && meansImage(variable.Name) {
			container.Env[i].Value = image
		}
	}
	for _, words := range [][]string{container.Command, container.Args} {
		for i, word := range words {
			if flag, value, _ := strings.Cut(word, "="); value == old && meansImage(flag) {
				words[i] = flag + "=" + image
			} else if word == old && i > 0 && meansImage(words[i-1]) {
				words[i] = image
			}
		}
	}
}
