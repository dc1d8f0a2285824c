// This operator owns kinds of other projects. It gives each Widget a ServiceMonitor and a Gadget.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	gadgetsv1 "example.com/gadgets/apis/v1"
)

var (
	widget   = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	monitor  = schema.GroupVersionKind{Group: "monitoring.coreos.com", Version: "v1", Kind: "ServiceMonitor"}
	route    = schema.GroupVersionKind{Group: "gateway.networking.k8s.io", Version: "v1", Kind: "HTTPRoute"}
	snapshot = schema.GroupVersionKind{Group: "snapshot.storage.k8s.io", Version: "v1", Kind: "VolumeSnapshot"}
)

func object(kind schema.GroupVersionKind) *unstructured.Unstructured {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(kind)
	return empty
}

func main() {
	snapshots := flag.Bool("snapshots", false, "watch snapshots")
	index := flag.String("index", "", "KIND.VERSION.GROUP to index, which no reader of this code can foresee")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}, HealthProbeBindAddress: ":8081"})
	if err == nil {
		err = mgr.AddReadyzCheck("ready", func(*http.Request) error { return nil })
	}
	if kind, _ := schema.ParseKindArg(*index); err == nil && kind != nil {
		err = mgr.GetFieldIndexer().IndexField(context.Background(), object(*kind), "none", func(client.Object) []string { return nil })
	}
	if err == nil {
		err = setup(mgr, *snapshots)
	}
	if err == nil {
		err = mgr.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func setup(mgr ctrl.Manager, snapshots bool) error {
	gadgetsv1.AddToScheme(mgr.GetScheme())
	builder := ctrl.NewControllerManagedBy(mgr).For(object(widget)).Owns(object(monitor)).Owns(&gadgetsv1.Gadget{})
	if _, err := mgr.GetRESTMapper().RESTMapping(route.GroupKind()); err == nil {
		builder.Owns(object(route))
	}
	if snapshots {
		builder.Owns(object(snapshot))
	}
	// More watches.
	return builder.Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		return ctrl.Result{}, equip(ctx, mgr.GetClient(), req)
	}))
}

func equip(ctx context.Context, c client.Client, req ctrl.Request) error {
	owner := object(widget)
	if err := c.Get(ctx, req.NamespacedName, owner); err != nil {
		return client.IgnoreNotFound(err)
	}
	scraped := object(monitor)
	scraped.Object["spec"] = map[string]any{"selector": map[string]any{}, "endpoints": []any{}}
	for _, child := range []client.Object{scraped, &gadgetsv1.Gadget{Spec: gadgetsv1.GadgetSpec{Size: 1}}} {
		child.SetNamespace(req.Namespace)
		child.SetName(req.Name)
		child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, widget)})
		if err := client.IgnoreAlreadyExists(c.Create(ctx, child)); err != nil {
			return err
		}
	}
	return nil
}
