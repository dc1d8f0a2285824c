package harness

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Cluster is the administrator's access to a project's cluster.
type Cluster struct {
	Kubeconfig string
	Config     *rest.Config
	Core       kubernetes.Interface
	Dynamic    dynamic.Interface
}

// Cluster connects to the cluster that `ctrldev env` names.
func (p *Project) Cluster(t testing.TB) *Cluster {
	t.Helper()
	var env struct {
		Kubeconfig string `json:"kubeconfig"`
	}
	p.JSON(t, &env, "env")
	return Connect(t, env.Kubeconfig)
}

// Connect connects to the cluster of a kubeconfig.
func Connect(t testing.TB, kubeconfig string) *Cluster {
	t.Helper()
	// This loader, unlike the usual ones, never falls back to another cluster.
	file, err := clientcmd.LoadFromFile(kubeconfig)
	Must(t, err)
	Must(t, clientcmd.ResolveLocalPaths(file))
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	Must(t, err)
	config.QPS = -1
	return &Cluster{
		Kubeconfig: kubeconfig,
		Config:     config,
		Core:       kubernetes.NewForConfigOrDie(config),
		Dynamic:    dynamic.NewForConfigOrDie(config),
	}
}

// Views returns the sample's MarkdownViews in the default namespace.
func (c *Cluster) Views() dynamic.ResourceInterface {
	views := schema.GroupVersionResource{Group: "view.example.com", Version: "v1", Resource: "markdownviews"}
	return c.Dynamic.Resource(views).Namespace(metav1.NamespaceDefault)
}

// AwaitAvailable waits until the operator reports that a MarkdownView serves its current spec.
func (c *Cluster) AwaitAvailable(t testing.TB, name string) {
	t.Helper()
	Eventually(t, func() error {
		object, err := c.Views().Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var view struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &view))
		for _, condition := range view.Status.Conditions {
			if condition.Type == "Available" && condition.Status == metav1.ConditionTrue && condition.ObservedGeneration == object.GetGeneration() {
				return nil
			}
		}
		return fmt.Errorf("generation %d of MarkdownView %s has the conditions %+v", object.GetGeneration(), name, view.Status.Conditions)
	})
}
