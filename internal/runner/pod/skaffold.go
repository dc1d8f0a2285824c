package pod

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// GoImageVariable tells the linked Skaffold which image to debug, so that it need not ask Docker's API.
const GoImageVariable = "CTRLDEV_INTERNAL_GO_IMAGE"

// skaffold runs the linked Skaffold one stage at a time: a build can then overlap the cluster's boot,
// and no watcher or clean-up of Skaffold's competes with ctrldev's.
type skaffold struct {
	dir        string
	kubeconfig string
	ui         *term.UI
	step       *term.Step
}

func (i *Image) skaffold(step *term.Step) skaffold {
	return skaffold{dir: i.path("skaffold"), kubeconfig: i.project.Kubeconfig(), ui: i.ui, step: step}
}

func (r *Runner) skaffold(step *term.Step) skaffold {
	return skaffold{dir: r.path("skaffold"), kubeconfig: r.project.Kubeconfig(), ui: r.ui, step: step}
}

// pipeline is the part of skaffold.yaml that ctrldev writes.
type pipeline struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Build      struct {
		Artifacts []artifact `json:"artifacts,omitempty"`
	} `json:"build,omitzero"`
	Manifests struct {
		RawYAML []string `json:"rawYaml"`
	} `json:"manifests,omitzero"`
	Deploy struct {
		Kubectl struct {
			Flags struct {
				Apply []string `json:"apply"`
			} `json:"flags"`
		} `json:"kubectl"`
	} `json:"deploy,omitzero"`
}

type artifact struct {
	Image   string `json:"image"`
	Context string `json:"context"`
	Custom  struct {
		BuildCommand string `json:"buildCommand"`
	} `json:"custom"`
}

func (s skaffold) buildCustom(ctx context.Context, eng *engine.Engine, ref, dir, script string, env []string) error {
	colon := strings.LastIndex(ref, ":")
	repository, tag := ref[:colon], ref[colon+1:]
	var config pipeline
	config.Build.Artifacts = []artifact{{Image: repository, Context: dir}}
	config.Build.Artifacts[0].Custom.BuildCommand = script
	file, err := s.write(config)
	if err != nil {
		return err
	}
	_, err = s.build(ctx, eng, s.dir, env, "--filename="+file, "--tag="+tag, "--cache-artifacts=false")
	return err
}

// buildProject builds one artifact of the project's own configuration, and returns its reference.
// Unlike `skaffold dev`, `skaffold build` does not take its platform from the nodes.
func (s skaffold) buildProject(ctx context.Context, eng *engine.Engine, file, image string, nodes build.Platform) (string, error) {
	return s.build(ctx, eng, filepath.Dir(file), nil,
		"--filename="+file, "--build-image="+image, "--cache-file="+s.path("cache"), "--platform="+nodes.OS+"/"+nodes.Arch)
}

func (s skaffold) build(ctx context.Context, eng *engine.Engine, dir string, env []string, args ...string) (string, error) {
	cmd, err := s.command(ctx, "build", append(s.privateFiles(), append(args, "--push=false", "--skip-tests", "--file-output="+s.path("built.json"))...)...)
	if err != nil {
		return "", err
	}
	// There may be no cluster yet, and a build needs none.
	cmd.Dir, cmd.Env = dir, append(append(eng.Environ(cmd.Env), env...), "KUBECONFIG="+os.DevNull)
	if err := s.run(ctx, cmd); err != nil {
		return "", fmt.Errorf("building the image: %w", err)
	}
	output, err := os.ReadFile(s.path("built.json"))
	if err != nil {
		return "", err
	}
	var result struct{ Builds []struct{ Tag string } }
	if err := json.Unmarshal(output, &result); err != nil || len(result.Builds) == 0 {
		return "", failure.Hint(errors.New("no image was built by Skaffold"), "check the artifacts in skaffold.yaml")
	}
	return result.Builds[len(result.Builds)-1].Tag, nil
}

