package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storageutil "k8s.io/kubectl/pkg/util/storage"
)

const (
	// Kubernetes hands a claim to a provisioner with the first, after the scheduler has set the second if the class waits for it.
	provisionerAnnotation  = "volume.kubernetes.io/storage-provisioner"
	selectedNodeAnnotation = "volume.kubernetes.io/selected-node"
	// provisionedByAnnotation makes Kubernetes leave a released volume to its provisioner.
	provisionedByAnnotation = "pv.kubernetes.io/provisioned-by"
	// volumeFinalizer holds a volume that is deleted before its claim until its data has gone.
	volumeFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"

	// ownAnnotation marks the volumes that were made here, whatever their class. It holds the node of a directory.
	ownAnnotation = "ctrldev.dev/volume-node"
	// optOutAnnotation, if "false", keeps a class for its own provisioner, which may be the manager.
	optOutAnnotation = "ctrldev.dev/stand-in"

	volumesDir = "/var/lib/ctrldev/volumes"
)

// provision creates the volume of a claim that has been handed over. Kubernetes then binds the two.
func (s *storage) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class := find[storagev1.StorageClass](s.classes, "", storageutil.GetPersistentVolumeClaimClass(claim))
	if class == nil || !s.serves(class, claim) || find[corev1.PersistentVolume](s.volumes, "", volumeName(claim)) != nil {
		return nil
	}
	failed := func(err error) {
		s.events.Eventf(claim, corev1.EventTypeWarning, "ProvisioningFailed", "failed to provision volume with StorageClass %q: %v", class.Name, err)
	}
	if err := s.unsupported(claim); err != nil {
		failed(err)
		return nil
	}
	volume := newVolume(claim, class)
	err := s.place(ctx, volume, claim.Annotations[selectedNodeAnnotation])
	if err == nil {
		_, err = s.client.Core.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	}
	switch {
	case apierrors.IsAlreadyExists(err):
		return nil
	case err != nil:
		failed(err)
		return err
	}
	s.events.Eventf(claim, corev1.EventTypeNormal, "ProvisioningSucceeded", "Successfully provisioned volume %s", volume.Name)
	return nil
}

func (s *storage) serves(class *storagev1.StorageClass, claim *corev1.PersistentVolumeClaim) bool {
	waits := class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	if claim.Annotations[provisionerAnnotation] == "" || waits && claim.Annotations[selectedNodeAnnotation] == "" {
		return false
	}
	// Any other source is for a volume populator, which binds the claim itself.
	if source := claim.Spec.DataSourceRef; source != nil && source.Kind != "PersistentVolumeClaim" && source.Kind != "VolumeSnapshot" {
		return false
	}
	return (class.Provisioner == driverName || s.simulated()) && class.Annotations[optOutAnnotation] != "false"
}

func (s *storage) unsupported(claim *corev1.PersistentVolumeClaim) error {
	switch {
	case claim.Spec.Selector != nil:
		return errors.New("a claim with a selector binds only to a volume that exists")
	case s.simulated():
		return nil
	case claim.Spec.VolumeMode != nil && *claim.Spec.VolumeMode == corev1.PersistentVolumeBlock:
		return errors.New("ctrldev's volumes are directories, so volumeMode cannot be Block")
	case claim.Spec.DataSourceRef != nil:
		return fmt.Errorf("ctrldev's volumes start empty, and cannot be filled from a %s", claim.Spec.DataSourceRef.Kind)
	}
	return nil
}

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func newVolume(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName(claim), Annotations: map[string]string{
			provisionedByAnnotation: claim.Annotations[provisionerAnnotation], ownAnnotation: "",
		}},
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *cmp.Or(class.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete)),
		},
	}
	if volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		volume.Finalizers = []string{volumeFinalizer}
	}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driverName, VolumeHandle: volume.Name}
	volume.Spec.MountOptions, volume.Spec.VolumeAttributesClassName = class.MountOptions, claim.Spec.VolumeAttributesClassName
	return volume
}

