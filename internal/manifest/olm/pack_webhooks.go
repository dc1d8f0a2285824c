package olm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

func (p *packing) packWebhooks() error {
	for _, object := range p.take(manifest.IsWebhookConfiguration) {
		// A mutating webhook has every field of a validating one.
		configuration, err := decode[admissionv1.MutatingWebhookConfiguration](object)
		if err != nil {
			return err
		}
		kind := v1alpha1.MutatingAdmissionWebhook
		if object.GetKind() == manifest.KindValidatingWebhook {
			kind = v1alpha1.ValidatingAdmissionWebhook
		}
		for _, webhook := range configuration.Webhooks {
			described := v1alpha1.WebhookDescription{
				Type: kind, GenerateName: webhook.Name, Rules: webhook.Rules, ObjectSelector: webhook.ObjectSelector,
				FailurePolicy: webhook.FailurePolicy, MatchPolicy: webhook.MatchPolicy, ReinvocationPolicy: webhook.ReinvocationPolicy,
				TimeoutSeconds: webhook.TimeoutSeconds, AdmissionReviewVersions: webhook.AdmissionReviewVersions,
				SideEffects: cmp.Or(webhook.SideEffects, new(admissionv1.SideEffectClassNone)),
			}
			if len(described.AdmissionReviewVersions) == 0 {
				described.AdmissionReviewVersions = []string{"v1beta1"}
			}
			if err := p.route(&described, webhook.ClientConfig.Service); err != nil {
				return fmt.Errorf("the webhook %s: %w", webhook.Name, err)
			}
			if selector := webhook.NamespaceSelector; selector != nil && selector.Size() > 0 || len(webhook.MatchConditions) > 0 {
				p.notef("The webhook %s loses its namespaceSelector and matchConditions. OLM calls it for every namespace that the operator serves.", webhook.Name)
			}
			p.webhooks = append(p.webhooks, described)
		}
	}
	slices.SortStableFunc(p.webhooks, func(a, b v1alpha1.WebhookDescription) int { return strings.Compare(a.GenerateName, b.GenerateName) })
	for i := range p.install.DeploymentSpecs {
		p.adoptCertificate(&p.install.DeploymentSpecs[i])
	}
	return nil
}

// packConversion gives the CRDs that one endpoint converts one description.
func (p *packing) packConversion(crd *apiextensionsv1.CustomResourceDefinition) error {
	conversion := crd.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return nil
	}
	described := v1alpha1.WebhookDescription{
		Type: v1alpha1.ConversionWebhook, AdmissionReviewVersions: conversion.Webhook.ConversionReviewVersions, SideEffects: new(admissionv1.SideEffectClassNone),
	}
	if err := p.route(&described, (*admissionv1.ServiceReference)(conversion.Webhook.ClientConfig.Service)); err != nil {
		return fmt.Errorf("the conversion of %s: %w", crd.Name, err)
	}
	i := slices.IndexFunc(p.webhooks, func(other v1alpha1.WebhookDescription) bool {
		return other.DeploymentName == described.DeploymentName && other.ContainerPort == described.ContainerPort && *other.WebhookPath == *described.WebhookPath
	})
	if i < 0 {
		i, p.webhooks = len(p.webhooks), append(p.webhooks, described)
	}
	// The name is the one that Operator SDK gives, so that both write the same bundle.
	shared := &p.webhooks[i]
	shared.ConversionCRDs = append(shared.ConversionCRDs, crd.Name)
	shared.GenerateName = cmp.Or(strings.TrimSuffix(shared.GenerateName, ".kb.io"), "c") + crd.Spec.Names.Plural + ".kb.io"
	return nil
}

// route follows a Service to its Deployment, for which OLM makes a Service of its own.
func (p *packing) route(described *v1alpha1.WebhookDescription, called *admissionv1.ServiceReference) error {
	const hint = "lead it through a Service of the manifests to one of their Deployments"
	if called == nil {
		return failure.Hint(errors.New("it calls a URL, which a bundle cannot describe"), hint)
	}
	described.ContainerPort, described.WebhookPath = *cmp.Or(called.Port, new(int32(defaultPort))), cmp.Or(called.Path, new("/"))
	for _, object := range p.all("Service") {
		service, err := decode[corev1.Service](object)
		if err != nil {
			return err
		}
		port := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == described.ContainerPort })
		if service.Name != called.Name || port < 0 || len(service.Spec.Selector) == 0 {
			continue
		}
		for _, deployment := range p.install.DeploymentSpecs {
			if labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(deployment.Spec.Template.Labels)) {
				described.DeploymentName = deployment.Name
				described.TargetPort = new(cmp.Or(service.Spec.Ports[port].TargetPort, intstr.FromInt32(described.ContainerPort)))
				return nil
			}
		}
	}
	return failure.Hint(fmt.Errorf("no Deployment answers on port %d of the Service %s", described.ContainerPort, called.Name), hint)
}

// adoptCertificate lets OLM's certificate take the place of cert-manager's, which no bundle can ask for.
// OLM does so itself at its own path. Anywhere else, it takes a volume of its own name.
func (p *packing) adoptCertificate(deployment *v1alpha1.StrategyDeploymentSpec) {
	pod := &deployment.Spec.Template.Spec
	serves := slices.ContainsFunc(p.webhooks, func(webhook v1alpha1.WebhookDescription) bool { return webhook.DeploymentName == deployment.Name })
	for _, certificate := range p.all("Certificate") {
		secret, _, _ := unstructured.NestedString(certificate.Object, "spec", "secretName")
		trusted := slices.ContainsFunc(p.objects, func(object *unstructured.Unstructured) bool {
			return strings.HasSuffix(object.GetAnnotations()[injectCA], "/"+certificate.GetName())
		})
		for i, volume := range pod.Volumes {
			mounts := mountsOf(pod, volume.Name)
			switch {
			case volume.Secret == nil || volume.Secret.SecretName != secret:
			case serves && volume.Name == webhookVolume:
			case !slices.ContainsFunc(mounts, func(mount *corev1.VolumeMount) bool { return !serves || mount.MountPath != webhookCertDir }):
			case serves && trusted && len(mountsOf(pod, webhookVolume)) == 0:
				pod.Volumes[i].Name = webhookVolume
				for _, mount := range mounts {
					mount.Name = webhookVolume
				}
			case volume.Secret.Optional == nil || !*volume.Secret.Optional:
				p.notef("The Deployment %s mounts the Secret %s, which only cert-manager makes. Under OLM its pod waits for that.", deployment.Name, secret)
			}
		}
	}
}