// addDebugger applies Skaffold's debug transform, which adds the duct-tape init container, to the manager's container.
func (s skaffold) addDebugger(ctx context.Context, pod *manifest.Workload) error {
	// The transform takes every container of an image, and others may share the manager's.
	const marked = "ctrldev-debugged"
	original := pod.Manager().DeepCopy()
	pod.Manager().Image = marked
	input, err := yaml.Marshal(pod.Deployment)
	if err != nil {
		return err
	}
	file, err := s.write(pipeline{})
	if err != nil {
		return err
	}
	cmd, err := s.command(ctx, "filter", "--debugging", "--filename="+file)
	if err != nil {
		return err
	}
	// This command has no flag to keep it out of ~/.skaffold.
	cmd.Env = append(cmd.Env, "HOME="+s.dir, GoImageVariable+"="+marked)
	cmd.Stdin = bytes.NewReader(input)
	output, err := proc.Output(cmd)
	if err != nil {
		return err
	}
	*pod.Deployment = appsv1.Deployment{}
	if err := yaml.Unmarshal(output, pod.Deployment); err != nil {
		return fmt.Errorf("reading Skaffold's debug transform: %w", err)
	}
	// Its command would have Delve listen on every address, so supervise writes another.
	debugged := pod.Manager()
	debugged.Image, debugged.Command, debugged.Args = original.Image, original.Command, original.Args
	return nil
}

func (s skaffold) deploy(ctx context.Context, workload *unstructured.Unstructured) error {
	text, err := yaml.Marshal(workload)
	if err != nil {
		return err
	}
	if err := state.WriteFile(s.path("deployment.yaml"), text, 0o600); err != nil {
		return err
	}
	var config pipeline
	config.Manifests.RawYAML = []string{"deployment.yaml"}
	config.Deploy.Kubectl.Flags.Apply = []string{"--server-side", "--force-conflicts", "--field-manager=ctrldev", "--validate=false"}
	file, err := s.write(config)
	if err != nil {
		return err
	}
	// ctrldev watches the pod itself, and can say why it is not ready.
	cmd, err := s.command(ctx, "deploy", append(s.privateFiles(), "--filename="+file, "--status-check=false",
		"--wait-for-deletions=false", "--label=skaffold.dev/run-id=ctrldev")...)
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "HOME="+s.dir)
	if err := s.run(ctx, cmd); err != nil {
		return fmt.Errorf("deploying the manager: %w", err)
	}
	return nil
}

func (s skaffold) path(name string) string { return filepath.Join(s.dir, name) }

func (s skaffold) write(config pipeline) (string, error) {
	config.APIVersion, config.Kind = "skaffold/v4beta14", "Config"
	text, err := yaml.Marshal(config)
	if err != nil {
		return "", err
	}
	return s.path("skaffold.yaml"), state.WriteFile(s.path("skaffold.yaml"), text, 0o600)
}

func (s skaffold) privateFiles() []string {
	return []string{"--config=" + s.path("config"), "--last-log-file=" + s.path("last.log"), "--detect-minikube=false"}
}

// command returns a Skaffold that asks nothing, reports to nobody, and finds ctrldev when it looks for kubectl or kind.
func (s skaffold) command(ctx context.Context, stage string, args ...string) (*exec.Cmd, error) {
	if err := state.WriteFile(s.path("config"), []byte("global:\n  collect-metrics: false\n  update-check: false\n"), 0o600); err != nil {
		return nil, err
	}
	cmd := proc.Tool(ctx, "skaffold", append([]string{stage, "--update-check=false", "--interactive=false", "--remote-cache-dir=" + s.path("remote")}, args...)...)
	if err := state.MkdirAll(s.path("bin")); err != nil {
		return nil, err
	}
	for _, tool := range []string{"kubectl", "kind"} {
		link := filepath.Join(s.path("bin"), tool)
		if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := os.Symlink(cmd.Path, link); err != nil {
			return nil, err
		}
	}
	cmd.Dir = s.dir
	// The user's SKAFFOLD_ variables are flags for their own runs.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SKAFFOLD_") })
	cmd.Env = append(cmd.Env, "KUBECONFIG="+s.kubeconfig, "PATH="+s.path("bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd, nil
}

// run shows what Skaffold reports as the step's progress.
func (s skaffold) run(ctx context.Context, cmd *exec.Cmd) error {
	var tail proc.Tail
	cmd.Stdout = io.MultiWriter(&tail, progress{s.ui, s.step})
	cmd.Stderr = cmd.Stdout
	if err := cmd.Run(); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return &proc.Error{Command: "skaffold", Output: tail.String(), Err: err}
	}
	return nil
}

type progress struct {
	ui   *term.UI
	step *term.Step
}

func (p progress) Write(output []byte) (int, error) {
	for line := range strings.Lines(string(output)) {
		if line = strings.Trim(line, " -.\r\n"); line != "" {
			p.ui.Debugf("skaffold: %s", line)
			p.step.Update("%s", line)
		}
	}
	return len(output), nil
}
