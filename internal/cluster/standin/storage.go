package standin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	storageutil "k8s.io/kubectl/pkg/util/storage"

	"github.com/ctrldev/ctrldev/internal/kube"
)

const (
	// className is one that no project's manifests have: most of a class cannot be changed, so theirs would be refused.
	className = "ctrldev"
	// kindClassName is the class of kind's published images, which many samples name.
	kindClassName = "standard"
	// kindClassPatience lets a class of that name arrive that is applied together with its claims.
	kindClassPatience = 3 * time.Second
	driverName        = "storage.ctrldev.dev"

	defaultAnnotation = storageutil.IsDefaultStorageClassAnnotation
)

// OnNode runs a command as root on a node.
type OnNode func(ctx context.Context, node string, argv ...string) error

type storage struct {
	*controller
	// onNode is nil where the nodes are simulated.
	onNode                   OnNode
	classes, claims, volumes cache.SharedIndexInformer
}

// Storage gives a cluster a default StorageClass unless it has one, and serves its claims until ctx ends.
// With onNode, a volume is a directory of a node. Without, it holds nothing, and since no driver can run in
// simulated pods, the classes of other provisioners are served too.
func Storage(ctx context.Context, kubeconfig string, onNode OnNode) error {
	c, err := newController(ctx, kubeconfig, "ctrldev-storage")
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(c.client.Core, 0)
	s := &storage{
		controller: c, onNode: onNode,
		classes: c.watch(ctx, factory.Storage().V1().StorageClasses().Informer()),
		claims:  c.watch(ctx, factory.Core().V1().PersistentVolumeClaims().Informer()),
		volumes: c.watch(ctx, factory.Core().V1().PersistentVolumes().Informer()),
	}
	return c.run(ctx, s.pass, s.classes, s.claims, s.volumes)
}

func (s *storage) simulated() bool { return s.onNode == nil }

func (s *storage) pass(ctx context.Context) error {
	failures := []error{s.keepDefaultClass(ctx)}
	for _, claim := range all[corev1.PersistentVolumeClaim](s.claims) {
		switch {
		case claim.DeletionTimestamp != nil:
		case claim.Spec.VolumeName == "":
			failures = append(failures, s.supplyKindClass(ctx, claim), s.provision(ctx, claim))
		case claim.Status.Phase == corev1.ClaimBound:
			failures = append(failures, kube.IgnoreNotFound(s.expand(ctx, claim)))
		}
	}
	for _, volume := range all[corev1.PersistentVolume](s.volumes) {
		failures = append(failures, kube.IgnoreNotFound(s.reclaim(ctx, volume)))
	}
	return errors.Join(failures...)
}

// keepDefaultClass makes ctrldev's class the default while no other is. It steps back by removing its annotation,
// so "false" there is the user's word, and stays.
func (s *storage) keepDefaultClass(ctx context.Context) error {
	otherDefault := slices.ContainsFunc(all[storagev1.StorageClass](s.classes), func(class *storagev1.StorageClass) bool {
		return class.Name != className && storageutil.IsDefaultAnnotationText(class.ObjectMeta) == "Yes"
	})
	var value string
	switch own := find[storagev1.StorageClass](s.classes, "", className); {
	case own == nil && !otherDefault:
		return s.createClass(ctx, className, map[string]string{defaultAnnotation: "true"})
	case own == nil || own.Provisioner != driverName:
		return nil
	case otherDefault && own.Annotations[defaultAnnotation] == "true":
		value = "null"
	case !otherDefault && own.Annotations[defaultAnnotation] == "":
		value = `"true"`
	default:
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, defaultAnnotation, value)
	_, err := s.client.Core.StorageV1().StorageClasses().Patch(ctx, className, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func (s *storage) createClass(ctx context.Context, name string, annotations map[string]string) error {
	mode := storagev1.VolumeBindingImmediate
	if !s.simulated() {
		// A directory ties its pods to one node, so where there is a choice the scheduler must make it.
		nodes, err := s.client.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		if len(nodes.Items) > 1 {
			mode = storagev1.VolumeBindingWaitForFirstConsumer
		}
	}
	_, err := s.client.Core.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: name, Annotations: annotations},
		Provisioner: driverName, VolumeBindingMode: &mode, AllowVolumeExpansion: new(true),
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// supplyKindClass creates kind's usual class for a claim that waits for it.
func (s *storage) supplyKindClass(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if storageutil.GetPersistentVolumeClaimClass(claim) != kindClassName || find[storagev1.StorageClass](s.classes, "", kindClassName) != nil ||
		!s.simulated() && find[storagev1.StorageClass](s.classes, "", className) == nil {
		return nil
	}
	if at := claim.CreationTimestamp.Add(kindClassPatience); time.Now().Before(at) {
		s.again(at)
		return nil
	}
	if err := s.createClass(ctx, kindClassName, nil); err != nil {
		return err
	}
	// Kubernetes hands the claim over in the same way, but only when it next looks at all claims.
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, provisionerAnnotation, driverName)
	_, err := s.client.Core.CoreV1().PersistentVolumeClaims(claim.Namespace).Patch(ctx, claim.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return kube.IgnoreNotFound(err)
}
