package manifest

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// The values of --webhooks.
const (
	WebhooksFail   = "fail"
	WebhooksIgnore = "ignore"
	WebhooksOff    = "off"
)

const (
	longestTimeoutSeconds = 30
	// A write waits this long for each webhook of a paused manager before it is let through.
	ignoreTimeoutSeconds = 2
	// openTimeoutSeconds allows for a distant laptop, and lets a write pass several webhooks within the time of its request.
	openTimeoutSeconds = 5
	// exemptLabel marks a manager that its webhooks cannot skip by namespace.
	exemptLabel = "ctrldev.dev/skip-webhooks"
)

// HasConversionWebhook reports whether object is a CRD that a webhook converts.
func HasConversionWebhook(object *unstructured.Unstructured) bool {
	return object.GetKind() == KindCRD && len(webhookClients(object)) > 0
}

// FailsClosed reports whether an admission webhook of the plan refuses writes while it does not answer.
func (p *Plan) FailsClosed() bool {
	return slices.ContainsFunc(p.Objects, func(object *unstructured.Unstructured) bool {
		return IsWebhookConfiguration(object) && slices.ContainsFunc(itemsAt(object.Object, "webhooks"), func(webhook map[string]any) bool {
			return webhook["failurePolicy"] != string(admissionv1.Ignore)
		})
	})
}

// FailOpen lets a write pass each of the plan's admission webhooks that does not answer.
func (p *Plan) FailOpen() {
	for _, object := range p.Objects {
		if IsWebhookConfiguration(object) {
			for _, webhook := range itemsAt(object.Object, "webhooks") {
				if seconds, stated := webhook["timeoutSeconds"].(int64); !stated || seconds > openTimeoutSeconds {
					webhook["timeoutSeconds"] = int64(openTimeoutSeconds)
				}
				webhook["failurePolicy"] = string(admissionv1.Ignore)
			}
		}
	}
}

// SetCABundle makes the API server trust bundle for object's webhooks, or for the server behind an APIService.
func SetCABundle(object *unstructured.Unstructured, bundle []byte) {
	for _, holder := range bundleHolders(object) {
		holder["caBundle"] = base64.StdEncoding.EncodeToString(bundle)
		delete(holder, "insecureSkipTLSVerify")
	}
}

// ServiceHosts returns the names that the API server expects in the certificates of the Services that object calls.
func ServiceHosts(object *unstructured.Unstructured) []string {
	var hosts []string
	for _, holder := range bundleHolders(object) {
		if service := fieldsAt(holder, "service"); service != nil {
			hosts = append(hosts, fmt.Sprintf("%v.%v.svc", service["name"], service["namespace"]))
		}
	}
	return hosts
}

func webhookClients(object *unstructured.Unstructured) []map[string]any {
	var webhooks, clients []map[string]any
	if IsWebhookConfiguration(object) {
		webhooks = itemsAt(object.Object, "webhooks")
	} else if object.GetKind() == KindCRD {
		webhooks = append(webhooks, fieldsAt(object.Object, "spec", "conversion", "webhook"))
	}
	for _, webhook := range webhooks {
		if client := fieldsAt(webhook, "clientConfig"); client != nil {
			clients = append(clients, client)
		}
	}
	return clients
}

func bundleHolders(object *unstructured.Unstructured) []map[string]any {
	if object.GetKind() == KindAPIService && fieldsAt(object.Object, "spec", "service") != nil {
		return []map[string]any{fieldsAt(object.Object, "spec")}
	}
	return webhookClients(object)
}

// dropPlaceholderBundles leaves a caBundle such as "Cg==" to whoever injects the real one.
func dropPlaceholderBundles(object *unstructured.Unstructured) {
	for _, holder := range bundleHolders(object) {
		text, _ := holder["caBundle"].(string)
		bundle, _ := base64.StdEncoding.DecodeString(text)
		if block, _ := pem.Decode(bundle); block == nil {
			delete(holder, "caBundle")
		}
	}
}

// admissionWebhook is the part of a mutating or validating webhook that ForDev looks at.
type admissionWebhook struct {
	Name              string                           `json:"name"`
	Rules             []admissionv1.RuleWithOperations `json:"rules,omitempty"`
	FailurePolicy     admissionv1.FailurePolicyType    `json:"failurePolicy,omitempty"`
	TimeoutSeconds    int32                            `json:"timeoutSeconds,omitempty"`
	NamespaceSelector *metav1.LabelSelector            `json:"namespaceSelector,omitempty"`
	ObjectSelector    *metav1.LabelSelector            `json:"objectSelector,omitempty"`
}

