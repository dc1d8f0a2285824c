package controller_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	sourcev1 "example.com/proto/api/v1"
	"example.com/proto/internal/controller"
	"example.com/proto/internal/testenv"
)

const remote = "https://git.example.org/site.git"

func TestPublishesTheDefaults(t *testing.T) {
	t.Parallel()
	repository := createRepository(t)

	configMap := awaitSettings(t, repository, defaultSettings())
	if !metav1.IsControlledBy(configMap, repository) || repository.Status.GetRef() != "HEAD" {
		t.Errorf("the ConfigMap has the owners %v, and the status is %v", configMap.OwnerReferences, repository.Status)
	}
}

func TestFollowsTheSpec(t *testing.T) {
	t.Parallel()
	repository := createRepository(t)
	before := ready(repository).GetLastTransitionTime()

	patch := client.MergeFrom(repository.DeepCopy())
	repository.Spec.Ref = &sourcev1.RepositorySpec_Tag{Tag: "v1.2"}
	// The field is optional, so this zero is sent, and not replaced by the default.
	repository.Spec.Depth = proto.Uint32(0)
	repository.Spec.Interval = durationpb.New(90 * time.Second)
	repository.Spec.Paths = []string{"docs", "web"}
	testenv.Must(t, env.Client.Patch(t.Context(), repository, patch))

	awaitReason(t, repository, "Published")
	awaitSettings(t, repository, map[string]string{
		"REPOSITORY_URL": remote, "REPOSITORY_REF": "refs/tags/v1.2", "REPOSITORY_DEPTH": "0",
		"REPOSITORY_INTERVAL": "1m30s", "REPOSITORY_PATHS": "docs\nweb",
	})
	if !proto.Equal(ready(repository).GetLastTransitionTime(), before) {
		t.Errorf("the condition stayed true, but its time moved from %v: %v", before, repository.Status)
	}
}

func TestRepairsTheConfigMap(t *testing.T) {
	t.Parallel()
	repository := createRepository(t)
	configMap := awaitSettings(t, repository, defaultSettings())

	configMap.Data = map[string]string{"REPOSITORY_URL": "elsewhere", "EXTRA": "1"}
	configMap.Labels = map[string]string{"team": "web"}
	testenv.Must(t, env.Client.Update(t.Context(), configMap))
	if configMap = awaitSettings(t, repository, defaultSettings()); configMap.Labels["team"] != "web" {
		t.Errorf("another's label was dropped from %v", configMap.Labels)
	}

	testenv.Must(t, env.Client.Delete(t.Context(), configMap))
	awaitSettings(t, repository, defaultSettings())
}

func TestLeavesAnothersConfigMapAlone(t *testing.T) {
	t.Parallel()
	repository := newRepository(t)
	theirs := &corev1.ConfigMap{ObjectMeta: repository.ObjectMeta, Data: map[string]string{"theirs": "yes"}}
	testenv.Must(t, env.Client.Create(t.Context(), theirs))
	testenv.Must(t, env.Client.Create(t.Context(), repository))

	awaitReason(t, repository, "NameTaken")
	awaitSettings(t, repository, theirs.Data)

	testenv.Must(t, env.Client.Delete(t.Context(), theirs))
	awaitReason(t, repository, "Published")
}

func TestASecondPassWritesNothing(t *testing.T) {
	t.Parallel()
	repository := createRepository(t)

	refuse := errors.New("there was nothing to write")
	reader := interceptor.NewClient(env.Client, interceptor.Funcs{
		Update: func(context.Context, client.WithWatch, client.Object, ...client.UpdateOption) error { return refuse },
		SubResourceUpdate: func(context.Context, client.Client, string, client.Object, ...client.SubResourceUpdateOption) error {
			return refuse
		},
	})
	reconciler := &controller.RepositoryReconciler{Client: reader, APIReader: reader}
	_, err := reconciler.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(repository)})
	testenv.Must(t, err)
}

func TestTheCRDRefusesABadSpec(t *testing.T) {
	t.Parallel()
	repository := createRepository(t)
	for spec, want := range map[string]string{
		`{"url": "ftp://example.org"}`:    "spec.url",
		`{"branch": "main", "tag": "v1"}`: "at most one of branch, tag, commit",
		`{"interval": "1s"}`:              "at least 10s",
		`{"depth": -1}`:                   "spec.depth",
		`{"paths": ["docs", "docs"]}`:     "Duplicate value",
	} {
		err := env.Client.Patch(t.Context(), repository, client.RawPatch(types.MergePatchType, []byte(`{"spec": `+spec+`}`)))
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal with %q", spec, err, want)
		}
	}
}

func defaultSettings() map[string]string {
	return map[string]string{"REPOSITORY_URL": remote, "REPOSITORY_REF": "HEAD", "REPOSITORY_DEPTH": "1", "REPOSITORY_INTERVAL": "5m0s"}
}

// newRepository returns a Repository, not yet created, in a namespace of its own.
func newRepository(t *testing.T) *sourcev1.Repository {
	t.Helper()
	return &sourcev1.Repository{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace(t), Name: "site"},
		Spec:       &sourcev1.RepositorySpec{Url: remote},
	}
}

// createRepository returns a Repository that is ready.
func createRepository(t *testing.T) *sourcev1.Repository {
	t.Helper()
	repository := newRepository(t)
	testenv.Must(t, env.Client.Create(t.Context(), repository))
	awaitReason(t, repository, "Published")
	return repository
}

func ready(repository *sourcev1.Repository) *sourcev1.Condition {
	return sourcev1.FindCondition(repository.Status.GetConditions(), sourcev1.ConditionReady)
}

// awaitReason refreshes repository until its status describes its spec with the given reason.
func awaitReason(t *testing.T, repository *sourcev1.Repository, reason string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		testenv.Must(t, env.Client.Get(t.Context(), client.ObjectKeyFromObject(repository), repository))
		if int64(repository.Status.GetObservedGeneration()) != repository.Generation || ready(repository).GetReason() != reason {
			return fmt.Errorf("generation %d has the status %v, want the reason %s", repository.Generation, repository.Status, reason)
		}
		return nil
	})
}

// awaitSettings returns the ConfigMap of the Repository's name, once it holds the settings and no others.
func awaitSettings(t *testing.T, repository *sourcev1.Repository, want map[string]string) (configMap *corev1.ConfigMap) {
	t.Helper()
	testenv.Eventually(t, func() error {
		configMap = &corev1.ConfigMap{}
		err := env.Client.Get(t.Context(), client.ObjectKeyFromObject(repository), configMap)
		if err == nil && !maps.Equal(configMap.Data, want) {
			err = fmt.Errorf("the ConfigMap holds %v, want %v", configMap.Data, want)
		}
		return err
	})
	return configMap
}
