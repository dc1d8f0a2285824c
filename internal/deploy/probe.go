package deploy

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Only the API server can tell whether it reaches a webhook, and it calls the project's own only for a
// valid object of the right kind. So a webhook of ctrldev's, for one labelled LimitRange that is never
// stored, points at each of the same servers. It asks for a path that they lack: "not found" proves the
// route and the certificate, and runs none of the user's code.
const (
	probeName  = "ctrldev-probe"
	probeLabel = "ctrldev.dev/probe"

	answerPatience = 30 * time.Second
	// A manager that issues its own certificate may have to wait for the kubelet to mount it.
	ownCertificatePatience = 2 * time.Minute
)

func (c client) probeAddress() address {
	return address{
		Group: admissionv1.GroupName, Version: "v1", Resource: "validatingwebhookconfigurations",
		Kind: manifest.KindValidatingWebhook, Name: c.Guest.Terms().Name(probeName),
	}
}

// server is something that serves webhooks.
type server struct {
	id string
	// webhook names the first of them, for messages.
	webhook string
	client  admissionv1.WebhookClientConfig
}

// AwaitWebhooks waits until the API server reaches each admission and conversion webhook of an installed plan.
func (d *Deployer) AwaitWebhooks(ctx context.Context, plan *manifest.Plan) error {
	_, err := d.takeTurn(ctx, func(r *run) error {
		start, configured := time.Now(), time.Time{}
		err := proc.Poll(ctx, ownCertificatePatience, func() (bool, error) {
			// They are read each time, because the manager may be injecting its CA.
			servers, err := r.servers(ctx, plan)
			if err != nil {
				return true, err
			}
			for _, s := range servers {
				if service := s.client.Service; service != nil {
					if err := d.client.refuseSimulated(ctx, s.webhook, service.Namespace, service.Name); err != nil {
						return true, err
					}
				}
			}
			written := len(r.changes.Applied)
			if err := r.configureProbe(ctx, servers); err != nil {
				return true, err
			}
			if len(r.changes.Applied) > written {
				configured = time.Now()
			}
			err = kube.Each(ctx, servers, func(ctx context.Context, s server) error {
				return d.client.probe(ctx, s, time.Since(configured) > 2*cachePatience)
			})
			return err == nil || time.Since(start) > patienceFor(err, servers), err
		})
		if err != nil {
			return err
		}
		_, err = r.converge(ctx, d.postponed, r.overlay())
		return err
	})
	return err
}

// patienceFor returns how long a probe's failure may take to cure itself.
func patienceFor(err error, servers []server) time.Duration {
	injected := !slices.ContainsFunc(servers, func(s server) bool { return len(s.client.CABundle) == 0 })
	switch {
	case serviceMissing(err):
		return 2 * cachePatience
	case injected && mentions(err, "x509:", "tls:"):
		return ownCertificatePatience
	default:
		return answerPatience
	}
}

// servers returns where the plan's webhooks point, as the cluster has them now.
func (r *run) servers(ctx context.Context, plan *manifest.Plan) ([]server, error) {
	var servers []server
	add := func(webhook string, client admissionv1.WebhookClientConfig) {
		if client.Service != nil {
			client.Service.Path = new("/" + probeName)
		} else if parsed, err := url.Parse(ptr.Deref(client.URL, "")); err == nil {
			parsed.Path = "/" + probeName
			client.URL = new(parsed.String())
		}
		id := r.client.Guest.Terms().Name(state.Digest(client.String()))
		if !slices.ContainsFunc(servers, func(known server) bool { return known.id == id }) {
			servers = append(servers, server{id: id, webhook: webhook, client: client})
		}
	}
	for _, object := range plan.Objects {
		switch {
		case manifest.IsWebhookConfiguration(object):
			at, _ := r.kinds.locate(object)
			live, err := r.client.webhookConfiguration(ctx, at)
			if err != nil {
				return nil, err
			}
			for _, webhook := range live.Webhooks {
				add("the webhook "+webhook.Name, webhook.ClientConfig)
			}
		case manifest.HasConversionWebhook(object):
			crd, err := r.client.definition(ctx, object.GetName())
			if err != nil {
				return nil, err
			}
			// With a single version the webhook is never called, and often does not exist.
			if webhook := crd.Spec.Conversion.Webhook; webhook != nil && webhook.ClientConfig != nil && len(crd.Spec.Versions) > 1 {
				client := webhook.ClientConfig
				add("the conversion webhook of "+object.GetName(), admissionv1.WebhookClientConfig{
					URL: client.URL, Service: (*admissionv1.ServiceReference)(client.Service), CABundle: client.CABundle,
				})
			}
		}
	}
	return servers, nil
}

func (r *run) configureProbe(ctx context.Context, servers []server) error {
	if len(servers) == 0 {
		if r.inventory.Overlay[r.client.probeAddress().key()] == nil {
			return nil
		}
		if err := r.retire(ctx, r.inventory.Overlay[r.client.probeAddress().key()]); err != nil {
			return err
		}
		return r.inventory.save(r.project)
	}
	configuration := &admissionv1.ValidatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: manifest.KindValidatingWebhook},
		ObjectMeta: metav1.ObjectMeta{Name: r.client.probeAddress().Name},
	}
	for _, s := range servers {
		configuration.Webhooks = append(configuration.Webhooks, admissionv1.ValidatingWebhook{
			Name:         s.probeName(),
			ClientConfig: s.client,
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"limitranges"}},
			}},
			ObjectSelector:          &metav1.LabelSelector{MatchLabels: map[string]string{probeLabel: s.id}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(1)),
			AdmissionReviewVersions: []string{"v1"},
		})
	}
	object, err := manifest.Encode(configuration)
	if err != nil {
		return err
	}
	_, err = r.converge(ctx, manifest.Set{object}, r.overlay())
	return err
}

func (s server) probeName() string { return s.id + ".probe.ctrldev.dev" }

// probe returns nil if the API server reaches s. settled says that it has had time to load the probe's webhook.
func (c client) probe(ctx context.Context, s server, settled bool) error {
	namespace := append(c.Guest.Terms().Managers, metav1.NamespaceSystem)[0]
	_, err := c.Core.CoreV1().LimitRanges(namespace).Create(ctx,
		&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: probeName, Labels: map[string]string{probeLabel: s.id}}},
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case unreachableWebhook(err) != "":
		_, cause, _ := strings.Cut(strings.ReplaceAll(err.Error(), "/"+probeName, ""), unreachableWebhook(err)+`": `)
		cause = strings.TrimPrefix(cause, "failed to call webhook: ")
		return failure.Hint(fmt.Errorf("the API server cannot reach %s: %s", s.webhook, cause), "%s", webhookHint(err))
	case err == nil && !settled:
		// Either the server allows anything on any path, or it was not called.
		return fmt.Errorf("the API server has not called %s", s.webhook)
	case mentions(err, "webhook"):
		return nil
	default:
		return err
	}
}
