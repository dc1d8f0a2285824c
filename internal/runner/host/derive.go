package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/host/fixedpath"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
)

// containerPath is the PATH that container runtimes set.
const containerPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// draft is a spec as the plan and the cluster give it, before it is fitted to this machine.
type draft struct {
	spec
	// env has the container's own variables, and links those that the kubelet adds for Services.
	env, links map[string]string
	notes      []string
}

// draft is quick and disturbs nothing, so that a manager that is up to date can be left alone.
func (r *Runner) draft(ctx context.Context, w *manifest.Workload, binary build.Binary) (*draft, error) {
	client, err := r.connect()
	if err != nil {
		return nil, err
	}
	d := &draft{notes: omissions(w), spec: spec{
		Pod: podOf(w), Workload: workloadOf(w), Server: cmp.Or(r.opts.Server, client.Config.Host), Dir: r.opts.Root, Diverted: binary.Diverted,
		Name: cmp.Or(w.Name, w.Deployment.Name), Program: manager.Program(w.Name), Peers: kube.LeaderOf(w).Peers, Rivals: rivalsOf(w),
	}}
	if client.Guest != nil {
		if d.Server, err = r.tapURL(); err != nil {
			return nil, err
		}
	}
	if d.links, err = serviceLinks(ctx, client.Core, d.Pod, d.Server); err != nil {
		return nil, err
	}
	if d.env, err = environment(d.Pod, clusterReader(ctx, client.Core, d.Pod.Namespace), d.links); err != nil {
		return nil, failure.Hint(err, "add it to the overlay, or to the manifests of ctrldev.yaml")
	}
	d.Cover = r.opts.CoverDir
	if d.Args, err = w.ManagerArgs(); err != nil {
		return nil, err
	}
	for i, arg := range d.Args {
		d.Args[i] = expand(arg, d.env, d.links)
	}
	if d.Routes, err = routesOf(w); err != nil {
		return nil, err
	}
	if d.Tunnel = r.tunnel; r.opts.Tunnel == nil {
		// A manager without webhooks can do without a way to it.
		host, err := r.host(ctx)
		if err != nil && len(d.Routes) > 0 {
			return nil, err
		}
		d.RelayHost, d.HostAddress = host.Listen, host.Address
	}
	if d.Simulated = r.opts.Simulated; d.Simulated {
		d.Operands = r.opts.Operands
	}
	// A token dies with its account, even if another of that name takes its place.
	accounts, name := client.Core.CoreV1().ServiceAccounts(d.Pod.Namespace), d.Pod.Spec.ServiceAccountName
	account, err := accounts.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && name == "default" {
		// The controller that makes this one may not have started.
		account, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			account, err = accounts.Get(ctx, name, metav1.GetOptions{})
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("reading the manager's ServiceAccount: %w", err)
	}
	mountAccount(d.Pod, account)
	config, err := w.ConfigDigest()
	if err != nil {
		return nil, err
	}
	inputs, err := json.Marshal([]any{d.spec, d.env, config, account.UID, client.Config.CAData, proc.Edition()})
	d.Inputs = state.Digest(string(inputs))
	return d, err
}

// fit places the draft's ports and paths on this machine. The binary is installed, and no manager runs.
func (r *Runner) fit(ctx context.Context, d *draft) error {
	if err := errors.Join(state.MkdirAll(r.dir.home()), state.MkdirAll(r.dir.stage())); err != nil {
		return err
	}
	flags := askUsage(ctx, r.dir, d.Args)
	if err := r.fitPorts(d, flags); err != nil {
		return err
	}
	r.fitPaths(d)
	// A program built on client-go alone reads this flag and not the variable.
	if _, offered := flags["kubeconfig"]; offered && !hasFlag(d.Args, "kubeconfig") && d.env["KUBECONFIG"] == "" {
		d.Args = addFlag(d.Args, "kubeconfig", r.dir.kubeconfig())
	}

	env := map[string]string{
		"HOME": r.dir.home(), "HOSTNAME": hostnameOf(d.Pod), "PATH": containerPath, "KUBECONFIG": r.dir.kubeconfig(),
		// controller-runtime's default directory for certificates is below this one.
		"TMPDIR": filepath.Join(r.dir.tree(), "tmp"),
	}
	if maps.Copy(env, d.links); d.Cover != "" {
		env[build.CoverVariable] = d.Cover
	}
	socket, err := socketPath(r.dir, networkSocket)
	if err != nil {
		return err
	}
	if d.Diverted {
		env[divert.NetworkVariable] = socket
	}
	if err := r.fitFixedPaths(ctx, d, flags, env); err != nil {
		return err
	}
	maps.Copy(env, d.env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		d.Env = append(d.Env, name+"="+env[name])
	}
	return nil
}

