package standin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/ctrldev/ctrldev/internal/cluster/standin/issuing"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

const (
	// conditionIssuing is how `cmctl renew` asks for a new certificate.
	conditionIssuing = "Issuing"
	// aheadPatience is how long a changed Certificate of the manifests has to follow its Secret, which is applied first.
	aheadPatience = 30 * time.Second
)

// obstacle is why a Certificate is not ready. Only a change in the cluster removes it, so it is not tried again before one.
type obstacle struct {
	reason string
	error
}

func (m *certManager) serveCertificates(ctx context.Context) error {
	var failures []error
	for _, object := range m.objects(issuing.KindCertificate) {
		if object.GetDeletionTimestamp() == nil {
			failures = append(failures, kube.IgnoreNotFound(m.serveCertificate(ctx, object, false)))
		}
	}
	return errors.Join(failures...)
}

// serveCertificate judges from the caches, but writes only from fresh copies: a stale one would issue twice.
func (m *certManager) serveCertificate(ctx context.Context, object *unstructured.Unstructured, fresh bool) error {
	certificate, err := manifest.Decode[issuing.Certificate](object)
	if err == nil {
		var order *issuing.Order
		if order, err = issuing.NewOrder(certificate, time.Now()); err == nil {
			return m.serveOrder(ctx, object, order, fresh)
		}
	}
	// The spec may be what cannot be decoded.
	type statusAlone struct {
		Status issuing.CertificateStatus `json:"status"`
	}
	had, statusErr := manifest.Decode[statusAlone](object)
	if statusErr != nil {
		return statusErr
	}
	return m.report(ctx, object, had.Status, had.Status, obstacle{"InvalidSpec", err})
}

