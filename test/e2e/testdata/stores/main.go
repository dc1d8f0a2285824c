// This operator keeps a StatefulSet with a claim for each Store, and a Certificate if it asks for one.
// It only ever creates them. A Store's spec can name a fault to commit.
package main

import (
	"context"
	"errors"
	"log"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// warmUp is a pause on the way to readiness that is longer than the project's `settle`.
const warmUp = 1500 * time.Millisecond

func object(apiVersion, kind string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
}

func main() {
	ctrl.SetLogger(zap.New())
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		log.Fatal(err)
	}
	uncached, err := client.New(mgr.GetConfig(), client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = ctrl.NewControllerManagedBy(mgr).For(object("example.com/v1", "Store")).Owns(&appsv1.StatefulSet{}).
		Complete(&reconciler{uncached, map[types.UID]time.Time{}})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}

type reconciler struct {
	client.Client
	running map[types.UID]time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	store := object("example.com/v1", "Store")
	if err := r.Get(ctx, req.NamespacedName, store); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	meta := metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}
	fault, _, _ := unstructured.NestedString(store.Object, "spec", "fault")
	switch fault {
	case "refused":
		if err := r.create(ctx, store, &corev1.ConfigMap{ObjectMeta: meta}); err != nil {
			return ctrl.Result{}, err
		}
	case "loop":
		time.Sleep(20 * time.Millisecond)
		return ctrl.Result{}, r.report(ctx, store, "True", "seen at version "+store.GetResourceVersion())
	case "exit":
		go panic("the store has no room")
	}

	set := &appsv1.StatefulSet{}
	if err := r.Get(ctx, req.NamespacedName, set); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	} else if err != nil {
		return ctrl.Result{}, r.provision(ctx, store, meta)
	}
	if set.Status.ReadyReplicas == 0 {
		return ctrl.Result{}, r.report(ctx, store, "False", "waiting for the pod")
	}
	if fault == "operand" {
		return ctrl.Result{}, errors.Join(r.report(ctx, store, "False", "joining"), errors.New("dial tcp: lookup store: no such host"))
	}
	if _, slow, _ := unstructured.NestedBool(store.Object, "spec", "slow"); slow && status(store) != "True" {
		if r.running[store.GetUID()].IsZero() {
			r.running[store.GetUID()] = time.Now()
		}
		if left := warmUp - time.Since(r.running[store.GetUID()]); left > 0 {
			return ctrl.Result{RequeueAfter: left}, nil
		}
	}
	return ctrl.Result{}, r.report(ctx, store, "True", "serving")
}

// provision will not start on what an earlier Store of the name has left.
func (r *reconciler) provision(ctx context.Context, store *unstructured.Unstructured, meta metav1.ObjectMeta) error {
	for name, left := range map[string]client.Object{"data-" + meta.Name + "-0": &corev1.PersistentVolumeClaim{}, meta.Name + "-tls": &corev1.Secret{}} {
		if r.Get(ctx, client.ObjectKey{Namespace: meta.Namespace, Name: name}, left) == nil {
			return r.report(ctx, store, "False", name+" is another store's")
		}
	}
	labels := map[string]string{"store": meta.Name}
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
	if class, found, _ := unstructured.NestedString(store.Object, "spec", "class"); found {
		claim.Spec.StorageClassName = &class
	}
	err := r.create(ctx, store, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "store", Image: "registry.invalid/store:v1"}}},
		},
	}})
	if issuer, found, _ := unstructured.NestedString(store.Object, "spec", "issuer"); found && err == nil {
		certificate := object("cert-manager.io/v1", "Certificate")
		certificate.SetNamespace(meta.Namespace)
		certificate.SetName(meta.Name)
		certificate.Object["spec"] = map[string]any{"secretName": meta.Name + "-tls", "commonName": meta.Name, "issuerRef": map[string]any{"name": issuer}}
		return r.create(ctx, store, certificate)
	}
	return err
}

func (r *reconciler) create(ctx context.Context, store *unstructured.Unstructured, child client.Object) error {
	if err := controllerutil.SetControllerReference(store, child, r.Scheme()); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(r.Create(ctx, child))
}

func status(store *unstructured.Unstructured) any {
	conditions, _, _ := unstructured.NestedSlice(store.Object, "status", "conditions")
	if len(conditions) == 0 {
		return ""
	}
	return conditions[0].(map[string]any)["status"]
}

func (r *reconciler) report(ctx context.Context, store *unstructured.Unstructured, ready, message string) error {
	store.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Ready", "status": ready, "message": message}}}
	return r.Status().Update(ctx, store)
}
