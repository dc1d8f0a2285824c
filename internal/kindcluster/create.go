package kindcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	createAttempts = 3
	tidyTimeout    = 15 * time.Second
	// nodesRunPhase is the first phase that kind reports once the nodes run.
	nodesRunPhase = "Writing configuration"
)

var (
	phasePattern = regexp.MustCompile(`^ • ([A-Za-z][A-Za-z -]*[A-Za-z])`)
	portTaken    = regexp.MustCompile(`address already in use|port is already allocated`)
	// An engine finishes creating a container even if the command that asked for it was killed.
	nodeAppeared = regexp.MustCompile(`node\(s\) already exist|name .* is already in use`)
)

func (c *Cluster) create(ctx context.Context, want *request) error {
	eng, err := c.Engine(ctx)
	if err != nil {
		return err
	}
	host, err := eng.Info(ctx)
	if err != nil {
		return err
	}
	nodes, err := want.nodes(host)
	if err != nil {
		return err
	}
	if err := c.removeNodes(ctx); err != nil {
		return err
	}
	if err := checkPorts(want.config); err != nil {
		return err
	}
	if c.options.Preflight != nil {
		if err := c.options.Preflight(ctx, eng, c.ui); err != nil {
			return err
		}
	}
	for i := range nodes {
		if nodes[i].Image, err = c.fetchNodeImage(ctx, eng, nodes[i].Image); err != nil {
			return err
		}
	}
	config := mergeConfig(want.config, c.Name(), nodes)

	dockerContext := eng.CurrentContext(ctx)
	step := c.ui.Step("Creating kind cluster %s", c.Name())
	defer step.Close()
	for attempt := 1; ; attempt++ {
		if err := state.Save(c.recordFile(), recordVersion, record{Engine: eng.Name, Context: dockerContext, Arch: host.Arch, Image: nodes[0].Image, Config: want.configDigest}); err != nil {
			return err
		}
		version, err := c.runKind(ctx, config, want, step)
		if err == nil {
			step.Done("Created kind cluster %s, Kubernetes %s", c.Name(), strings.TrimPrefix(version, "v"))
			return nil
		}
		step.Update("removing its nodes")
		tidy, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		// The record stays while a node might, so that the next command knows it for half-made.
		if c.removeNodes(tidy) == nil && ctx.Err() == nil {
			_ = os.Remove(c.recordFile())
		}
		cancel()
		lostRace := portTaken.MatchString(err.Error()) || nodeAppeared.MatchString(err.Error())
		if !lostRace || attempt == createAttempts || ctx.Err() != nil {
			if host.Rootless {
				err = failure.Hint(err, "for a rootless engine, see https://kind.sigs.k8s.io/docs/user/rootless/: "+
					"it may need `systemd-run --scope --user ctrldev up`, and Podman `log_driver = \"k8s-file\"`")
			}
			return eng.Explain(ctx, err)
		}
		c.ui.Debugf("trying again after: %v", err)
	}
}

// checkPorts finds a taken port among those that a configuration fixes.
func checkPorts(config v1alpha4.Cluster) error {
	mappings := []v1alpha4.PortMapping{{
		ListenAddress: cmp.Or(config.Networking.APIServerAddress, "127.0.0.1"), HostPort: config.Networking.APIServerPort,
	}}
	for _, node := range config.Nodes {
		mappings = append(mappings, node.ExtraPortMappings...)
	}
	for _, mapping := range mappings {
		if mapping.HostPort <= 0 || cmp.Or(mapping.Protocol, v1alpha4.PortMappingProtocolTCP) != v1alpha4.PortMappingProtocolTCP {
			continue
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(mapping.ListenAddress, strconv.Itoa(int(mapping.HostPort))))
		if errors.Is(err, syscall.EADDRINUSE) {
			return failure.Hint(fmt.Errorf("port %d of the kind configuration is taken", mapping.HostPort), "stop what listens on it, or choose another")
		} else if err == nil {
			_ = listener.Close()
		}
	}
	return nil
}

// fetchNodeImage pulls an image that the engine lacks, which kind would do in silence, and returns the name to run it by.
func (c *Cluster) fetchNodeImage(ctx context.Context, eng *engine.Engine, image string) (string, error) {
	names := []string{image}
	if slices.Contains(publishedImages, strings.TrimPrefix(image, imagePrefix)) {
		// An image that came from an archive has lost its digest.
		names = append(names, withoutDigest(image))
	}
	for _, name := range names {
		if present, err := eng.HasImage(ctx, name); present || err != nil {
			return name, err
		}
	}
	step := c.ui.Step("Pulling node image %s", withoutDigest(image))
	defer step.Close()
	if err := eng.Pull(ctx, image); err != nil {
		return "", failure.Hint(fmt.Errorf("cannot get the node image %s: %w", withoutDigest(image), err),
			"check the name and the network, or pass --node-image with an image that %s has, or --k8s from %s, or --cluster local", eng.Name, knownVersions())
	}
	step.Done("Pulled node image %s", withoutDigest(image))
	return image, nil
}

