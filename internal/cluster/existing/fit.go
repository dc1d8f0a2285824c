package existing

import (
	"context"
	"os"
	"os/user"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// claimLabel marks the ConfigMap by which one ctrldev learns of another.
const claimLabel = "ctrldev.dev/claim"

// fitPlan keeps the managers apart from what is there, and their webhooks from blocking other people's writes.
func (s *survey) fitPlan(ctx context.Context) error {
	if err := s.claim(); err != nil {
		return err
	}
	s.terms.Managers, s.terms.Samples = nil, nil
	for _, w := range s.Plan.Workloads {
		s.terms.Managers = append(s.terms.Managers, w.Deployment.Namespace)
		if w.Place() > 0 {
			continue
		}
		at := guest.Address{Resource: workloadResource(w.Ref().Kind), Namespace: w.Deployment.Namespace, Name: w.Deployment.Name}
		live, err := s.client.LookUp(ctx, at.Resource, at.Namespace, at.Name)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		// The installed one keeps its identity, and with it all that it owns.
		if live != nil && !s.client.Guest.Made(at.Resource, live) {
			const longest = 45 // a StatefulSet's name must leave room for a hash in a label
			w.Deployment.Name = s.terms.Name(strings.TrimRight(at.Name[:min(len(at.Name), longest)], "-."))
		}
		pod := &w.Deployment.Spec.Template.Spec
		pod.NodeSelector = labels.Merge(pod.NodeSelector, labels.Set{corev1.LabelArchStable: s.rec.Nodes.Arch})
	}
	for _, sample := range s.Samples {
		if namespace := sample.GetNamespace(); namespace != "" && !slices.Contains(s.terms.Samples, namespace) {
			s.terms.Samples = append(s.terms.Samples, namespace)
		}
	}
	if len(s.terms.Samples) == 0 {
		s.terms.Samples = []string{s.terms.SampleNamespace(s.Plan.SampleNamespace())}
	}
	if s.Webhooks == "" && (s.Mode != manager.Up || len(s.OnHost) > 0) && s.Plan.FailsClosed() {
		s.Plan.FailOpen()
		s.add(&s.Notes, "On this cluster a write passes if the manager's webhooks do not answer, so that a laptop that has gone blocks nobody. `--webhooks fail` keeps them as declared.")
	}
	return nil
}

func (s *survey) claim() error {
	holder, _ := os.Hostname()
	if me, err := user.Current(); err == nil {
		holder = me.Username + "@" + holder
	}
	main := s.Plan.Workloads[0].Deployment
	object, err := manifest.Encode(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: main.Namespace, Name: "ctrldev-" + main.Name, Labels: map[string]string{claimLabel: s.terms.ID}},
		Data:       map[string]string{"holder": holder},
	})
	s.Plan.Objects = append(s.Plan.Objects, object)
	return err
}

func workloadResource(kind string) schema.GroupVersionResource {
	return appsv1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s")
}