// sparePorts leaves the usual ones to the main manager, since the others start at the same moment.
func (r *Runner) sparePorts() bool { return r.opts.SparePorts || r.opts.Name != "" }

// seed gives each manager of each project its own spare ports.
func (r *Runner) seed() string { return r.project.Dir + r.opts.Name }

func (r *Runner) fitPorts(d *draft, flags usage) (err error) {
	ports := portPlan{declared: d.servingPorts(), free: portFree, spare: r.sparePorts(), seed: r.seed()}
	for _, port := range d.container().Ports {
		ports.declared = append(ports.declared, int(port.ContainerPort))
	}
	if d.Args, err = ports.place(d.Args, d.env, flags); err != nil {
		return err
	}
	d.Ports, d.Names = ports.ports, ports.names
	for _, name := range slices.Sorted(maps.Keys(d.Names)) {
		if port := d.Names[name]; name != "webhook" && !r.sparePorts() && d.hostPort(port) != port {
			d.notes = append(d.notes, fmt.Sprintf("Port %d is taken, so the manager serves %s on port %d.", port, name, d.hostPort(port)))
		}
	}
	for _, port := range d.container().Ports {
		number := int(port.ContainerPort)
		if _, movable := d.Ports[number]; movable && port.Name != "" && !slices.Contains(slices.Collect(maps.Values(d.Names)), number) {
			d.Names[port.Name] = number
		}
	}
	if port := readinessOf(d.container()).port; port != 0 {
		d.serves("health", port)
	}
	if len(d.Routes) > 0 {
		d.serves("webhook", d.Routes[0].Target)
	}
	// Checked ahead, because the other program would answer the probes and the webhook calls.
	for _, port := range d.servingPorts() {
		if _, movable := d.Ports[port]; !movable && !portFree(port) {
			return fixedPortError(port)
		}
	}
	return nil
}

// serves names the port that the pod is called on. If the manager was told to serve that purpose
// elsewhere, as by `-- --webhook-port=9444`, the calls follow.
func (d *draft) serves(purpose string, port int) {
	_, placed := d.Ports[port]
	if told, ok := d.Names[purpose]; ok && !placed {
		d.Ports[port] = d.Ports[told]
	}
	d.Names[purpose] = port
}

func (r *Runner) fitPaths(d *draft) {
	container := d.container()
	fit := func(text string) string {
		return strings.ReplaceAll(repoint(text, container, r.dir.tree()), cluster.HostName, loopback)
	}
	for i, arg := range d.Args {
		d.Args[i] = fit(arg)
	}
	for name, value := range d.env {
		d.env[name] = fit(value)
	}
	if dir := repoint(container.WorkingDir, container, r.dir.tree()); dir != container.WorkingDir {
		d.Dir = dir
	}
}

// fitFixedPaths puts the mounts at their own paths: for real if the system allows, since then the manager's children see them too.
func (r *Runner) fitFixedPaths(ctx context.Context, d *draft, flags usage, env map[string]string) error {
	self, selfErr := os.Executable()
	sockets, socketsErr := r.project.SocketDir()
	if err := errors.Join(selfErr, socketsErr); err != nil {
		return err
	}
	needed := []string{r.project.Dir, r.opts.Root, self, sockets}
	paths := fixedPaths(mountPaths(d.container()), needed)
	var err error
	if d.View, err = r.view(ctx, paths); err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	r.ui.Debugf("The pod's fixed paths cannot be mounted: %v", err)
	if d.Diverted {
		paths = fixedPaths(withMissingParents(paths), needed)
		name, value := divert.Variable(r.dir.tree(), paths, resolvedNames(paths, needed))
		env[name] = value
		return nil
	}
	// Without the files, these would only lead a manager away from its kubeconfig.
	delete(env, "KUBERNETES_SERVICE_HOST")
	delete(env, "KUBERNETES_SERVICE_PORT")
	var added string
	if d.Args, added = avoidNamespaceFile(d.Args, flags, d.Pod.Namespace); added != "" {
		d.notes = append(d.notes, fmt.Sprintf("This system cannot supply the service account directory, so the manager gets %s.", added))
	}
	return nil
}

func (r *Runner) view(ctx context.Context, paths []string) (*fixedpath.View, error) {
	launcher, err := fixedpath.Launcher(ctx, r.project.Home)
	if err != nil {
		return nil, err
	}
	view := &fixedpath.View{Launcher: launcher, Stage: r.dir.stage(), Tree: r.dir.tree(), Paths: paths}
	if err := view.Check(ctx); err != nil {
		return nil, err
	}
	return view, nil
}
