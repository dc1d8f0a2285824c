package controller

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/utils/ptr"

	viewv1 "example.com/markdownview/api/v1"
)

const (
	// operatorName is the field manager of what the operator applies, and the value of managedByLabel.
	operatorName   = "markdownview"
	managedByLabel = "app.kubernetes.io/managed-by"

	// The kubelet can take a minute to refresh a mounted ConfigMap. A hash of the files
	// on the pod template replaces the pods as soon as the text changes.
	contentAnnotation = "view.example.com/content-hash"

	viewerPort = 3000
	viewerUser = 65532
)

func configMapFor(view *viewv1.MarkdownView) *corev1ac.ConfigMapApplyConfiguration {
	return corev1ac.ConfigMap(configMapName(view), view.Namespace).
		WithLabels(labelsFor(view)).
		WithOwnerReferences(ownedBy(view)).
		WithData(view.Spec.Markdowns)
}

func deploymentFor(view *viewv1.MarkdownView, image string) *appsv1ac.DeploymentApplyConfiguration {
	pod := corev1ac.PodSpec().
		WithContainers(viewerContainer(image)).
		WithVolumes(
			corev1ac.Volume().WithName("markdowns").
				WithConfigMap(corev1ac.ConfigMapVolumeSource().WithName(configMapName(view))),
			corev1ac.Volume().WithName("tmp").
				WithEmptyDir(corev1ac.EmptyDirVolumeSource().WithSizeLimit(resource.MustParse("64Mi"))),
		).
		WithAutomountServiceAccountToken(false).
		// As process 1, mdBook ignores SIGTERM, and it has nothing to save.
		WithTerminationGracePeriodSeconds(1).
		WithSecurityContext(corev1ac.PodSecurityContext().
			WithRunAsNonRoot(true).
			WithRunAsUser(viewerUser).
			WithSeccompProfile(corev1ac.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault)))

	return appsv1ac.Deployment(view.ViewerName(), view.Namespace).
		WithLabels(labelsFor(view)).
		WithOwnerReferences(ownedBy(view)).
		WithSpec(appsv1ac.DeploymentSpec().
			WithReplicas(ptr.Deref(view.Spec.Replicas, viewv1.MinReplicas)).
			WithProgressDeadlineSeconds(120).
			WithSelector(metav1ac.LabelSelector().WithMatchLabels(labelsFor(view))).
			WithTemplate(corev1ac.PodTemplateSpec().
				WithLabels(labelsFor(view)).
				WithAnnotations(map[string]string{contentAnnotation: contentHash(view.Spec.Markdowns)}).
				WithSpec(pod)))
}

func viewerContainer(image string) *corev1ac.ContainerApplyConfiguration {
	return corev1ac.Container().
		WithName("mdbook").
		WithImage(image).
		WithCommand("mdbook", "serve", "/book", "--dest-dir=/tmp/book", "--hostname=0.0.0.0", fmt.Sprint("--port=", viewerPort)).
		WithPorts(corev1ac.ContainerPort().WithName("http").WithContainerPort(viewerPort).WithProtocol(corev1.ProtocolTCP)).
		WithVolumeMounts(
			corev1ac.VolumeMount().WithName("markdowns").WithMountPath("/book/src"),
			corev1ac.VolumeMount().WithName("tmp").WithMountPath("/tmp"),
		).
		WithReadinessProbe(corev1ac.Probe().
			WithHTTPGet(corev1ac.HTTPGetAction().WithPath("/").WithPort(intstr.FromString("http"))).
			WithPeriodSeconds(2)).
		WithResources(corev1ac.ResourceRequirements().
			WithRequests(corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("10m"),
				corev1.ResourceMemory: resource.MustParse("32Mi"),
			}).
			WithLimits(corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("256Mi")})).
		WithSecurityContext(corev1ac.SecurityContext().
			WithAllowPrivilegeEscalation(false).
			WithReadOnlyRootFilesystem(true).
			WithCapabilities(corev1ac.Capabilities().WithDrop("ALL")))
}

func serviceFor(view *viewv1.MarkdownView) *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(view.ViewerName(), view.Namespace).
		WithLabels(labelsFor(view)).
		WithOwnerReferences(ownedBy(view)).
		WithSpec(corev1ac.ServiceSpec().
			WithSelector(labelsFor(view)).
			WithPorts(corev1ac.ServicePort().
				WithName("http").
				WithProtocol(corev1.ProtocolTCP).
				WithPort(80).
				WithTargetPort(intstr.FromString("http"))))
}

func configMapName(view *viewv1.MarkdownView) string { return "markdowns-" + view.Name }

// labelsFor is also the Deployment's selector, which can never change.
func labelsFor(view *viewv1.MarkdownView) map[string]string {
	return map[string]string{
		"app.kubernetes.io/name":     "mdbook",
		"app.kubernetes.io/instance": view.Name,
		managedByLabel:               operatorName,
	}
}

func ownedBy(view *viewv1.MarkdownView) *metav1ac.OwnerReferenceApplyConfiguration {
	return metav1ac.OwnerReference().
		WithAPIVersion(viewv1.SchemeGroupVersion.String()).
		WithKind("MarkdownView").
		WithName(view.Name).
		WithUID(view.UID).
		WithController(true).
		WithBlockOwnerDeletion(true)
}

func contentHash(files map[string]string) string {
	// fmt prints a map in the order of its keys.
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", files)))
}
