package testrun

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// throwaway is the purpose of the cluster that --e2e makes.
const throwaway = "e2e"

// runOnKind runs suites that need a real cluster, one at a time, on one that is created for them and then deleted.
func (e *execution) runOnKind(ctx context.Context, targets []target) (err error) {
	files := e.project.Aside(throwaway)
	unlock, err := files.Lock(ctx, "test --e2e")
	if err != nil {
		return err
	}
	defer unlock()
	// A run that was killed may have left one, with whatever its suites installed.
	if err := deleteThrowaway(ctx, files, e.ui); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, deleteThrowaway(context.WithoutCancel(ctx), files, e.ui)) }()
	cluster := kindcluster.New(files, e.ui, e.opts.Kind)
	if err := cluster.Ensure(ctx); err != nil {
		return err
	}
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

func deleteThrowaway(ctx context.Context, files *state.Files, ui *term.UI) error {
	if !isDir(files.Dir) {
		return nil
	}
	if err := kindcluster.New(files, ui, kindcluster.Options{}).Delete(ctx); err != nil {
		return err
	}
	return files.Remove()
}
