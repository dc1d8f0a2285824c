// This manager looks for itself in the cluster, and ends if it finds anything amiss.
// It knows only the in-cluster configuration, always elects a leader, and opens its mount by a fixed path.
package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const namespace = "inward"

func main() {
	config := must(rest.InClusterConfig())
	ctx := ctrl.SetupSignalHandler()
	findSelf(ctx, kubernetes.NewForConfigOrDie(config))
	mgr := must(ctrl.NewManager(config, ctrl.Options{LeaderElection: true, LeaderElectionID: "inward", Metrics: metricsserver.Options{BindAddress: "0"}}))
	go func() {
		<-mgr.Elected()
		fmt.Println("leading, and linked to port", os.Getenv("INWARD_SERVICE_PORT"))
		readMount()
	}()
	log.Fatal(mgr.Start(ctx))
}

func findSelf(ctx context.Context, client kubernetes.Interface) {
	pod := must(client.CoreV1().Pods(namespace).Patch(ctx, os.Getenv("POD_NAME"), types.MergePatchType,
		[]byte(`{"metadata":{"labels":{"role":"leader"},"finalizers":["example.com/mine"]}}`), metav1.PatchOptions{}))
	set := must(client.AppsV1().ReplicaSets(namespace).Get(ctx, metav1.GetControllerOf(pod).Name, metav1.GetOptions{}))
	labelled := must(client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{LabelSelector: "part=operator"})).Items
	if len(labelled) != 1 || !metav1.IsControlledBy(set, &labelled[0]) || string(pod.UID) != os.Getenv("POD_UID") || pod.Name != must(os.Hostname()) {
		log.Fatalf("this is not me: %v, %v, %v", pod, set, labelled)
	}
	owned := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "certificate", OwnerReferences: set.OwnerReferences}}
	if _, err := client.CoreV1().Secrets(namespace).Create(ctx, owned, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		log.Fatal(err)
	}
	fmt.Println("I am", pod.UID, pod.Spec.ServiceAccountName, pod.Annotations["example.com/team"], pod.Spec.Containers[0].Image, pod.Spec.Containers[1].Image)
}

func readMount() {
	// On most systems /var or /var/run is a link.
	must(os.ReadFile(must(filepath.EvalSymlinks("/var/run/secrets/kubernetes.io/serviceaccount/token"))))
	var claims struct {
		Aud        []string
		Iat, Exp   int
		Kubernetes struct{ Pod struct{ Name string } } `json:"kubernetes.io"`
	}
	token := strings.Split(string(must(os.ReadFile("/etc/inward/token"))), ".")
	must(0, json.Unmarshal(must(base64.RawURLEncoding.DecodeString(token[1])), &claims))
	fmt.Println("token", claims.Aud, claims.Exp-claims.Iat, claims.Kubernetes.Pod.Name, must(os.Readlink("/etc/inward/token")))
	for !strings.Contains(string(must(os.ReadFile("/etc/inward/labels"))), `role="leader"`) {
		time.Sleep(20 * time.Millisecond)
	}
	fmt.Println("the mount shows my new label")
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
