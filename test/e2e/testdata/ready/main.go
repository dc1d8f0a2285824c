// This operator runs a StatefulSet for each Database. A Database's spec.fault switches on one way of getting stuck.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func newDatabase() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Database"}}
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	db := newDatabase()
	if err := r.Get(ctx, req.NamespacedName, db); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	fault, _, _ := unstructured.NestedString(db.Object, "spec", "fault")
	set, err := r.ensureStatefulSet(ctx, db, fault)
	if err != nil {
		return ctrl.Result{}, err
	}
	ready := set.Status.ReadyReplicas == 1
	switch {
	case fault == "forbidden":
		err = r.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: db.GetNamespace(), Name: db.GetName()}})
	case fault == "calls-pod" && ready:
		err = callOperand()
	}

	condition := map[string]any{"type": "Ready", "status": "False", "reason": "Starting", "observedGeneration": db.GetGeneration()}
	if ready && err == nil {
		condition["status"], condition["reason"] = "True", "Serving"
	}
	if status := map[string]any{"conditions": []any{condition}}; !reflect.DeepEqual(db.Object["status"], status) {
		db.Object["status"] = status
		if err := r.Status().Update(ctx, db); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, err
}

// callOperand fails as a call to a simulated pod does, at a port that it has just closed.
func callOperand() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_ = listener.Close()
	_, err = net.Dial("tcp", listener.Addr().String())
	return fmt.Errorf("asking the database for its role: %w", err)
}

func (r reconciler) ensureStatefulSet(ctx context.Context, db *unstructured.Unstructured, fault string) (*appsv1.StatefulSet, error) {
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: db.GetNamespace(), Name: db.GetName()}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, set, func() error {
		if set.UID != "" {
			return nil
		}
		claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
		if fault == "no-class" {
			claim.Spec.StorageClassName = new("absent")
		}
		labels := map[string]string{"database": db.GetName()}
		set.Spec.Selector, set.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
		set.Spec.Template.Spec.Containers = []corev1.Container{{Name: "database", Image: "registry.invalid/database:v1"}}
		set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{claim}
		return controllerutil.SetControllerReference(db, set, r.Scheme())
	})
	return set, err
}

func main() {
	ctrl.SetLogger(zap.New())
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		log.Fatal(err)
	}
	if err := ctrl.NewControllerManagedBy(mgr).For(newDatabase()).Owns(&appsv1.StatefulSet{}).Complete(reconciler{mgr.GetClient()}); err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}
