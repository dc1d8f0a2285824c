// Package testenv runs a package's tests against one real API server, with the operator's manager
// beside it. Tests stay apart by namespace, so they can run in parallel.
//
//	var env = &testenv.Environment{
//		APIs:  []func(*runtime.Scheme) error{apiv1.AddToScheme},
//		Setup: func(mgr ctrl.Manager) error { return (&Reconciler{Client: mgr.GetClient()}).SetupWithManager(mgr) },
//	}
//
//	func TestMain(m *testing.M) { os.Exit(env.Run(m)) }
//
// A test then creates its objects with env.Client in env.Namespace(t), and waits with Eventually.
//
// There is no kubelet and no built-in controller: a Deployment starts no pods, and nothing is
// garbage collected.
package testenv

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/yaml"
)

// Where the generated manifests are, from the top of the module.
const (
	crdPath     = "config/crd/bases"
	webhookPath = "config/webhook/manifests.yaml"
	// With "" for a role, the manager runs as an administrator.
	rolePath = "config/rbac/role.yaml"
)

// Environment is the control plane and the manager of one test package.
type Environment struct {
	// APIs add the project's kinds to the built-in ones: list the AddToScheme of each package.
	APIs []func(*runtime.Scheme) error
	// Setup adds what is under test to the manager.
	Setup func(ctrl.Manager) error
	// Cache configures the manager's cache.
	Cache cache.Options
	// Webhooks has the API server call the manager's webhooks, for admission and conversion.
	Webhooks bool

	// Run sets Config and Client. They are an administrator's, and the client has no cache.
	Config *rest.Config
	Client client.WithWatch

	added []func(ctrl.Manager) error
}

// Add gives the environment one more API and controller. Call it from a test file's init function.
func (e *Environment) Add(api func(*runtime.Scheme) error, setup func(ctrl.Manager) error) {
	e.APIs = append(e.APIs, api)
	e.added = append(e.added, setup)
}

// Run starts the environment, runs the tests and returns their exit status. Call it from TestMain.
func (e *Environment) Run(m *testing.M) int {
	ctrl.SetLogger(zap.New(zap.ConsoleEncoder()))
	status := 0
	if err := e.around(func() { status = m.Run() }); err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		return 1
	}
	return status
}

// Namespace creates a namespace for one test. It goes with the control plane.
func (e *Environment) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	Must(t, e.Client.Create(t.Context(), namespace))
	t.Cleanup(func() {
		if t.Failed() {
			// `ctrldev test` picks the test's lines from the manager's log by it.
			t.Log("the test's namespace is", namespace.Name)
		}
	})
	return namespace.Name
}

func (e *Environment) around(tests func()) (err error) {
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	apis := runtime.NewSchemeBuilder(e.APIs...)
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apis.AddToScheme(scheme)); err != nil {
		return err
	}
	plane := &envtest.Environment{
		// `ctrldev test` sets the variable to the CRDs of other projects that the manager uses.
		CRDDirectoryPaths: append(filepath.SplitList(os.Getenv("TESTENV_CRDS")), filepath.Join(root, crdPath)),
		// envtest's own interval would leave it idle for most of a tenth of a second.
		CRDInstallOptions: envtest.CRDInstallOptions{PollInterval: interval},
		// False, whatever USE_EXISTING_CLUSTER says: these tests do not clean up after themselves.
		UseExistingCluster: new(bool),
	}
	if e.Webhooks {
		plane.WebhookInstallOptions.Paths = []string{filepath.Join(root, webhookPath)}
		// envtest sends conversions to the manager for the kinds that this scheme can convert.
		plane.Scheme = scheme
	}
	e.Config, err = plane.Start()
	if e.Config != nil {
		defer func() { err = errors.Join(err, plane.Stop()) }()
	}
	if err != nil {
		return fmt.Errorf("%w\n`make test` and `ctrldev test` supply etcd and kube-apiserver", err)
	}

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	mgr, err := e.newManager(ctx, root, scheme, plane.WebhookInstallOptions)
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()
	if e.Webhooks {
		err = poll(func() error { return mgr.GetWebhookServer().StartedChecker()(nil) })
	}
	if err == nil {
		tests()
	}
	// The manager stops first: the API server waits for open watches.
	stop()
	return errors.Join(err, <-stopped)
}

func (e *Environment) newManager(
	ctx context.Context, root string, scheme *runtime.Scheme, hooks envtest.WebhookInstallOptions,
) (_ ctrl.Manager, err error) {
	if e.Client, err = client.NewWithWatch(e.Config, client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	config, err := e.asOperator(ctx, root)
	if err != nil {
		return nil, err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:  scheme,
		Cache:   e.Cache,
		Metrics: metricsserver.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{
			Host:    hooks.LocalServingHost,
			Port:    hooks.LocalServingPort,
			CertDir: hooks.LocalServingCertDir,
			// An HTTP/2 server takes a second to shut down.
			TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }},
		}),
	})
	if err != nil {
		return nil, err
	}
	if e.Setup != nil {
		err = e.Setup(mgr)
	}
	for _, setup := range e.added {
		err = errors.Join(err, setup(mgr))
	}
	return mgr, err
}

// asOperator returns a user with the generated role and no more, so a missing RBAC marker fails the tests.
func (e *Environment) asOperator(ctx context.Context, root string) (*rest.Config, error) {
	if rolePath == "" {
		return e.Config, nil
	}
	text, err := os.ReadFile(filepath.Join(root, rolePath))
	if err != nil {
		return nil, err
	}
	role := &rbacv1.ClusterRole{}
	if err := yaml.Unmarshal(text, role); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(e.Config)
	config.Impersonate.UserName = "operator"
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: config.Impersonate.UserName}},
	}
	return config, errors.Join(e.Client.Create(ctx, role), e.Client.Create(ctx, binding))
}

func moduleRoot() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("no go.mod in or above the working directory")
		}
	}
	return "", err
}
