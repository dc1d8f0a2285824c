package e2e_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/test/harness"
)

const inward = "inward"

func TestHostManagerFindsItself(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := harness.Fixture(t, "testdata/host/inward")
	p.Setenv("CTRLDEV_CLUSTER", "local")
	h := &hostProject{Project: p}
	// Someone else's workspace.
	p.Write(t, "../go.work", "go 1.26\n")
	p.Run(t, "up").Contains(t, "go.work, which does not list this module")
	h.cluster = p.Cluster(t)
	core := h.cluster.Core.CoreV1()
	found := func(t *testing.T, image string) types.UID {
		t.Helper()
		uid := h.awaitWorkload(t, inward, inward).UID
		h.awaitLog(t, fmt.Sprintf("I am %s inward blue example.com/inward:%s example.com/helper:v2\n", uid, image),
			"leading, and linked to port 8080\n", "token [vault] 600 inward-host ..data/token\n", "the mount shows my new label\n")
		return uid
	}
	first := found(t, "v1")
	certificate, err := core.Secrets(inward).Get(t.Context(), "certificate", metav1.GetOptions{})
	harness.Must(t, err)

	machine, err := os.Hostname()
	harness.Must(t, err)
	leases := h.cluster.Core.CoordinationV1()
	const random = "0b5b1c7e-7f0a-4a39-9c55-2f6a3d1e8b40"
	othersLeases := map[string]string{"random": random, "machine": machine + "_" + random, "namesake": "inward-host_" + random}
	for name, holder := range othersLeases {
		_, err := leases.Leases(metav1.NamespaceDefault).Create(t.Context(), &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, AcquireTime: new(metav1.NowMicro())},
		}, metav1.CreateOptions{FieldManager: "manager"})
		harness.Must(t, err)
	}
	// This waits for the recorder, which knows whose the Leases are.
	h.Run(t, "trace")

	t.Run("nothing changed", func(t *testing.T) {
		process := h.process(t)
		h.Run(t, "up")
		if found(t, "v1") != first || !process.Alive() {
			t.Error("the Pod or the process was replaced")
		}
	})
	t.Run("a new template, which Pod Security refuses", func(t *testing.T) {
		h.Edit(t, "config/default/objects.yaml", "inward:v1", "inward:v3\n        securityContext: {privileged: true}")
		h.Run(t, "up").Lacks(t, "may not find itself")
		found(t, "v3")
		deployment, err := h.cluster.Core.AppsV1().Deployments(inward).Get(t.Context(), inward, metav1.GetOptions{})
		harness.Must(t, err)
		if !metav1.IsControlledBy(certificate, deployment) {
			t.Error("the Deployment was replaced, and took the certificate with it")
		}
	})
	t.Run("a deleted Pod comes back", func(t *testing.T) {
		deleted := found(t, "v3")
		harness.Must(t, core.Pods(inward).Delete(t.Context(), "inward-host", metav1.DeleteOptions{}))
		if found(t, "v3") == deleted {
			t.Error("the Pod is the same")
		}
	})
	t.Run("without namespaces", func(t *testing.T) {
		h.runWithoutNamespaces(t, "up", "--env", "RESTART=1")
		found(t, "v3")
	})
	t.Run("no manager, no workload", func(t *testing.T) {
		h.Run(t, "up", "--run", "none")
		harness.Eventually(t, func() error {
			if left := h.Run(t, "kubectl", "get", "deployments,replicasets,pods", "-n", inward, "-o", "name").Stdout; left != "" {
				return errors.New("left behind: " + left)
			}
			return nil
		})
	})
	t.Run("only its own Lease is freed", func(t *testing.T) {
		all, err := leases.Leases("").List(t.Context(), metav1.ListOptions{})
		harness.Must(t, err)
		got, want := map[string]string{}, maps.Clone(othersLeases)
		want[inward] = ""
		for _, lease := range all.Items {
			if !strings.HasPrefix(lease.Namespace, "kube-") {
				got[lease.Name] = *lease.Spec.HolderIdentity
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("the holders are %v, want %v", got, want)
		}
	})
}

// awaitWorkload returns the Pod of a host manager, once the cluster's controllers count it as its Deployment's only one.
func (h *hostProject) awaitWorkload(t *testing.T, namespace, name string) (pod *corev1.Pod) {
	t.Helper()
	core, apps := h.cluster.Core.CoreV1(), h.cluster.Core.AppsV1()
	harness.Eventually(t, func() (err error) {
		if pod, err = core.Pods(namespace).Get(t.Context(), name+"-host", metav1.GetOptions{}); err != nil {
			return err
		}
		set, setErr := apps.ReplicaSets(namespace).Get(t.Context(), name+"-host", metav1.GetOptions{})
		deployment, deploymentErr := apps.Deployments(namespace).Get(t.Context(), name, metav1.GetOptions{})
		switch status := deployment.Status; {
		case setErr != nil || deploymentErr != nil:
			return errors.Join(setErr, deploymentErr)
		case pod.DeletionTimestamp != nil || !metav1.IsControlledBy(pod, set) || !metav1.IsControlledBy(set, deployment):
			return fmt.Errorf("the owners of %+v do not lead to the Deployment", pod.ObjectMeta)
		case status.Replicas != 1 || status.UpdatedReplicas != 1 || status.AvailableReplicas != 1:
			return fmt.Errorf("the Deployment is %+v", status)
		}
		return nil
	})
	if pod.Spec.NodeName != "" || pod.Status.PodIP != "" {
		t.Errorf("the Pod is on node %q at %q, where it would run and draw traffic", pod.Spec.NodeName, pod.Status.PodIP)
	}
	return pod
}
