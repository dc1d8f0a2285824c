package standin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/cluster/standin/issuing"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

const conditionReady = "Ready"

func (m *certManager) serveIssuers(ctx context.Context) error {
	var failures []error
	for _, object := range slices.Concat(m.objects(issuing.KindIssuer), m.objects(issuing.KindClusterIssuer)) {
		issuer, err := manifest.Decode[issuing.Issuer](object)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		ready := m.issuerCondition(ctx, issuer.Source())
		ready.Type, ready.ObservedGeneration = conditionReady, issuer.Generation
		if meta.SetStatusCondition(&issuer.Status.Conditions, ready) {
			failures = append(failures, m.setStatus(ctx, object, issuer.Status))
		}
	}
	return errors.Join(failures...)
}

func (m *certManager) issuerCondition(ctx context.Context, source issuing.Source) metav1.Condition {
	switch {
	case source.SelfSigned:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: "IsReady"}
	case source.Secret == "":
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: "Simulated", Message: "ctrldev signs for this issuer with the project's own CA"}
	}
	if _, err := source.Signer(ctx, m.stateDir, m.cachedSecret); err != nil {
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: "ErrGetKeyPair", Message: err.Error()}
	}
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: "KeyPairVerified", Message: "Signing CA verified"}
}

// signerOf returns the signer of a Certificate's issuer. standing, which may be nil, knows what stood in for one that is missing.
func (m *certManager) signerOf(ctx context.Context, certificate *issuing.Certificate, standing *issuing.Standing) (*issuing.Signer, error) {
	ref, namespace := certificate.Spec.IssuerRef.Defaulted(), certificate.Namespace
	if ref.Kind == issuing.KindClusterIssuer {
		namespace = ""
	}
	if ref.Group == issuing.Group {
		if issuer := lookUp[issuing.Issuer](m, ref.Kind, namespace, ref.Name); issuer != nil {
			signer, err := issuer.Source().Signer(ctx, m.stateDir, m.cachedSecret)
			if err == nil {
				return signer, nil
			} else if standing == nil {
				return nil, fmt.Errorf("the %s %s is not ready: %w", ref.Kind, ref.Name, err)
			}
		}
	}
	switch {
	case standing != nil:
		return standing.Source.Signer(ctx, m.stateDir, m.cachedSecret)
	case ref.Group != issuing.Group:
		return nil, fmt.Errorf("an issuer of the group %s needs the real cert-manager: use --cluster kind --addon cert-manager", ref.Group)
	}
	return nil, fmt.Errorf("there is no %s %s", ref.Kind, ref.Name)
}
