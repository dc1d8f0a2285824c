package deploy

import (
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestHeldByManager(t *testing.T) {
	const uuid = "0b5b1c7e-7f0a-4a39-9c55-2f6a3d1e8b40"
	for _, test := range []struct {
		namespace, name, holder, prefix string
		want                            bool
	}{
		{"system", "lock", "operator-5d9c-x2x4q_" + uuid, "operator", true},
		{"kube-system", "lock", "laptop_" + uuid, "laptop", true},
		{"default", "lock", uuid, "laptop", true},
		{"system", "lock", "database-0_" + uuid, "operator", false},
		{"system", "lock", "", "", false},
		{"kube-system", "kube-scheduler", "laptop_" + uuid, "laptop", false},
		{"kube-system", "kube-controller-manager", "laptop_" + uuid, "laptop", false},
		{"kube-node-lease", "laptop", "laptop", "laptop", false},
	} {
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: test.namespace, Name: test.name},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &test.holder, AcquireTime: new(metav1.NowMicro())},
		}
		if got := heldByManager(lease, test.prefix); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
