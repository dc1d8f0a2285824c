package v1_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	viewv1 "example.com/markdownview/api/v1"
	"example.com/markdownview/internal/testenv"
	webhookv1 "example.com/markdownview/internal/webhook/v1"
)

const defaultImage = "mdbook:default"

var env = &testenv.Environment{
	APIs:     []func(*runtime.Scheme) error{viewv1.AddToScheme},
	Webhooks: true,
	Setup: func(mgr ctrl.Manager) error {
		return webhookv1.SetupMarkdownViewWebhookWithManager(mgr, defaultImage)
	},
}

func TestMain(m *testing.M) { os.Exit(env.Run(m)) }

func TestDefaults(t *testing.T) {
	t.Parallel()
	view := newView(t)
	testenv.Must(t, env.Client.Create(t.Context(), view))
	if view.Spec.ViewerImage != defaultImage || *view.Spec.Replicas != 1 {
		t.Errorf("got %d replicas of %s, want the defaults", *view.Spec.Replicas, view.Spec.ViewerImage)
	}

	view.Spec.ViewerImage, view.Spec.Replicas = "mdbook:chosen", new(int32(5))
	testenv.Must(t, env.Client.Update(t.Context(), view))
	if view.Spec.ViewerImage != "mdbook:chosen" || *view.Spec.Replicas != 5 {
		t.Errorf("got %d replicas of %s, want what was chosen", *view.Spec.Replicas, view.Spec.ViewerImage)
	}
}

func TestRefusesToCreate(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil  func(*viewv1.MarkdownView)
		fields []string
	}{
		"no replicas": {
			func(v *viewv1.MarkdownView) { v.Spec.Replicas = new(int32(0)) },
			[]string{"spec.replicas"},
		},
		"a name too long for a Service": {
			func(v *viewv1.MarkdownView) { v.Name = strings.Repeat("a", 57) },
			[]string{"metadata.name"},
		},
		"more text than a ConfigMap holds": {
			func(v *viewv1.MarkdownView) { v.Spec.Markdowns["big.md"] = strings.Repeat("a", 1<<20) },
			[]string{"spec.markdowns"},
		},
		"several mistakes at once": {
			func(v *viewv1.MarkdownView) {
				v.Spec = viewv1.MarkdownViewSpec{Replicas: new(int32(6)), Markdowns: map[string]string{"a/b.md": ""}}
			},
			[]string{"spec.markdowns[SUMMARY.md]", "spec.markdowns[a/b.md]", "spec.replicas"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			view := newView(t)
			test.spoil(view)
			wantRefusal(t, env.Client.Create(t.Context(), view), test.fields...)
		})
	}
}

func TestRefusesToUpdate(t *testing.T) {
	t.Parallel()
	view := newView(t)
	testenv.Must(t, env.Client.Create(t.Context(), view))

	view.Spec.Markdowns = nil
	wantRefusal(t, env.Client.Update(t.Context(), view), "spec.markdowns[SUMMARY.md]")
}

func TestGuardsTheScaleSubresource(t *testing.T) {
	t.Parallel()
	view := newView(t)
	testenv.Must(t, env.Client.Create(t.Context(), view))
	scaleTo := func(replicas int32) error {
		scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
		return env.Client.SubResource("scale").Update(t.Context(), view, client.WithSubResourceBody(scale))
	}

	wantRefusal(t, scaleTo(6), "spec.replicas")
	testenv.Must(t, scaleTo(5))
}

func newView(t *testing.T) *viewv1.MarkdownView {
	t.Helper()
	return &viewv1.MarkdownView{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace(t), Name: "book"},
		Spec:       viewv1.MarkdownViewSpec{Markdowns: map[string]string{"SUMMARY.md": "# Contents"}},
	}
}

func wantRefusal(t *testing.T, err error, fields ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) {
		t.Fatalf("got %v, want a refusal of %v", err, fields)
	}
	var got []string
	for _, cause := range refusal.Status().Details.Causes {
		got = append(got, cause.Field)
	}
	if !slices.Equal(got, fields) {
		t.Errorf("%v names %v, want %v", err, got, fields)
	}
}