// place ties a volume to the selected node, and makes its directory if the nodes are real.
func (s *storage) place(ctx context.Context, volume *corev1.PersistentVolume, selected string) error {
	if selected == "" && s.simulated() {
		return nil
	}
	nodes, err := s.client.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(nodes.Items, func(node corev1.Node) bool {
		return node.Name == selected || selected == "" && (len(nodes.Items) == 1 || len(node.Spec.Taints) == 0)
	})
	if i < 0 {
		return fmt.Errorf("found no node %s", cmp.Or(selected, "without taints"))
	}
	node := nodes.Items[i]
	if hostname := node.Labels[corev1.LabelHostname]; hostname != "" {
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{hostname}}},
		}}}}
	}
	if s.simulated() {
		return nil
	}
	dir := path.Join(volumesDir, volume.Name)
	volume.Annotations[ownAnnotation] = node.Name
	volume.Spec.CSI, volume.Spec.MountOptions, volume.Spec.VolumeAttributesClassName = nil, nil, nil
	volume.Spec.HostPath = &corev1.HostPathVolumeSource{Path: dir, Type: new(corev1.HostPathDirectory)}
	// The kubelet would create it for root alone, and applies no fsGroup to a host path.
	return s.onNode(ctx, node.Name, "mkdir", "-p", "-m", "0777", dir)
}

// expand grows a volume as a driver does that needs no help from the node, so a claim need not be mounted.
func (s *storage) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	wanted := claim.Spec.Resources.Requests.Storage()
	volume := find[corev1.PersistentVolume](s.volumes, "", claim.Spec.VolumeName)
	if volume == nil || !metav1.HasAnnotation(volume.ObjectMeta, ownAnnotation) || claim.Status.Capacity.Storage().Cmp(*wanted) >= 0 {
		return nil
	}
	if volume.Spec.Capacity.Storage().Cmp(*wanted) < 0 {
		volume = volume.DeepCopy()
		volume.Spec.Capacity[corev1.ResourceStorage] = *wanted
		if _, err := s.client.Core.CoreV1().PersistentVolumes().Update(ctx, volume, metav1.UpdateOptions{}); err != nil {
			return err
		}
		s.events.Eventf(claim, corev1.EventTypeNormal, "Resizing", "External resizer is resizing volume %s", volume.Name)
	}
	claim = claim.DeepCopy()
	claim.Status.Capacity, claim.Status.AllocatedResources = volume.Spec.Capacity, corev1.ResourceList{corev1.ResourceStorage: *wanted}
	if _, err := s.client.Core.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{}); err != nil {
		return err
	}
	s.events.Event(claim, corev1.EventTypeNormal, "VolumeResizeSuccessful", "Resize volume succeeded")
	return nil
}

// reclaim deletes a volume, with its data, once its claim has gone, unless its policy is to retain it.
func (s *storage) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	node, own := volume.Annotations[ownAnnotation]
	deleting := volume.DeletionTimestamp != nil
	unused := volume.Status.Phase == corev1.VolumeReleased || deleting && volume.Spec.ClaimRef == nil
	retained := volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete
	if !own || !retained && !unused {
		return nil
	}
	volumes := s.client.Core.CoreV1().PersistentVolumes()
	if !retained && !s.simulated() {
		if err := s.onNode(ctx, node, "rm", "-rf", path.Join(volumesDir, volume.Name)); err != nil {
			s.events.Event(volume, corev1.EventTypeWarning, "VolumeFailedDelete", err.Error())
			return err
		}
	}
	if i := slices.Index(volume.Finalizers, volumeFinalizer); i >= 0 {
		volume = volume.DeepCopy()
		volume.Finalizers = slices.Delete(volume.Finalizers, i, i+1)
		if _, err := volumes.Update(ctx, volume, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	if retained || deleting {
		return nil
	}
	return volumes.Delete(ctx, volume.Name, metav1.DeleteOptions{})
}
