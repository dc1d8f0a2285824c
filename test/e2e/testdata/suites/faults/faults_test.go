package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"example.com/suites/plane"
)

func TestMain(m *testing.M) {
	// The clock of -timeout starts in m.Run, so the plane's start does not count.
	if os.Getenv("TIME_OUT") != "" {
		if _, err := new(envtest.Environment).Start(); err != nil {
			panic(err)
		}
		proceed := make(chan os.Signal, 1)
		signal.Notify(proceed, syscall.SIGUSR1)
		fmt.Println("hanging in process", os.Getpid())
		<-proceed
		os.Args = append(os.Args, "-test.timeout=100ms")
	}
	if os.Getenv("FORGET_TO_RUN") == "" {
		m.Run()
	}
}

func TestStart(t *testing.T) { plane.Start(t, &envtest.Environment{}) }

func TestEtcdStopsAlone(t *testing.T) {
	env := &envtest.Environment{}
	plane.Start(t, env)
	plane.Must(t, env.ControlPlane.Etcd.Stop())
	// Long enough for an API server that went with it to be gone.
	time.Sleep(300 * time.Millisecond)
	api, err := rest.HTTPClientFor(env.Config)
	plane.Must(t, err)
	response, err := api.Get(strings.TrimSuffix(env.Config.Host, "/") + "/livez/ping")
	plane.Must(t, err)
	plane.Must(t, response.Body.Close())
}

func TestHang(t *testing.T) {
	if os.Getenv("TIME_OUT") != "" {
		time.Sleep(time.Hour)
	}
	env := &envtest.Environment{}
	if os.Getenv("OWN_PATHS") != "" {
		env.ControlPlane.Etcd = &envtest.Etcd{Path: filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "etcd")}
		env.ControlPlane.GetAPIServer().Path = filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-apiserver")
		// Without a default route it finds no address to advertise, and ctrldev is not there to give it one.
		env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	}
	plane.Start(t, env)
	fmt.Println("hanging in process", os.Getpid())
	time.Sleep(time.Hour)
}

func TestGarbage(t *testing.T) {
	admin := plane.Start(t, plane.New())
	owner := plane.Object("v1", "Widget", "owner")
	plane.Must(t, admin.Create(t.Context(), owner))
	owned := &corev1.ConfigMap{ObjectMeta: plane.Meta("owned")}
	owned.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Widget", Name: "owner", UID: owner.GetUID()}}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "doomed"}}
	plane.Must(t, errors.Join(admin.Create(t.Context(), owned), admin.Create(t.Context(), namespace)))
	plane.Must(t, errors.Join(admin.Delete(t.Context(), owner), admin.Delete(t.Context(), namespace)))
	for _, object := range []client.Object{owned, namespace} {
		plane.Eventually(t, func() error {
			if err := admin.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
				return fmt.Errorf("%s is still there: %v", object.GetName(), err)
			}
			return nil
		})
	}
}

func TestPods(t *testing.T) {
	admin := plane.Start(t, &envtest.Environment{})
	labels := map[string]string{"app": "web"}
	web := &appsv1.Deployment{ObjectMeta: plane.Meta("web")}
	web.Spec.Selector, web.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	web.Spec.Template.Spec.Containers = []corev1.Container{{Name: "web", Image: "web"}}
	// The pod is scheduled only once its claim is bound.
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: plane.Meta("data")}
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	web.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data"}}
	web.Spec.Template.Spec.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}
	plane.Must(t, admin.Create(t.Context(), claim))
	plane.Must(t, admin.Create(t.Context(), web))
	plane.Eventually(t, func() error {
		if err := admin.Get(t.Context(), client.ObjectKeyFromObject(web), web); err != nil || web.Status.AvailableReplicas != 1 {
			pods, nodes := &corev1.PodList{}, &corev1.NodeList{}
			err = errors.Join(err, admin.List(t.Context(), pods), admin.List(t.Context(), nodes), admin.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
			state, _ := json.Marshal([]any{claim, pods, nodes})
			return fmt.Errorf("%+v: %v\n%s", web.Status, err, state)
		}
		return nil
	})
}
