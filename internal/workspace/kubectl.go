package workspace

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Kubeconfig returns the path of the project's kubeconfig, if it has a cluster.
func (w *Workspace) Kubeconfig() (string, error) {
	if _, err := os.Stat(w.Files.Kubeconfig()); err != nil {
		return "", errNoCluster()
	}
	return w.Files.Kubeconfig(), nil
}

func (w *Workspace) connect() (*kube.Client, error) {
	kubeconfig, err := w.Kubeconfig()
	if err != nil {
		return nil, err
	}
	return kube.Connect(kubeconfig)
}

// ObjectNames returns the project's custom resources in a namespace, or in all, each as kind/name.
func (w *Workspace) ObjectNames(ctx context.Context, namespace string) ([]string, error) {
	client, err := w.connect()
	if err != nil {
		return nil, err
	}
	return deploy.New(client, w.Files, w.UI).ObjectNames(ctx, namespace)
}

// Kubectl runs the linked kubectl on the project's cluster, with this process's terminal.
func (w *Workspace) Kubectl(ctx context.Context, args []string) error {
	cmd, err := w.kubectl(ctx, args)
	if err != nil {
		return err
	}
	err = proc.Foreground(cmd).Run()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return err
	}
	if pause, ok := loop.Paused(w.Files); ok {
		w.UI.Infof("%s", pause.Explain())
	}
	return failure.Status(max(exit.ExitCode(), failure.ExitFailed))
}

// KubectlOutput is Kubectl that returns its standard output, and shows nothing.
func (w *Workspace) KubectlOutput(ctx context.Context, args []string) (string, error) {
	cmd, err := w.kubectl(ctx, args)
	if err != nil {
		return "", err
	}
	output, err := proc.Output(cmd)
	return string(output), err
}

func (w *Workspace) kubectl(ctx context.Context, args []string) (*exec.Cmd, error) {
	kubeconfig, err := w.Kubeconfig()
	if err != nil {
		return nil, err
	}
	cmd := proc.Tool(ctx, "kubectl", args...)
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+w.Files.Path("kubectl-cache"))
	return cmd, nil
}
