package pool

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ctrldev/ctrldev/internal/cluster/local"
	"github.com/ctrldev/ctrldev/internal/cluster/standin"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/pki"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// AllControllers stands for the controller manager's usual controllers, the scheduler, and simulated pods and storage.
const AllControllers = "all"

const kindsInterval = 200 * time.Millisecond

// controllerNames maps the names that --controllers takes to the controller manager's.
func controllerNames() map[string]string {
	names := map[string]string{"gc": "garbagecollector", "token": "serviceaccount-token"}
	for _, name := range []string{
		"clusterrole-aggregation", "cronjob", "daemonset", "deployment", "disruption", "endpoint", "endpointslice", "job",
		"namespace", "pvc-protection", "replicaset", "resourcequota", "serviceaccount", "statefulset", "ttl-after-finished",
	} {
		names[name] = name
	}
	return names
}

// Controllers returns the names that --controllers takes.
func Controllers() []string {
	return append(slices.Sorted(maps.Keys(controllerNames())), AllControllers)
}

// CheckControllers refuses a name that is not a controller's.
func CheckControllers(controllers []string) error {
	known := Controllers()
	for _, name := range controllers {
		if !slices.Contains(known, name) {
			return failure.Hint(failure.Usage("there is no controller %q", name), "choose from %s", strings.Join(known, ", "))
		}
	}
	return nil
}

// startControllers runs the lease's controllers, if it has any, against the API server at address, which need not be up yet.
func (s *server) startControllers(ctx context.Context, l *lease, address string, start *Start) (stop func()) {
	if len(l.setup.Controllers) == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	c := &controllers{
		names: l.setup.Controllers, logs: start.Logs,
		plane: local.Plane{
			Assets:   envtest.Assets{Version: l.setup.Version, Elsewhere: l.setup.Programs},
			Dir:      filepath.Join(s.instance.scratch(), s.name("controllers")),
			TokenKey: flagValue(l.Args, "--service-account-signing-key-file"),
		},
	}
	serving := cmp.Or(flagValue(l.Args, "--tls-cert-file"), filepath.Join(flagValue(l.Args, "--cert-dir"), servingCertFile))
	s.work.Go(func() {
		err := s.writeKubeconfig(&c.plane, address, serving)
		if err == nil {
			err = c.run(ctx)
		}
		if ctx.Err() == nil {
			s.reportProblem(start, err)
		}
		cancel()
		for _, p := range c.processes {
			<-p.exited
		}
		if err := c.storage.Wait(); err != nil && !errors.Is(err, context.Canceled) {
			s.reportProblem(start, err)
		}
		_ = os.RemoveAll(c.plane.Dir)
	})
	return cancel
}

// writeKubeconfig trusts the server's own certificate, since envtest keeps its authority in memory.
func (s *server) writeKubeconfig(plane *local.Plane, address, servingCert string) error {
	serving, err := os.ReadFile(servingCert)
	if err != nil {
		return err
	}
	client, err := s.ca.Issue(pki.Request{Name: poolUser, Groups: []string{"system:masters"}, Client: true})
	if err != nil {
		return err
	}
	plane.Kubeconfig = filepath.Join(plane.Dir, "kubeconfig")
	return local.WriteKubeconfig(plane.Kubeconfig, "envtest", "https://"+address, serving, client)
}

// controllers are the processes that --controllers adds to one plane.
type controllers struct {
	names     []string
	plane     local.Plane
	logs      string
	processes []*process
	// storage is the stand-in, which is no process.
	storage errgroup.Group
}

// run keeps the controllers going until ctx ends or one of them does. The garbage collector looks for new kinds
// only every 30 seconds, so the controller manager starts once the CRDs have settled, and again when they change.
func (c *controllers) run(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", c.plane.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	all := slices.Contains(c.names, AllControllers)
	collects := all || slices.Contains(c.names, "gc")

	var manager *process
	var seen, known string
	stopManager := func() {}
	defer func() { stopManager() }()
	for proc.Sleep(ctx, kindsInterval) == nil {
		for _, p := range c.processes {
			if !p.alive() {
				return p.err
			}
		}
		kinds, err := customKinds(ctx, client)
		settled := err == nil && kinds == seen
		if seen = kinds; !settled || manager != nil && (kinds == known || !collects) {
			continue
		}
		if manager == nil && all {
			if err := c.simulatePods(ctx); err != nil {
				return err
			}
		}
		stopManager()
		if manager, stopManager, err = c.startManager(ctx, all); err != nil {
			return err
		}
		known = kinds
	}
	return ctx.Err()
}

func (c *controllers) startManager(ctx context.Context, all bool) (manager *process, stop func(), err error) {
	var names []string
	if !all {
		for _, name := range c.names {
			names = append(names, controllerNames()[name])
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	if manager, err = c.start(c.plane.ControllerManager(ctx, names...), string(envtest.ControllerManager)); err != nil {
		return nil, cancel, err
	}
	return manager, func() {
		cancel()
		<-manager.exited
		c.processes = slices.DeleteFunc(c.processes, func(p *process) bool { return p == manager })
	}, nil
}

func (c *controllers) simulatePods(ctx context.Context) error {
	kwok, err := c.plane.Node(ctx)
	if err != nil {
		return err
	}
	c.storage.Go(func() error { return standin.Storage(ctx, c.plane.Kubeconfig, nil) })
	_, kwokErr := c.start(kwok, "kwok")
	_, schedulerErr := c.start(c.plane.Scheduler(ctx), string(envtest.Scheduler))
	return errors.Join(kwokErr, schedulerErr)
}

func (c *controllers) start(cmd *exec.Cmd, name string) (*process, error) {
	p, err := startProcess(cmd, name, c.plane.Dir, c.logs)
	if err == nil {
		c.processes = append(c.processes, p)
	}
	return p, err
}

// customKinds returns a text that is never empty, and changes whenever a CRD does.
func customKinds(ctx context.Context, client metadata.Interface) (string, error) {
	crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	list, err := client.Resource(crds).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	var versions []string
	for _, crd := range list.Items {
		versions = append(versions, crd.ResourceVersion)
	}
	return state.Digest(versions...), nil
}
