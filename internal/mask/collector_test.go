package mask_test

import (
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/mask"
)

func TestCollectorKeepsWhatSecretsHeld(t *testing.T) {
	var c mask.Collector
	hold := func(uid types.UID, value string) {
		c.Add(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{UID: uid}, Data: map[string][]byte{"k": []byte(value)}})
	}
	want := func(masked string) {
		t.Helper()
		if got := c.Masker().Known("steady-value first-value deleted-value"); got != masked {
			t.Errorf("got %q, want %q", got, masked)
		}
	}
	hold("steady", "steady-value")
	want("REDACTED first-value deleted-value")
	hold("rotated", "first-value")
	hold("rotated", "second-value")
	hold("deleted", "deleted-value")
	c.Remove("deleted")
	want("REDACTED REDACTED REDACTED")
	for i := range 1001 {
		hold("rotated", "rotation-"+strconv.Itoa(i))
	}
	want("REDACTED first-value deleted-value")
}
