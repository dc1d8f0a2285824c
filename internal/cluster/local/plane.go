package local

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodestages "sigs.k8s.io/kwok/kustomize/stage/node/fast"
	podstages "sigs.k8s.io/kwok/kustomize/stage/pod/fast"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// NodeName is the name of the simulated node.
const NodeName = "simulated"

// Plane is a ready API server to which controllers and simulated pods can be added. Its methods return
// commands that are not yet started, that open no port, and that are killed when their context ends.
type Plane struct {
	Assets envtest.Assets
	// Dir is a private directory for the commands' files.
	Dir string
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// CA, if set, is the path of the certificate that is published in each namespace.
	CA string
	// TokenKey, if set, is the path of the key that signs the tokens in Secrets.
	TokenKey string
}

// ControllerManager runs the controllers with the given names, as its --controllers flag knows them, or else the usual ones.
func (p Plane) ControllerManager(ctx context.Context, controllers ...string) *exec.Cmd {
	args := append(p.clientFlags(),
		"--root-ca-file="+p.CA,
		"--service-account-private-key-file="+p.TokenKey,
		"--flex-volume-plugin-dir="+filepath.Join(p.Dir, "volume-plugins"),
		// The node sends no heartbeats. It cannot fail, and pods that were marked unready would stay so.
		"--node-monitor-grace-period=87600h",
		"--node-startup-grace-period=87600h",
	)
	if len(controllers) > 0 {
		args = append(args, "--controllers="+strings.Join(controllers, ","))
	}
	return isolate(p.Dir, proc.Command(ctx, p.Assets.Path(envtest.ControllerManager), args...))
}

// Scheduler puts pods on nodes.
func (p Plane) Scheduler(ctx context.Context) *exec.Cmd {
	return isolate(p.Dir, proc.Command(ctx, p.Assets.Path(envtest.Scheduler), p.clientFlags()...))
}

func (p Plane) clientFlags() []string {
	// Without a port there is no RSA key to generate, and without an election no Lease to wait for.
	return []string{"--kubeconfig=" + p.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000"}
}

// Node creates the node, and returns the kwok that plays its kubelet: pods become ready at once, those of
// Jobs succeed, and deleted ones go. Pods reach it only with the Scheduler, and with the controller
// nodelifecycle, which lifts a new node's taint.
func (p Plane) Node(ctx context.Context) (*exec.Cmd, error) {
	stages := []string{nodestages.DefaultNodeInit, podstages.DefaultPodReady, podstages.DefaultPodComplete, podstages.DefaultPodDelete}
	if err := state.WriteFile(filepath.Join(p.Dir, "kwok.yaml"), []byte(strings.Join(stages, "\n---\n")), 0o600); err != nil {
		return nil, err
	}
	if err := p.createNode(ctx); err != nil {
		return nil, fmt.Errorf("creating the node: %w", err)
	}
	// The path is relative because kwok would split one with a comma.
	return isolate(p.Dir, proc.Tool(ctx, kwok, "--config=kwok.yaml", "--kubeconfig="+p.Kubeconfig,
		"--manage-all-nodes", "--node-ip="+nodeAddress, "--cidr="+podRange)), nil
}

func (p Plane) createNode(ctx context.Context) error {
	client, err := kube.Connect(p.Kubeconfig)
	if err != nil {
		return err
	}
	// Asking first spares a resumed cluster's admission webhooks, whose server may not be back yet.
	if _, err := client.Core.CoreV1().Nodes().Get(ctx, NodeName, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	_, err = client.Core.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: NodeName, Labels: map[string]string{
			corev1.LabelHostname:   NodeName,
			corev1.LabelOSStable:   "linux",
			corev1.LabelArchStable: runtime.GOARCH,
		}},
		Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{Architecture: runtime.GOARCH, KubeletVersion: "v" + p.Assets.Version}},
	}, metav1.CreateOptions{})
	return err
}
