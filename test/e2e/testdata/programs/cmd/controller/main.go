// The controller runs a Job for each image that it is told of.
package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"log"
	"os"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/fixture/internal/app"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == "version" {
		fmt.Println("controller one, as a Job")
		return
	}
	app.Lead("controller", func(ctx context.Context, client kubernetes.Interface) {
		log.Print("controller one")
		for variable, command := range map[string][]string{"BACKUP_IMAGE": nil, "OWN_IMAGE": {"/usr/bin/controller", "version"}} {
			if image := os.Getenv(variable); image != "" {
				_, err := client.BatchV1().Jobs("default").Create(ctx, job(image, command), metav1.CreateOptions{})
				log.Printf("launched %s: %v", image, err)
			}
		}
	})
}

func job(image string, command []string) *batchv1.Job {
	pod := corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "job", Image: image, Command: command}},
	}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("job-%x", crc32.ChecksumIEEE([]byte(image)))},
		Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod}},
	}
}