func (m *certManager) serveOrder(ctx context.Context, object *unstructured.Unstructured, order *issuing.Order, fresh bool) (err error) {
	secret := find[corev1.Secret](m.secrets, order.Namespace, order.Spec.SecretName)
	if fresh {
		if secret, err = m.liveSecret(ctx, order); err != nil {
			return err
		}
	}
	status, need := order.Status, order.Need(secret)
	ready := meta.FindStatusCondition(status.Conditions, conditionReady)
	settled := ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == order.Generation
	if m.secretIsAhead(order, settled && need == issuing.RequestChanged) {
		return nil
	}
	if need == "" && meta.IsStatusConditionTrue(status.Conditions, conditionIssuing) {
		need = issuing.Renewing
	}

	var signer *issuing.Signer
	var next *corev1.Secret
	if rival := m.rival(order, secret); rival != "" {
		err = obstacle{"IncorrectCertificate", fmt.Errorf("the Secret %s belongs to the Certificate %s", secret.Name, rival)}
	} else if need == "" {
		next, err = order.Keep(secret)
	} else if signer, err = m.signerOf(ctx, order.Certificate, issuing.StandingOf(secret)); err != nil {
		err = obstacle{need, err}
	}
	if err == nil && (need != "" || !settled || !holds(secret, next)) {
		if !fresh {
			live, err := m.client.Dynamic.Resource(resourceOf(issuing.KindCertificate)).Namespace(order.Namespace).Get(ctx, order.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			return m.serveCertificate(ctx, live, true)
		}
		if need != "" {
			if next, err = order.Issue(signer, secret); err != nil {
				err = obstacle{need, err}
			}
		}
		if err == nil {
			err = m.applySecret(ctx, next)
		}
		if err == nil {
			secret = next
			m.noteIssued(object, order, &status, need != "")
		}
	}

	status.NotBefore, status.NotAfter, status.RenewalTime = order.Validity(secret)
	if status.RenewalTime != nil && err == nil {
		m.again(status.RenewalTime.Time)
	}
	return m.report(ctx, object, order.Status, status, err)
}

func (m *certManager) noteIssued(object *unstructured.Unstructured, order *issuing.Order, status *issuing.CertificateStatus, anew bool) {
	if anew || status.Revision == 0 {
		status.Revision++
		m.events.Event(object, corev1.EventTypeNormal, "Issuing", "The certificate has been successfully issued")
	}
	if fields := order.Spec.Unheeded(); len(fields) > 0 {
		m.events.Eventf(object, corev1.EventTypeWarning, "Unsupported",
			"ctrldev ignores %s; for the real cert-manager, use --cluster kind --addon cert-manager", strings.Join(fields, " and "))
	}
}

// secretIsAhead reports whether to leave a Secret alone that was issued for another spec although its Certificate has not changed.
func (m *certManager) secretIsAhead(order *issuing.Order, ahead bool) bool {
	if !ahead {
		delete(m.ahead, order.UID)
		return false
	}
	if m.ahead[order.UID].IsZero() {
		m.ahead[order.UID] = time.Now()
	}
	until := m.ahead[order.UID].Add(aheadPatience)
	if time.Now().After(until) {
		return false
	}
	m.again(until)
	return true
}

// rival names another Certificate that has the same Secret, and had it first.
func (m *certManager) rival(order *issuing.Order, secret *corev1.Secret) string {
	if secret == nil || secret.Annotations[issuing.NameAnnotation] == order.Name {
		return ""
	}
	other := lookUp[issuing.Certificate](m, issuing.KindCertificate, order.Namespace, secret.Annotations[issuing.NameAnnotation])
	if other == nil || other.Spec.SecretName != secret.Name {
		return ""
	}
	return other.Name
}

// report writes the status, with the Ready condition that outcome implies, if it differs from had.
// It returns an outcome that is worth another try.
func (m *certManager) report(ctx context.Context, object *unstructured.Unstructured, had, status issuing.CertificateStatus, outcome error) error {
	ready := metav1.Condition{
		Type: conditionReady, ObservedGeneration: object.GetGeneration(),
		Status: metav1.ConditionTrue, Reason: "Ready", Message: "Certificate is up to date and has not expired",
	}
	status.Conditions = slices.Clone(status.Conditions)
	if lasting, ok := errors.AsType[obstacle](outcome); ok {
		ready.Status, ready.Reason, ready.Message, outcome = metav1.ConditionFalse, lasting.reason, lasting.Error(), nil
	} else if outcome != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Failed", outcome.Error()
	} else {
		meta.RemoveStatusCondition(&status.Conditions, conditionIssuing)
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	if equality.Semantic.DeepEqual(had, status) {
		return outcome
	}
	if err := m.setStatus(ctx, object, status); err != nil {
		return err
	}
	return outcome
}

// renewStanding renews the certificates of manifests whose cluster has no Certificate objects.
func (m *certManager) renewStanding(ctx context.Context) error {
	var failures []error
	for _, secret := range all[corev1.Secret](m.secrets) {
		standing, name := issuing.StandingOf(secret), secret.Annotations[issuing.NameAnnotation]
		if standing == nil || standing.Spec == nil || standing.Spec.SecretName != secret.Name ||
			lookUp[issuing.Certificate](m, issuing.KindCertificate, secret.Namespace, name) != nil {
			continue
		}
		certificate := &issuing.Certificate{ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: name}, Spec: *standing.Spec}
		order, err := issuing.NewOrder(certificate, time.Now())
		if err == nil {
			err = m.renew(ctx, order, standing.Source, secret)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (m *certManager) renew(ctx context.Context, order *issuing.Order, source issuing.Source, secret *corev1.Secret) error {
	if _, _, due := order.Validity(secret); due == nil {
		return nil
	} else if time.Now().Before(due.Time) {
		m.again(due.Time)
		return nil
	}
	// If the cache is behind, its update brings another pass.
	if live, err := m.liveSecret(ctx, order); err != nil || live == nil || live.ResourceVersion != secret.ResourceVersion {
		return err
	}
	signer, err := source.Signer(ctx, m.stateDir, m.cachedSecret)
	if err != nil {
		return err
	}
	next, err := order.Issue(signer, secret)
	if err != nil {
		return err
	}
	return m.applySecret(ctx, next)
}

func (m *certManager) liveSecret(ctx context.Context, order *issuing.Order) (*corev1.Secret, error) {
	secret, err := m.client.Core.CoreV1().Secrets(order.Namespace).Get(ctx, order.Spec.SecretName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return secret, err
}

func (m *certManager) applySecret(ctx context.Context, secret *corev1.Secret) error {
	wanted := applycorev1.Secret(secret.Name, secret.Namespace).
		WithLabels(secret.Labels).WithAnnotations(secret.Annotations).WithType(secret.Type).WithData(secret.Data)
	_, err := m.client.Core.CoreV1().Secrets(secret.Namespace).Apply(ctx, wanted, metav1.ApplyOptions{FieldManager: m.name, Force: true})
	return err
}

// holds reports whether secret has all that wanted has.
func holds(secret, wanted *corev1.Secret) bool {
	same := func(a, b string) bool { return a == b }
	return includes(secret.Labels, wanted.Labels, same) && includes(secret.Annotations, wanted.Annotations, same) &&
		includes(secret.Data, wanted.Data, bytes.Equal)
}

func includes[V any](whole, part map[string]V, same func(V, V) bool) bool {
	for key, value := range part {
		if have, found := whole[key]; !found || !same(have, value) {
			return false
		}
	}
	return true
}
