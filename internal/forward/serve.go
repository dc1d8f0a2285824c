package forward

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"net"
	"os"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	listeningLine = "all forwards are listening"
	// podWait is how long a connection is held while its target has no pod, as during a rollout.
	podWait       = 30 * time.Second
	retryInterval = 250 * time.Millisecond
	orphanCheck   = 5 * time.Second
)

// Serve is the daemon behind Ensure, for the project with that state directory.
// It runs until ctx ends or the directory is removed.
func Serve(ctx context.Context, projectDir string, output io.Writer) error {
	project := &state.Project{Dir: projectDir}
	entries, specs, err := load(project)
	if err != nil {
		return err
	}
	logger := log.New(output, "", log.LstdFlags)
	for i, spec := range specs {
		listener, err := net.Listen("tcp", address(entries[i].Port))
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
		go (&relay{kubeconfig: project.Kubeconfig(), spec: spec, log: logger}).serve(ctx, listener)
	}
	logger.Print(listeningLine)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(orphanCheck):
			if _, err := os.Stat(recordFile(project)); errors.Is(err, fs.ErrNotExist) {
				return nil
			}
		}
	}
}

// relay serves one spec. It keeps nothing between connections, so it outlasts pods and restarts of the cluster.
type relay struct {
	kubeconfig string
	spec       Spec
	log        *log.Logger

	mu          sync.Mutex
	lastProblem string
}

func (r *relay) serve(ctx context.Context, listener net.Listener) {
	for {
		local, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			r.report(err)
			time.Sleep(retryInterval)
			continue
		}
		go func() { r.report(r.carry(ctx, local)) }()
	}
}

// report logs a problem once, however often it recurs in a row.
func (r *relay) report(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && err.Error() != r.lastProblem {
		r.lastProblem = err.Error()
		r.log.Printf("%s: %v", r.spec.Target(), err)
	}
}

func (r *relay) carry(ctx context.Context, local net.Conn) error {
	defer func() { _ = local.Close() }()
	remote, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = remote.Close() }()
	go func() {
		if _, err := io.Copy(remote, local); err != nil {
			_ = remote.Close()
		} else if half, ok := remote.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	// Once data has flowed, an error is only a client that left.
	if received, err := io.Copy(local, remote); received == 0 && !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (r *relay) connect(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, podWait)
	defer cancel()
	for {
		conn, err := r.dial(ctx)
		if err == nil || errors.As(err, &portError{}) {
			return conn, err
		}
		if ctx.Err() == nil {
			r.report(err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryInterval):
		}
	}
}

func (r *relay) dial(ctx context.Context) (net.Conn, error) {
	config, client, err := connect(r.kubeconfig)
	if err != nil {
		return nil, err
	}
	pod, port, err := resolve(ctx, client, r.spec)
	if err != nil {
		return nil, err
	}
	return DialPod(ctx, config, r.spec.Namespace, pod, port)
}

func connect(kubeconfig string) (*rest.Config, kubernetes.Interface, error) {
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, nil, err
	}
	client, err := kubernetes.NewForConfig(config)
	return config, client, err
}
