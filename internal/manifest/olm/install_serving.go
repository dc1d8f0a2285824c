package olm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// Where OLM mounts the certificate of a Deployment that serves a webhook or an API.
const (
	webhookVolume, webhookCertDir = "webhook-cert", "/tmp/k8s-webhook-server/serving-certs"
	apiVolume, apiCertDir         = "apiservice-cert", "/apiserver.local.config/certificates"
)

const (
	injectCA    = "cert-manager.io/inject-ca-from"
	defaultPort = 443
)

func serviceOf(deployment string) string {
	return strings.ReplaceAll(deployment, ".", "-") + "-service"
}

func secretOf(deployment string) string { return serviceOf(deployment) + "-cert" }

func (in *installation) servedPorts(deployment string) (ports []corev1.ServicePort) {
	add := func(server string, port int32, target *intstr.IntOrString) {
		port = cmp.Or(port, defaultPort)
		if server == deployment && !slices.ContainsFunc(ports, func(other corev1.ServicePort) bool { return other.Port == port }) {
			ports = append(ports, corev1.ServicePort{Name: strconv.Itoa(int(port)), Port: port, TargetPort: *cmp.Or(target, new(intstr.FromInt32(port)))})
		}
	}
	for _, api := range in.CSV.Spec.APIServiceDefinitions.Owned {
		add(api.DeploymentName, api.ContainerPort, nil)
	}
	for _, webhook := range in.CSV.Spec.WebhookDefinitions {
		add(webhook.DeploymentName, webhook.ContainerPort, webhook.TargetPort)
	}
	return ports
}

// serve gives a Deployment its Service, its certificate, and the rights to check its callers.
func (in *installation) serve(deployment *appsv1.Deployment, ports []corev1.ServicePort) {
	name, secret, account := serviceOf(deployment.Name), secretOf(deployment.Name), accountOf(&deployment.Spec)
	in.addService(name, deployment.Spec.Selector.MatchLabels, ports)
	in.addCertificate(name, secret)
	in.grant(in.at.Namespace, secret, account, []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{secret}, Verbs: []string{"get"}},
	})
	in.bind("", name+"-system:auth-delegator", account, "ClusterRole", "system:auth-delegator")
	in.bind(metav1.NamespaceSystem, name+"-auth-reader", account, "Role", "extension-apiserver-authentication-reader")
	mountCertificate(&deployment.Spec.Template.Spec, secret, apiVolume, apiCertDir, "apiserver")
	mountCertificate(&deployment.Spec.Template.Spec, secret, webhookVolume, webhookCertDir, "tls")
}

// addService keeps the other ports of a Service of that name in the bundle.
func (in *installation) addService(name string, selector map[string]string, ports []corev1.ServicePort) {
	service := &corev1.Service{TypeMeta: typeOf("v1", "Service"), ObjectMeta: metav1.ObjectMeta{Namespace: in.at.Namespace, Name: name}}
	if own := in.objects.Find("Service", in.at.Namespace, name); own != nil {
		var err error
		if service, err = decode[corev1.Service](own); err != nil {
			in.fail(err)
			return
		}
	}
	for _, port := range service.Spec.Ports {
		if !slices.ContainsFunc(ports, func(served corev1.ServicePort) bool { return served.Port == port.Port }) {
			port.Name = cmp.Or(port.Name, strconv.Itoa(int(port.Port)))
			ports = append(ports, port)
		}
	}
	service.Spec.Selector, service.Spec.Ports = selector, ports
	in.add(service)
}

// addCertificate asks in cert-manager's terms for what OLM issues itself. ctrldev fulfils those in any cluster.
func (in *installation) addCertificate(service, secret string) {
	in.remove("Secret", in.at.Namespace, secret)
	host := service + "." + in.at.Namespace
	in.addFields("cert-manager.io/v1", "Issuer", metav1.ObjectMeta{Namespace: in.at.Namespace, Name: secret}, map[string]any{"selfSigned": map[string]any{}})
	in.addFields("cert-manager.io/v1", "Certificate", metav1.ObjectMeta{Namespace: in.at.Namespace, Name: secret}, map[string]any{
		"secretName": secret, "issuerRef": map[string]any{"name": secret}, "privateKey": map[string]any{"algorithm": "ECDSA"},
		"dnsNames": []any{host, host + ".svc", host + ".svc.cluster.local"},
	})
}

