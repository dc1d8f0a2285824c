package testrun

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/state"
)

// runOnKind runs suites that need a real cluster, one at a time.
func (e *execution) runOnKind(ctx context.Context, files *state.Files, cluster *kindcluster.Cluster, targets []target) error {
	engine, err := cluster.Engine(ctx)
	if err != nil {
		return err
	}
	tools, err := linkTools(files.Path("bin"))
	if err != nil {
		return err
	}
	testEnv, err := e.hideKubeconfig(ctx, files.Path("home"), files.Kubeconfig())
	if err != nil {
		return err
	}
	if home := os.Getenv("HOME"); home != "" && os.Getenv("XDG_DATA_HOME") == "" {
		// Podman records where its storage is, and refuses another path to it.
		testEnv = append(testEnv, "XDG_DATA_HOME="+filepath.Join(home, ".local", "share"))
	}
	return e.runIn(ctx, &world{
		testEnv: testEnv,
		env: append(baseEnv(),
			"KUBECONFIG="+files.Kubeconfig(), "KIND_CLUSTER="+cluster.Name(), "KIND_CLUSTER_NAME="+cluster.Name(),
			"KIND_EXPERIMENTAL_PROVIDER="+engine.Name, "USE_EXISTING_CLUSTER=true",
			"PATH="+os.Getenv("PATH")+string(filepath.ListSeparator)+tools),
		flags: []string{"-p=1", "-count=1"},
	}, targets)
}

// linkTools fills dir with the kubectl and kind that are linked into ctrldev, for a user who has none.
func linkTools(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return dir, errors.Join(state.MkdirAll(dir), os.Symlink(self, filepath.Join(dir, "kubectl")), os.Symlink(self, filepath.Join(dir, "kind")))
}
