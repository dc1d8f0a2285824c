package controller_test

import (
	"fmt"
	"os"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	viewv1 "example.com/markdownview/api/v1"
	"example.com/markdownview/internal/controller"
	"example.com/markdownview/internal/testenv"
)

const defaultImage = "mdbook:default"

var env = &testenv.Environment{
	APIs:  []func(*runtime.Scheme) error{viewv1.AddToScheme},
	Cache: controller.CacheOptions(),
	Setup: func(mgr ctrl.Manager) error {
		return (&controller.MarkdownViewReconciler{
			Client:      mgr.GetClient(),
			APIReader:   mgr.GetAPIReader(),
			Recorder:    mgr.GetEventRecorder("markdownview"),
			ViewerImage: defaultImage,
		}).SetupWithManager(mgr)
	},
}

func TestMain(m *testing.M) { os.Exit(env.Run(m)) }

// newView returns a view named book, not yet created, in a namespace of its own.
func newView(t *testing.T) *viewv1.MarkdownView {
	t.Helper()
	return &viewv1.MarkdownView{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace(t), Name: "book"},
		Spec: viewv1.MarkdownViewSpec{
			Markdowns: map[string]string{"SUMMARY.md": "- [One](one.md)", "one.md": "# One"},
		},
	}
}

// createView returns a view whose objects exist.
func createView(t *testing.T) *viewv1.MarkdownView {
	t.Helper()
	view := newView(t)
	testenv.Must(t, env.Client.Create(t.Context(), view))
	awaitReason(t, view, "RollingOut")
	return view
}

// get reads an object of the view's namespace into object.
func get[T client.Object](t *testing.T, view *viewv1.MarkdownView, name string, object T) T {
	t.Helper()
	testenv.Must(t, env.Client.Get(t.Context(), client.ObjectKey{Namespace: view.Namespace, Name: name}, object))
	return object
}

// edit patches object with what change does to it.
func edit(t *testing.T, object client.Object, change func()) {
	t.Helper()
	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	change()
	testenv.Must(t, env.Client.Patch(t.Context(), object, patch))
}

// awaitReason refreshes view until its status describes its spec with the given reason.
func awaitReason(t *testing.T, view *viewv1.MarkdownView, reason string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		*view = *get(t, view, view.Name, &viewv1.MarkdownView{})
		available := meta.FindStatusCondition(view.Status.Conditions, viewv1.ConditionAvailable)
		if view.Status.ObservedGeneration != view.Generation || available == nil || available.Reason != reason {
			return fmt.Errorf("generation %d has the status %+v, want the reason %s", view.Generation, view.Status, reason)
		}
		return nil
	})
}

// reportRollout stands in for the Deployment controller, which envtest does not run.
func reportRollout(t *testing.T, view *viewv1.MarkdownView, ready int32, conditions ...appsv1.DeploymentCondition) {
	t.Helper()
	testenv.Eventually(t, func() error {
		deployment := get(t, view, "viewer-book", &appsv1.Deployment{})
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation,
			Replicas:           *deployment.Spec.Replicas,
			UpdatedReplicas:    *deployment.Spec.Replicas,
			ReadyReplicas:      ready,
			AvailableReplicas:  ready,
			Conditions:         conditions,
		}
		return env.Client.Status().Update(t.Context(), deployment)
	})
}
