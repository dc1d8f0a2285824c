package manifest

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/failure"
)

const gracePeriodSeconds = 2

// DevOptions are the user's say in ForDev.
type DevOptions struct {
	// Webhooks is WebhooksFail, which is the default, WebhooksIgnore or WebhooksOff.
	Webhooks string
	// LongTimeouts gives webhooks as long as the API server allows, for a manager under a debugger.
	LongTimeouts bool
	// Spared are containers that keep their image, even if it is a manager's.
	Spared []Ref
}

// ForDev adapts an overlay for a development cluster. It does not change objects. The first of managers is the main one.
func ForDev(objects Set, managers []Manager, opts DevOptions) (plan *Plan, err error) {
	namespace := cmp.Or(managers[0].Namespace, metav1.NamespaceDefault)
	plan = &Plan{spared: opts.Spared}
	if plan.Objects, plan.Notes, err = Normalize(objects, namespace); err != nil {
		return nil, err
	}
	for _, m := range managers {
		w, err := plan.take(m, namespace)
		if err != nil {
			return nil, err
		}
		if w.Place() == 0 {
			w.runOneCopy()
			w.dropRBACProxy()
			w.startQuickly()
		}
		if err := w.addEnv(m.Env); err != nil {
			return nil, err
		}
		for _, arg := range m.Args {
			w.Manager().Args = append(w.Manager().Args, literal(arg))
		}
	}
	if err := plan.adaptWebhooks(opts); err != nil {
		return nil, err
	}
	return plan, nil
}

func (p *Plan) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (w *Workload) runOneCopy() {
	spec := &w.Deployment.Spec
	if spec.Replicas != nil && *spec.Replicas != 1 {
		w.notef("%s runs as 1 replica instead of %d.", w.Title(), *spec.Replicas)
	}
	spec.Replicas = new(int32(1))
	spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	w.Objects = slices.DeleteFunc(w.Objects, func(object *unstructured.Unstructured) bool {
		target := fieldsAt(object.Object, "spec", "scaleTargetRef")
		scales := object.GetKind() == "HorizontalPodAutoscaler" && object.GetNamespace() == w.Deployment.Namespace &&
			target["kind"] == w.Ref().Kind && target["name"] == w.Deployment.Name
		if scales {
			w.notef("Left out %s, which would scale the manager.", Describe(object))
		}
		return scales
	})
}

// dropRBACProxy removes the sidecar of older kubebuilder projects, whose image was withdrawn.
func (w *Workload) dropRBACProxy() {
	pod := &w.Deployment.Spec.Template.Spec
	orphans := map[string]bool{}
	pod.Containers = slices.DeleteFunc(pod.Containers, func(container corev1.Container) bool {
		if container.Name == w.Container || !strings.Contains(path.Base(container.Image), "kube-rbac-proxy") {
			return false
		}
		for _, mount := range container.VolumeMounts {
			orphans[mount.Name] = true
		}
		w.notef("Left out the sidecar %s, which only guards the metrics; the manager serves them on its own port.", container.Name)
		return true
	})
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, mount := range container.VolumeMounts {
			delete(orphans, mount.Name)
		}
	}
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(volume corev1.Volume) bool { return orphans[volume.Name] })
}

func (w *Workload) startQuickly() {
	w.Deployment.Spec.MinReadySeconds = 0
	pod := &w.Deployment.Spec.Template.Spec
	if grace := pod.TerminationGracePeriodSeconds; grace == nil || *grace > gracePeriodSeconds {
		pod.TerminationGracePeriodSeconds = new(int64(gracePeriodSeconds))
	}
	for _, container := range pod.Containers {
		pollEachSecond(container.ReadinessProbe)
		pollEachSecond(container.StartupProbe)
	}
}

// pollEachSecond makes a probe notice success at once, and give up no sooner than it did.
func pollEachSecond(probe *corev1.Probe) {
	if probe == nil {
		return
	}
	const defaultPeriod, defaultFailures = 10, 3
	probe.FailureThreshold = probe.InitialDelaySeconds + cmp.Or(probe.PeriodSeconds, defaultPeriod)*cmp.Or(probe.FailureThreshold, defaultFailures)
	probe.InitialDelaySeconds, probe.PeriodSeconds, probe.SuccessThreshold = 0, 1, 1
}

func (w *Workload) addEnv(settings []string) error {
	manager := w.Manager()
	for _, setting := range settings {
		name, value, found := strings.Cut(setting, "=")
		if name == "" {
			return failure.Usage("--env needs a name, as NAME=VALUE or NAME")
		}
		if !found {
			if value, found = os.LookupEnv(name); !found {
				w.notef("%s is not set here, so --env does not pass it to the manager.", name)
				continue
			}
		}
		// It takes the place of the overlay's, because later variables may refer to it.
		variable, replaced := corev1.EnvVar{Name: name, Value: literal(value)}, false
		for i := range manager.Env {
			if manager.Env[i].Name == name {
				manager.Env[i], replaced = variable, true
			}
		}
		if !replaced {
			manager.Env = append(manager.Env, variable)
		}
	}
	return nil
}

// literal protects text from the expansion of $(VAR) and $$ in a container's args and env.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
