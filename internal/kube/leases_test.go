package kube

import (
	"path/filepath"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestHeldByManager(t *testing.T) {
	const uuid = "0b5b1c7e-7f0a-4a39-9c55-2f6a3d1e8b40"
	const unrecorded, taken, others = "unrecorded", "taken", "others"
	for _, test := range []struct {
		note, namespace, name, holder, writer string
		want                                  bool
	}{
		{taken, "system", "lock", "operator-5d9c-x2x4q_" + uuid, "", true},
		{taken, "kube-system", "lock", "laptop_" + uuid, "", true},
		{taken, "default", "lock", uuid, "", true},
		{taken, "default", "lock", "database-0", "", false},
		{taken, "system", "lock", "", "", false},
		{taken, "system", "lock", "operator-injector-5d9c-x2x4q_" + uuid, "", false},
		{taken, "system", "lock", "agent-x2x4q_" + uuid, "", false},
		{taken, "system", "lock", uuid, "agent", false},
		{taken, "system", "lock", "operator-5d9c-x2x4q_" + uuid, "sidecar", false},
		{others, "default", "lock", uuid, "manager", false},
		{others, "system", "lock", "operator-webhook-5d9c-x2x4q_" + uuid, "manager", false},
		{unrecorded, "system", "lock", "operator-host_" + uuid, "", true},
		{unrecorded, "default", "lock", uuid, "manager", true},
		{unrecorded, "default", "lock", uuid, "kubectl", false},
		{unrecorded, "system", "lock", "database-0_" + uuid, "manager", false},
		{unrecorded, "kube-system", "kube-scheduler", "operator_" + uuid, "", false},
		{unrecorded, "kube-node-lease", "operator", "operator", "", false},
	} {
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: test.namespace, Name: test.name, ManagedFields: []metav1.ManagedFieldsEntry{{Manager: test.writer}}},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &test.holder, AcquireTime: new(metav1.NowMicro())},
		}
		leader := Leader{Host: "operator", Program: "manager", Peers: []Leader{
			{Host: "operator-injector", Program: "injector"}, {Host: "agent", Program: "agent"}, {Host: "operator", Program: "sidecar"},
		}}
		note := TakenLeases{takers: map[string]map[string]taker{taken: {test.namespace + "/" + test.name: {}}, others: {}}[test.note]}
		if got := note.heldByManager(lease, leader); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestTakenLeasesFollowTheLastWriter(t *testing.T) {
	client := &Client{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	for _, step := range []struct {
		what, user      string
		second          int64
		byManager, want bool
	}{
		{"another takes it", "other", 1, false, false},
		{"the manager takes it", "robot", 2, true, true},
		{"the log is read again", "other", 1, false, true},
		{"the manager has a new account, and its old process renews", "robot", 3, false, true},
		{"another takes it back", "other", 4, false, false},
	} {
		note, err := client.NoteLeases()
		if err == nil {
			err = note.Written("system", "lock", step.user, step.byManager, time.Unix(step.second, 0))
		}
		if stored := client.takenLeases().takers; err != nil || stored == nil || (len(stored) == 1) != step.want {
			t.Errorf("%s: got %v, %v", step.what, stored, err)
		}
	}
}

func TestLockedByManager(t *testing.T) {
	lock := metav1.ObjectMeta{Namespace: "system", Name: "lock", Annotations: map[string]string{LeaderAnnotation: `{"holderIdentity":"laptop_1"}`}}
	for noted, want := range map[string]bool{ConfigMapLock("lock"): true, "lock": false, ConfigMapLock("other"): false} {
		note := TakenLeases{takers: map[string]taker{"system/" + noted: {}}}
		if got := note.lockedByManager(lock, Leader{Host: "laptop"}); got != want {
			t.Errorf("with %s noted: got %v", noted, got)
		}
	}
}
