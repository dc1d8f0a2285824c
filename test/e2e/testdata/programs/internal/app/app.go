// Package app is what the controller and the webhook share.
package app

import (
	"context"
	"log"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const Namespace, shared = "vault", "shared one"

func Must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Lead calls work once it has a Lease that would outlast any test, and exits if that is taken away.
func Lead(name string, work func(context.Context, kubernetes.Interface)) {
	client := kubernetes.NewForConfigOrDie(Must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))))
	leaderelection.RunOrDie(context.Background(), leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}, Client: client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: Must(os.Hostname()) + "_" + string(uuid.NewUUID())},
		},
		LeaseDuration: time.Hour, RenewDeadline: time.Minute, RetryPeriod: time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(ctx context.Context) {
				log.Printf("%s leads with %s", name, shared)
				work(ctx, client)
			},
			OnStoppedLeading: func() { log.Fatal("lost the Lease") },
		},
	})
}
