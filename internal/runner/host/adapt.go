package host

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// AdminAccount is the manager's ServiceAccount under Options.AsAdmin.
const AdminAccount = "ctrldev-admin"

const relayPortsVersion = 1

// Adapt routes the plan's webhooks to the host, and under AsAdmin gives the manager an account that may do anything.
func (r *Runner) Adapt(ctx context.Context, plan *manifest.Plan) error {
	w := plan.Workload(r.opts.Name)
	if w == nil {
		// Before the plan is applied, which may have its workload as a plain one.
		return r.Stop(ctx)
	}
	if r.opts.AsAdmin {
		if err := runAsAdmin(w); err != nil {
			return err
		}
	}
	called, err := calledPorts(w)
	if err == nil && r.opts.Tunnel != nil {
		return r.prepareTunnel(ctx, len(called) > 0)
	} else if err != nil || len(called) == 0 {
		return err
	}
	host, err := r.host(ctx)
	if err != nil {
		return err
	}
	relays, err := r.relayPorts(called, host.Listen)
	if err != nil {
		return err
	}
	for _, c := range called {
		if err := c.reroute(host.Address, relays[c.key()]); err != nil {
			return err
		}
	}
	return nil
}

// relayPorts keeps the ports of the last run where it can, so that nothing in the cluster changes.
func (r *Runner) relayPorts(called []calledPort, listen string) (map[string]int, error) {
	var before map[string]int
	if err := state.Load(r.dir.relayPorts(), relayPortsVersion, &before); err != nil {
		return nil, err
	}
	_, relaying := r.dir.supervisor().Running()
	relays := map[string]int{}
	free := func(port int) bool {
		return !slices.Contains(slices.Collect(maps.Values(relays)), port) && canListen(listen, port)
	}
	for _, c := range called {
		port, known := before[c.key()]
		if !known || !relaying && !free(port) {
			var err error
			if port, err = sparePort(r.seed()+c.key(), free); err != nil {
				return nil, err
			}
		}
		relays[c.key()] = port
	}
	if maps.Equal(before, relays) {
		return relays, nil
	}
	return relays, state.Save(r.dir.relayPorts(), relayPortsVersion, relays)
}

// runAsAdmin uses a second account, so that the manager's own keeps the rights that it will have in production.
func runAsAdmin(w *manifest.Workload) error {
	pod := &w.Deployment.Spec.Template.Spec
	pod.ServiceAccountName = AdminAccount
	namespace := w.Deployment.Namespace
	if w.Objects.Find(rbacv1.ServiceAccountKind, namespace, AdminAccount) != nil {
		return nil
	}
	name := AdminAccount
	if namespace != w.Workloads[0].Deployment.Namespace {
		name += "-" + namespace
	}
	account := &corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: rbacv1.ServiceAccountKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: AdminAccount},
	}
	binding := &rbacv1.ClusterRoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRoleBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: AdminAccount}},
	}
	for _, typed := range []any{account, binding} {
		object, err := manifest.Encode(typed)
		if err != nil {
			return err
		}
		w.Objects = append(w.Objects, object)
	}
	return nil
}
