package olm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

const defaultAccount = "default"

type problems []string

func (p *problems) addf(format string, args ...any) { *p = append(*p, fmt.Sprintf(format, args...)) }

// Problems lists why a catalog would refuse the bundle or OLM fail to install it, where operator-framework's validators are silent.
func (b *Bundle) Problems() []string {
	var found problems
	b.checkAnnotations(&found)
	b.checkManifests(&found)
	if b.CSV == nil {
		found.addf("%s has no ClusterServiceVersion", ManifestsDir)
		return found
	}
	b.checkDeployments(&found)
	b.checkWebhooks(&found)
	return found
}

func (b *Bundle) checkAnnotations(found *problems) {
	if len(b.Annotations) == 0 {
		found.addf("%s is missing, or has no annotations", AnnotationsFile)
		return
	}
	if kind := b.Annotations[mediaTypeKey]; kind != mediaType {
		found.addf("%s has the media type %q, not %s", AnnotationsFile, kind, mediaType)
	}
	if len(validation.IsDNS1123Subdomain(b.Package())) > 0 {
		found.addf("the package's name %q must be lower-case letters, digits and hyphens", b.Package())
	}
	if b.Annotations[channelsKey] == "" {
		found.addf("%s names no channel", AnnotationsFile)
	}
}

func (b *Bundle) checkManifests(found *problems) {
	for i, m := range b.Manifests {
		switch first := b.find(m.GetKind(), m.GetName()); {
		case i > 0 && b.Manifests[i-1].File == m.File:
			found.addf("%s holds more than one object, and OLM reads only the first", m.File)
		case !isSupported(m.GetKind()):
			found.addf("%s: OLM installs no %s from a bundle", m.File, m.GetKind())
		case m.GetName() == "":
			found.addf("%s: the %s has no name", m.File, m.GetKind())
		case first.File != m.File:
			found.addf("%s and %s both have the %s", first.File, m.File, manifest.Describe(m.Unstructured))
		case m.GetKind() == manifest.KindCRD && m.GetAPIVersion() != apiextensionsv1.SchemeGroupVersion.String():
			found.addf("%s: Kubernetes no longer serves %s", m.File, m.GetAPIVersion())
		}
	}
}

func (b *Bundle) checkDeployments(found *problems) {
	install := b.CSV.Spec.InstallStrategy
	if install.StrategyName != v1alpha1.InstallStrategyNameDeployment || len(install.StrategySpec.DeploymentSpecs) == 0 {
		found.addf("spec.install needs the strategy `deployment`, and at least one Deployment")
	}
	for _, deployment := range install.StrategySpec.DeploymentSpecs {
		if deployment.Spec.Selector == nil {
			found.addf("the Deployment %s has no selector", deployment.Name)
		}
		if account := accountOf(&deployment.Spec); account != defaultAccount && !slices.Contains(accountsOf(b.CSV), account) && !b.has("ServiceAccount", account) {
			found.addf("the Deployment %s runs as %s, which OLM does not create: no entry of permissions or clusterPermissions names it", deployment.Name, account)
		}
	}
	for _, api := range b.CSV.Spec.APIServiceDefinitions.Owned {
		if !b.deploys(api.DeploymentName) {
			found.addf("the API service %s names the Deployment %q, which spec.install lacks", api.GetName(), api.DeploymentName)
		}
	}
}

func (b *Bundle) checkWebhooks(found *problems) {
	var names []string
	for _, webhook := range b.CSV.Spec.WebhookDefinitions {
		name := webhook.GenerateName
		if slices.Contains(names, name) {
			found.addf("two webhooks are named %s, which OLM refuses", name)
		}
		if names = append(names, name); !b.deploys(webhook.DeploymentName) {
			found.addf("the webhook %s names the Deployment %q, which spec.install lacks", name, webhook.DeploymentName)
		}
		switch webhook.Type {
		case v1alpha1.ValidatingAdmissionWebhook, v1alpha1.MutatingAdmissionWebhook:
		case v1alpha1.ConversionWebhook:
			if len(webhook.ConversionCRDs) == 0 || slices.ContainsFunc(webhook.ConversionCRDs, func(crd string) bool { return !b.has(manifest.KindCRD, crd) }) {
				found.addf("the webhook %s must list CRDs of the bundle in conversionCRDs", name)
			}
		default:
			found.addf("the webhook %s has the unknown type %q", name, webhook.Type)
		}
		for _, rule := range webhook.Rules {
			configurations := slices.ContainsFunc(rule.Resources, func(resource string) bool {
				return resource == "*" || strings.HasSuffix(resource, "WebhookConfiguration")
			})
			for _, group := range rule.APIGroups {
				if group == "*" || group == v1alpha1.GroupName || group == "admissionregistration.k8s.io" && configurations {
					found.addf("the webhook %s has a rule for the group %q, which OLM refuses", name, group)
				}
			}
		}
	}
}

func (b *Bundle) deploys(name string) bool {
	return slices.ContainsFunc(b.CSV.Spec.InstallStrategy.StrategySpec.DeploymentSpecs, func(d v1alpha1.StrategyDeploymentSpec) bool { return d.Name == name })
}

func accountOf(deployment *appsv1.DeploymentSpec) string {
	pod := deployment.Template.Spec
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, defaultAccount)
}

// accountsOf returns the ServiceAccounts that OLM creates.
func accountsOf(csv *v1alpha1.ClusterServiceVersion) (names []string) {
	install := csv.Spec.InstallStrategy.StrategySpec
	for _, permission := range slices.Concat(install.Permissions, install.ClusterPermissions) {
		names = append(names, permission.ServiceAccountName)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