// addFields is add for a kind whose Go type is not worth a module.
func (in *installation) addFields(apiVersion, kind string, meta metav1.ObjectMeta, spec map[string]any) {
	in.add(&struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            map[string]any    `json:"spec"`
	}{typeOf(apiVersion, kind), meta, spec})
}

// mountCertificate takes the place of a volume of the same name, whose mount stays where it is, or else of a mount at the same path.
func mountCertificate(pod *corev1.PodSpec, secret, volume, dir, stem string) {
	pod.Volumes = append(slices.DeleteFunc(pod.Volumes, func(own corev1.Volume) bool { return own.Name == volume }), corev1.Volume{
		Name: volume, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret, Items: []corev1.KeyToPath{
			{Key: corev1.TLSCertKey, Path: stem + ".crt"}, {Key: corev1.TLSPrivateKeyKey, Path: stem + ".key"},
		}}},
	})
	mount := corev1.VolumeMount{Name: volume, MountPath: dir}
	for i := range pod.Containers {
		mounts := &pod.Containers[i].VolumeMounts
		switch n := slices.IndexFunc(*mounts, func(own corev1.VolumeMount) bool { return own.Name == volume || own.MountPath == dir }); {
		case n < 0:
			*mounts = append(*mounts, mount)
		case (*mounts)[n].Name != volume:
			(*mounts)[n] = mount
		}
	}
}

// trusting is the metadata of an object that calls a Deployment.
func (in *installation) trusting(name, deployment string) metav1.ObjectMeta {
	meta := in.owned("", name)
	meta.Annotations = map[string]string{injectCA: in.at.Namespace + "/" + secretOf(deployment)}
	return meta
}

func (in *installation) addWebhooks() {
	var served *metav1.LabelSelector
	if len(in.at.Targets) > 0 {
		served = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: in.at.Targets},
		}}
	}
	for _, webhook := range in.CSV.Spec.WebhookDefinitions {
		webhook.ContainerPort = cmp.Or(webhook.ContainerPort, defaultPort)
		meta := in.trusting(webhook.GenerateName+"-olm", webhook.DeploymentName)
		switch apiVersion := admissionv1.SchemeGroupVersion.String(); webhook.Type {
		case v1alpha1.ValidatingAdmissionWebhook:
			in.add(&admissionv1.ValidatingWebhookConfiguration{
				TypeMeta: typeOf(apiVersion, manifest.KindValidatingWebhook), ObjectMeta: meta,
				Webhooks: []admissionv1.ValidatingWebhook{webhook.GetValidatingWebhook(in.at.Namespace, served, nil)},
			})
		case v1alpha1.MutatingAdmissionWebhook:
			in.add(&admissionv1.MutatingWebhookConfiguration{
				TypeMeta: typeOf(apiVersion, manifest.KindMutatingWebhook), ObjectMeta: meta,
				Webhooks: []admissionv1.MutatingWebhook{webhook.GetMutatingWebhook(in.at.Namespace, served, nil)},
			})
		case v1alpha1.ConversionWebhook:
			for _, name := range webhook.ConversionCRDs {
				in.fail(in.convert(in.objects.Find(manifest.KindCRD, "", name), webhook, meta.Annotations[injectCA]))
			}
		}
	}
}

func (in *installation) convert(crd *unstructured.Unstructured, webhook v1alpha1.WebhookDescription, certificate string) error {
	conversion, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: webhook.AdmissionReviewVersions,
			ClientConfig: &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{
				Namespace: in.at.Namespace, Name: serviceOf(webhook.DeploymentName), Port: &webhook.ContainerPort, Path: cmp.Or(webhook.WebhookPath, new("/")),
			}},
		},
	})
	if err != nil {
		return err
	}
	annotate(crd, injectCA, certificate)
	return unstructured.SetNestedMap(crd.Object, conversion, "spec", "conversion")
}

func annotate(object *unstructured.Unstructured, key, value string) {
	meta := metav1.ObjectMeta{Annotations: object.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&meta, key, value)
	object.SetAnnotations(meta.Annotations)
}

func (in *installation) addAPIServices() {
	for _, api := range in.CSV.Spec.APIServiceDefinitions.Owned {
		in.addFields("apiregistration.k8s.io/v1", manifest.KindAPIService, in.trusting(api.GetName(), api.DeploymentName), map[string]any{
			"group": api.Group, "version": api.Version, "groupPriorityMinimum": int64(2000), "versionPriority": int64(15),
			"service": map[string]any{"namespace": in.at.Namespace, "name": serviceOf(api.DeploymentName), "port": int64(cmp.Or(api.ContainerPort, defaultPort))},
		})
	}
}