// runKind creates the cluster in a child, because kind's library cannot be interrupted.
func (c *Cluster) runKind(ctx context.Context, config v1alpha4.Cluster, want *request, step *term.Step) (version string, err error) {
	text, err := yaml.Marshal(config)
	if err != nil {
		return "", err
	}
	// kind locks a kubeconfig with a file beside it, which outlives a kill.
	staged := c.path("staged", "kubeconfig")
	if err := errors.Join(os.RemoveAll(c.path("staged")), state.MkdirAll(c.path("staged"))); err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(c.path("staged")) }()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd, err := c.kind(ctx, "create", "cluster", "--retain", "--name", c.Name(), "--config", "-", "--kubeconfig", staged)
	if err != nil {
		return "", err
	}
	cmd.Stdin = strings.NewReader(string(text))
	var prepareErr error
	finishPreload := func() {}
	output, err := followPhases(cmd, func(phase string) {
		step.Update("%s", strings.ToLower(phase[:1])+phase[1:])
		if phase != nodesRunPhase {
			return
		}
		var nodes []string
		if version, nodes, prepareErr = c.prepareNodes(ctx, want); prepareErr != nil {
			cancel()
		} else if len(nodes) > 0 {
			finishPreload = c.preload(ctx, nodes)
		}
	})
	finishPreload()
	logErr := state.WriteFile(c.path("create.log"), []byte(output), 0o600)
	if err := cmp.Or(prepareErr, ctx.Err(), logErr); err != nil {
		return "", err
	}
	if err != nil {
		return "", failure.Hint(fmt.Errorf("kind could not create the cluster:\n%s", proc.Indent(cmp.Or(summarize(output), err.Error()))),
			"run `ctrldev doctor`, or use `--cluster local`; kind's whole output is in %s", c.path("create.log"))
	}
	kubeconfig, err := os.ReadFile(staged)
	if err != nil {
		return "", err
	}
	if err := state.WriteFile(c.project.Kubeconfig(), kubeconfig, 0o600); err != nil {
		return "", err
	}
	return version, c.updateRecord(func(rec *record) { rec.Finished = true })
}

// kind returns a child that runs the linked kind on the cluster's engine.
func (c *Cluster) kind(ctx context.Context, args ...string) (*exec.Cmd, error) {
	eng, err := c.Engine(ctx)
	if err != nil {
		return nil, err
	}
	cmd := proc.Tool(ctx, "kind", args...)
	cmd.Env = append(eng.Environ(os.Environ()), engine.ProviderVariable+"="+eng.Name, "KUBECONFIG="+c.project.Kubeconfig())
	return cmd, nil
}

// followPhases runs kind, calls onPhase as each phase begins, and returns all that it wrote.
func followPhases(cmd *exec.Cmd, onPhase func(string)) (string, error) {
	var output strings.Builder
	cmd.Stdout = io.MultiWriter(&output, &proc.Lines{Each: func(line string) {
		if match := phasePattern.FindStringSubmatch(line); match != nil {
			onPhase(match[1])
		}
	}})
	cmd.Stderr = cmd.Stdout
	err := cmd.Run()
	return output.String(), err
}

// prepareNodes runs while kind configures them. It writes the audit policy, where a mount from the host
// would fail with an engine in a virtual machine, and checks the version that the image really holds.
func (c *Cluster) prepareNodes(ctx context.Context, want *request) (version string, nodes []string, err error) {
	containers, err := c.containers(ctx)
	if err != nil {
		return "", nil, err
	}
	const script = `mkdir -p "$(dirname "$0")" && cat >"$0.new" && mv "$0.new" "$0" && cat /kind/version`
	for _, node := range namesWithRole(containers, controlPlaneRole) {
		out, err := c.nodeOutput(ctx, node, strings.NewReader(cluster.AuditPolicy), "sh", "-c", script, auditPolicyFile)
		if err != nil {
			return "", nil, err
		}
		version = strings.TrimSpace(string(out))
	}
	eng, err := c.Engine(ctx)
	if err != nil {
		return "", nil, err
	}
	host, err := eng.Info(ctx)
	if err := cmp.Or(err, checkCgroups(version, host.CgroupV1), want.checkImageVersion(version)); err != nil {
		return "", nil, err
	}
	nodes = kubernetesNodes(containers)
	return version, nodes, c.updateRecord(func(rec *record) { rec.Version, rec.Nodes = version, nodes })
}

var (
	// The engine's command line, which kind repeats, holds the values of proxy variables.
	quotedCommand = regexp.MustCompile(`command "(\S+ \S+) .*" failed with error`)
	// kubeadm runs with its debug log on, and then ends with a stack trace.
	kubeadmNoise = regexp.MustCompile(`^(I\d{4} |\t|\s*$|\S+/\S+$|(runtime|main)\.\w+$)`)
)

// summarize returns kind's error and the last words of the command that caused it.
func summarize(output string) string {
	_, failed, found := strings.Cut(output, "ERROR: ")
	if !found {
		return proc.LastLines(output, 5)
	}
	lines := strings.Split(quotedCommand.ReplaceAllString(failed, "$1"), "\n")
	rest := slices.DeleteFunc(lines[1:], kubeadmNoise.MatchString)
	return strings.Join(append(lines[:1], rest[max(0, len(rest)-8):]...), "\n")
}
