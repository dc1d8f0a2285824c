package controller_test

import (
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/empty/internal/testenv"
)

// The test file of each controller adds it to env.
var env = &testenv.Environment{}

func TestMain(m *testing.M) { os.Exit(env.Run(m)) }

func TestEachNamespaceIsNew(t *testing.T) {
	t.Parallel()
	for range 2 {
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace(t), Name: "same"}}
		testenv.Must(t, env.Client.Create(t.Context(), settings))
	}
}
