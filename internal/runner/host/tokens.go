package host

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// ownTokenLife, of the token for the API server, outlasts a weekend with the lid closed.
	ownTokenLife = 7 * 24 * time.Hour
	// The kubelet's default for a projected token, and the age at which it renews any.
	projectedTokenLife, oldestToken = time.Hour, 24 * time.Hour
)

// tokenRequest says what a token is for. The empty audience is the API server.
type tokenRequest struct {
	audience string
	life     time.Duration
	// pod, if set, is the Pod that the token names and dies with.
	pod types.UID
}

type token struct {
	value string
	renew time.Time
}

// tokens are those of the manager's ServiceAccount.
type tokens struct {
	accounts     corev1client.ServiceAccountInterface
	account, pod string
	held         map[tokenRequest]token
}

// due reports whether one is to be renewed.
func (t *tokens) due() bool {
	for _, held := range t.held {
		if time.Now().After(held.renew) {
			return true
		}
	}
	return false
}

func (t *tokens) get(ctx context.Context, wanted tokenRequest) (string, error) {
	if held, ok := t.held[wanted]; ok && time.Now().Before(held.renew) {
		return held.value, nil
	}
	delete(t.held, wanted)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(wanted.life.Seconds()))}}
	if wanted.audience != "" {
		request.Spec.Audiences = []string{wanted.audience}
	}
	if wanted.pod != "" {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: t.pod, UID: wanted.pod}
	}
	granted, err := t.accounts.CreateToken(ctx, t.account, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("getting a token for ServiceAccount %s: %w", t.account, err)
	}
	// Without its monotonic reading, a time also passes while the machine sleeps.
	renew := time.Now().Round(0).Add(min(time.Until(granted.Status.ExpirationTimestamp.Time)*4/5, oldestToken))
	t.held[wanted] = token{granted.Status.Token, renew}
	return granted.Status.Token, nil
}
