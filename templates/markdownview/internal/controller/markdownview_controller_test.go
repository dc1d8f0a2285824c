package controller_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	viewv1 "example.com/markdownview/api/v1"
	"example.com/markdownview/internal/controller"
	"example.com/markdownview/internal/testenv"
)

func TestCreatesTheViewer(t *testing.T) {
	t.Parallel()
	view := createView(t)

	configMap := get(t, view, "markdowns-book", &corev1.ConfigMap{})
	deployment := get(t, view, "viewer-book", &appsv1.Deployment{})
	service := get(t, view, "viewer-book", &corev1.Service{})
	for _, object := range []client.Object{configMap, deployment, service} {
		if !metav1.IsControlledBy(object, view) || object.GetLabels()["app.kubernetes.io/instance"] != "book" {
			t.Errorf("%T has the owners %v and the labels %v", object, object.GetOwnerReferences(), object.GetLabels())
		}
	}
	if !maps.Equal(configMap.Data, view.Spec.Markdowns) {
		t.Errorf("the ConfigMap holds %v, want %v", configMap.Data, view.Spec.Markdowns)
	}
	template := deployment.Spec.Template
	if image := template.Spec.Containers[0].Image; image != defaultImage {
		t.Errorf("the image is %s, want %s", image, defaultImage)
	}
	if !maps.Equal(service.Spec.Selector, template.Labels) {
		t.Errorf("the Service selects %v, but the pods have %v", service.Spec.Selector, template.Labels)
	}
}

func TestViewerPodIsRestricted(t *testing.T) {
	t.Parallel()
	view := createView(t)
	namespace := get(t, view, view.Namespace, &corev1.Namespace{})
	edit(t, namespace, func() { namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted" })

	testenv.Must(t, env.Client.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: view.Namespace, Name: "viewer"},
		Spec:       get(t, view, "viewer-book", &appsv1.Deployment{}).Spec.Template.Spec,
	}))
}

func TestChangedMarkdownReplacesThePods(t *testing.T) {
	t.Parallel()
	view := createView(t)
	reportRollout(t, view, 1)
	awaitReason(t, view, "Serving")
	before := get(t, view, "viewer-book", &appsv1.Deployment{}).Spec.Template

	edit(t, view, func() { view.Spec.Markdowns = map[string]string{"SUMMARY.md": "- [Two](two.md)", "two.md": "# Two"} })
	awaitReason(t, view, "RollingOut")

	if data := get(t, view, "markdowns-book", &corev1.ConfigMap{}).Data; !maps.Equal(data, view.Spec.Markdowns) {
		t.Errorf("the ConfigMap holds %v, want %v", data, view.Spec.Markdowns)
	}
	if after := get(t, view, "viewer-book", &appsv1.Deployment{}).Spec.Template; maps.Equal(before.Annotations, after.Annotations) {
		t.Error("the pod template did not change")
	}
}

func TestScales(t *testing.T) {
	t.Parallel()
	view := createView(t)

	scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: 3}}
	view.ResourceVersion = ""
	testenv.Must(t, env.Client.SubResource("scale").Update(t.Context(), view, client.WithSubResourceBody(scale)))
	awaitReason(t, view, "RollingOut")
	reportRollout(t, view, 3)
	awaitReason(t, view, "Serving")

	testenv.Must(t, env.Client.SubResource("scale").Get(t.Context(), view, scale))
	if scale.Status.Replicas != 3 || !strings.Contains(scale.Status.Selector, "app.kubernetes.io/instance=book") {
		t.Errorf("the scale's status is %+v", scale.Status)
	}
}

func TestUndoesOnlyChangesToItsOwnFields(t *testing.T) {
	t.Parallel()
	view := createView(t)

	deployment := get(t, view, "viewer-book", &appsv1.Deployment{})
	edit(t, deployment, func() {
		deployment.Spec.Replicas = new(int32(4))
		deployment.Labels = map[string]string{"team": "docs"}
	})
	service := get(t, view, "viewer-book", &corev1.Service{})
	testenv.Must(t, env.Client.Delete(t.Context(), service))

	testenv.Eventually(t, func() error {
		deployment := get(t, view, "viewer-book", &appsv1.Deployment{})
		if *deployment.Spec.Replicas != 1 || deployment.Labels["team"] != "docs" || len(deployment.Labels) == 1 {
			return fmt.Errorf("the Deployment has %d replicas and the labels %v", *deployment.Spec.Replicas, deployment.Labels)
		}
		return env.Client.Get(t.Context(), client.ObjectKeyFromObject(service), service)
	})
}

func TestWritesNothingWhenNothingChanged(t *testing.T) {
	t.Parallel()
	view := createView(t)
	reportRollout(t, view, 1)
	awaitReason(t, view, "Serving")

	readOnly := interceptor.NewClient(env.Client, interceptor.Funcs{
		Apply: func(_ context.Context, _ client.WithWatch, object runtime.ApplyConfiguration, _ ...client.ApplyOption) error {
			return fmt.Errorf("needless apply of %T", object)
		},
		SubResourceUpdate: func(context.Context, client.Client, string, client.Object, ...client.SubResourceUpdateOption) error {
			return errors.New("needless update")
		},
	})
	reconciler := &controller.MarkdownViewReconciler{
		Client: readOnly, APIReader: readOnly, Recorder: &events.FakeRecorder{}, ViewerImage: defaultImage,
	}
	_, err := reconciler.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(view)})
	testenv.Must(t, err)
}

func TestPauseHoldsChangesBack(t *testing.T) {
	t.Parallel()
	view := createView(t)
	page := func() string { return get(t, view, "markdowns-book", &corev1.ConfigMap{}).Data["one.md"] }

	edit(t, view, func() { view.Spec.Paused, view.Spec.Markdowns["one.md"] = true, "# New" })
	awaitReason(t, view, "Paused")
	if page() != "# One" {
		t.Errorf("while paused, the page became %q", page())
	}

	edit(t, view, func() { view.Spec.Paused = false })
	awaitReason(t, view, "RollingOut")
	if page() != "# New" {
		t.Errorf("after the pause, the page is %q", page())
	}
}

func TestStuckRolloutDegradesTheView(t *testing.T) {
	t.Parallel()
	view := createView(t)

	reportRollout(t, view, 0, appsv1.DeploymentCondition{
		Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, Reason: "ProgressDeadlineExceeded",
	})
	awaitReason(t, view, "RolloutFailed")
	if !meta.IsStatusConditionTrue(view.Status.Conditions, viewv1.ConditionDegraded) {
		t.Errorf("the conditions are %+v", view.Status.Conditions)
	}
	testenv.Eventually(t, func() error {
		list := &eventsv1.EventList{}
		testenv.Must(t, env.Client.List(t.Context(), list, client.InNamespace(view.Namespace),
			client.MatchingFields{"type": corev1.EventTypeWarning, "reason": "RolloutFailed"}))
		if len(list.Items) == 0 {
			return errors.New("no Event warns of the failure")
		}
		return nil
	})
}

func TestLeavesAStrangersObjectAlone(t *testing.T) {
	t.Parallel()
	view := newView(t)
	stranger := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: view.Namespace, Name: "markdowns-book"}}
	testenv.Must(t, env.Client.Create(t.Context(), stranger))

	testenv.Must(t, env.Client.Create(t.Context(), view))
	awaitReason(t, view, "ApplyFailed")
	if now := get(t, view, stranger.Name, &corev1.ConfigMap{}); now.ResourceVersion != stranger.ResourceVersion {
		t.Errorf("the ConfigMap became %v", now)
	}
}