func (p *Plan) adaptWebhooks(opts DevOptions) error {
	if !slices.Contains([]string{"", WebhooksFail, WebhooksIgnore, WebhooksOff}, opts.Webhooks) {
		return failure.Usage("--webhooks is %q; it must be fail, ignore or off", opts.Webhooks)
	}
	disabled := p.Workloads[0].declinesWebhooks() && !p.othersServeWebhooks()
	if disabled {
		opts.Webhooks = WebhooksOff
		p.notef("Admission and conversion webhooks are off, because the manager has ENABLE_WEBHOOKS=false.")
	}
	var exempting, exempt []string
	for _, object := range p.Objects {
		if disabled && HasConversionWebhook(object) {
			delete(fieldsAt(object.Object, "spec"), "conversion")
		}
		if !IsWebhookConfiguration(object) {
			continue
		}
		if opts.Webhooks == WebhooksOff {
			// The configuration stays, since a manager that injects its own CA expects to find it.
			delete(object.Object, "webhooks")
		}
		for _, fields := range itemsAt(object.Object, "webhooks") {
			err := editAs(fields, func(webhook *admissionWebhook) {
				if opts.Webhooks == WebhooksIgnore {
					webhook.FailurePolicy, webhook.TimeoutSeconds = admissionv1.Ignore, ignoreTimeoutSeconds
				} else if opts.LongTimeouts {
					webhook.TimeoutSeconds = longestTimeoutSeconds
				}
				for _, w := range p.Workloads {
					if w.couldBlockManager(webhook) {
						exempt, exempting = append(exempt, w.exemptManager(webhook)), append(exempting, webhook.Name)
					}
				}
			})
			if err != nil {
				return fmt.Errorf("%s has a malformed webhook: %w", Describe(object), err)
			}
		}
	}
	if len(exempting) > 0 {
		slices.Sort(exempt)
		p.notef("Exempted %s and kube-system from %s, which would keep the manager from starting.",
			strings.Join(slices.Compact(exempt), ", "), Summarize(slices.Compact(exempting)))
	}
	return nil
}

// declinesWebhooks is true of kubebuilder's main when it is told to register no webhook at all.
func (w *Workload) declinesWebhooks() bool {
	return slices.ContainsFunc(w.Manager().Env, func(variable corev1.EnvVar) bool {
		return variable.Name == "ENABLE_WEBHOOKS" && variable.Value == "false"
	})
}

// othersServeWebhooks reports whether a webhook leads to a manager that has not declined them.
func (p *Plan) othersServeWebhooks() bool {
	var hosts []string
	for _, object := range p.Objects {
		hosts = append(hosts, ServiceHosts(object)...)
	}
	return slices.ContainsFunc(p.Objects, func(object *unstructured.Unstructured) bool {
		if object.GetKind() != "Service" || !slices.Contains(hosts, object.GetName()+"."+object.GetNamespace()+".svc") {
			return false
		}
		service, err := Decode[corev1.Service](object)
		return err == nil && slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
			server := p.ServerOf(service, port)
			return server != nil && !server.declinesWebhooks()
		})
	})
}

// couldBlockManager reports whether a webhook, while it is down, refuses something that its own start needs.
func (w *Workload) couldBlockManager(webhook *admissionWebhook) bool {
	namespace := labels.Set{corev1.LabelMetadataName: w.Deployment.Namespace}
	if object := w.Objects.Find(KindNamespace, "", w.Deployment.Namespace); object != nil {
		namespace = labels.Merge(object.GetLabels(), namespace)
	}
	if webhook.FailurePolicy == admissionv1.Ignore || !selects(webhook.NamespaceSelector, namespace) ||
		!selects(webhook.ObjectSelector, w.Deployment.Spec.Template.Labels) && !selects(webhook.ObjectSelector, nil) {
		return false
	}
	needed := map[string][]string{
		"":                    {"pods", "secrets", "configmaps", "serviceaccounts", "endpoints"},
		"apps":                {"deployments", "replicasets"},
		"coordination.k8s.io": {"leases"},
		"discovery.k8s.io":    {"endpointslices"},
	}
	for _, rule := range webhook.Rules {
		for group, resources := range needed {
			if !slices.Contains(rule.APIGroups, group) && !slices.Contains(rule.APIGroups, "*") {
				continue
			}
			for _, resource := range rule.Resources {
				if resource, _, _ = strings.Cut(resource, "/"); resource == "*" || slices.Contains(resources, resource) {
					return true
				}
			}
		}
	}
	return false
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(set)
}

// exemptManager returns what it has exempted, for a message.
func (w *Workload) exemptManager(webhook *admissionWebhook) (exempt string) {
	namespaces := []string{metav1.NamespaceSystem, corev1.NamespaceNodeLease}
	if w.Deployment.Namespace == metav1.NamespaceDefault {
		// The samples are there too, and the webhook is meant for them.
		metav1.SetMetaDataLabel(&w.Deployment.ObjectMeta, exemptLabel, "true")
		metav1.SetMetaDataLabel(&w.Deployment.Spec.Template.ObjectMeta, exemptLabel, "true")
		exempt, webhook.ObjectSelector = "the manager's pod", narrowed(webhook.ObjectSelector, exemptLabel, "true")
	} else {
		exempt, namespaces = "the namespace "+w.Deployment.Namespace, append(namespaces, w.Deployment.Namespace)
	}
	webhook.NamespaceSelector = narrowed(webhook.NamespaceSelector, corev1.LabelMetadataName, namespaces...)
	return exempt
}

// narrowed returns a selector that also passes over these values of a label.
func narrowed(selector *metav1.LabelSelector, label string, values ...string) *metav1.LabelSelector {
	if selector == nil {
		selector = &metav1.LabelSelector{}
	}
	selector.MatchExpressions = append(selector.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: label, Operator: metav1.LabelSelectorOpNotIn, Values: values})
	return selector
}
