package pool

import (
	"encoding/json"
	"testing"
	"time"

	extensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBackdate(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 1, 5e8, time.UTC)
	// The API server stores CRDs as this type.
	stored := func(age time.Duration, reason string) string {
		text, err := json.Marshal(extensions.CustomResourceDefinitionCondition{
			Type: extensions.Established, Status: extensions.ConditionTrue, Reason: reason, LastTransitionTime: metav1.NewTime(now.Add(-age)),
		})
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	const accepted = "InitialNamesAccepted"
	fresh, moved := stored(0, accepted), stored(createDelay, accepted)
	for _, test := range []struct{ name, data, want string }{
		{"new", "\x00\x01" + fresh, "\x00\x01" + moved},
		{"two in one read", fresh + fresh, moved + moved},
		{"moved only once", moved, moved},
		{"another controller's condition", stored(0, "Connected"), stored(0, "Connected")},
	} {
		data := []byte(test.data)
		if backdate(data, now); string(data) != test.want {
			t.Errorf("%s: got %q, want %q", test.name, data, test.want)
		}
	}
	for cut := range len(fresh) - len("}") {
		data := []byte(fresh[:cut])
		if backdate(data, now); string(data) != fresh[:cut] {
			t.Errorf("part of a condition became %q", data)
		}
	}
}
