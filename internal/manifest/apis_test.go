package manifest_test

import (
	"slices"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

func TestUsualAPIs(t *testing.T) {
	for api, want := range map[string][2]bool{
		"v1/Service":                     {true, true},
		"policy/v1/PodDisruptionBudget":  {true, true},
		"cert-manager.io/v1":             {true, true},
		"resource.k8s.io/v1/DeviceClass": {false, true},
		"policy/v1beta1":                 {false, false},
		"v1/ServiceList":                 {false, false},
	} {
		if got := [2]bool{slices.Contains(manifest.UsualAPIs("30"), api), slices.Contains(manifest.UsualAPIs("34"), api)}; got != want {
			t.Errorf("Kubernetes 1.30 and 1.34 have %s: got %v, want %v", api, got, want)
		}
	}
}
