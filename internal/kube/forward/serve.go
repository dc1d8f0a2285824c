package forward

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/relay"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	listeningLine = "all forwards are listening"
	// podWait is how long a connection is held while its target has no pod, as during a rollout.
	podWait       = 30 * time.Second
	retryInterval = 250 * time.Millisecond
)

// Serve is the daemon behind Ensure, for the project with that state directory.
// It runs until ctx ends or the directory is removed.
func Serve(ctx context.Context, projectDir string, output io.Writer) error {
	project := &state.Files{Dir: projectDir}
	entries, specs, err := load(project)
	if err != nil {
		return err
	}
	ctx, cancel := proc.WhileExists(ctx, service(project).SpecFile())
	defer cancel(nil)
	logger := log.New(output, "", log.LstdFlags)
	for i, spec := range specs {
		listener, err := net.Listen("tcp", address(entries[i].Port))
		if err != nil {
			return err
		}
		relay.Serve(ctx, listener, (&route{kubeconfig: project.Kubeconfig(), spec: spec, log: logger}).carry)
	}
	logger.Print(listeningLine)
	<-ctx.Done()
	return nil
}

// route serves one spec. It keeps nothing between connections, so it outlasts pods and restarts of the cluster.
type route struct {
	kubeconfig string
	spec       Spec
	log        *log.Logger

	mu          sync.Mutex
	lastProblem string
}

// report logs a problem once, however often it recurs in a row.
func (r *route) report(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && err.Error() != r.lastProblem {
		r.lastProblem = err.Error()
		r.log.Printf("%s: %v", r.spec.Target(), err)
	}
}

func (r *route) carry(ctx context.Context, local net.Conn) {
	remote, err := r.connect(ctx)
	if err == nil {
		err = relay.Join(ctx, local, local, remote)
	} else {
		explainToBrowser(local, err)
	}
	r.report(err)
}

// explainToBrowser answers an HTTP request, if that is what the client sent, with why it leads nowhere.
func explainToBrowser(local net.Conn, problem error) {
	_ = local.SetDeadline(time.Now().Add(time.Second))
	if _, err := http.ReadRequest(bufio.NewReader(local)); err != nil {
		return
	}
	text := "ctrldev cannot forward this request: " + problem.Error() + "\n"
	_ = (&http.Response{
		StatusCode: http.StatusBadGateway, ProtoMajor: 1, ProtoMinor: 1, Close: true,
		Header: http.Header{"Content-Type": {"text/plain; charset=utf-8"}}, Body: io.NopCloser(strings.NewReader(text)),
	}).Write(local)
}

func (r *route) connect(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, podWait)
	defer cancel()
	var problem error
	for {
		conn, err := r.dial(ctx)
		if err == nil || errors.As(err, &portError{}) {
			return conn, err
		}
		if problem == nil || ctx.Err() == nil {
			problem = err
		}
		if proc.Sleep(ctx, retryInterval) != nil {
			return nil, problem
		}
	}
}

func (r *route) dial(ctx context.Context) (net.Conn, error) {
	client, err := kube.Connect(r.kubeconfig)
	if err != nil {
		return nil, err
	}
	pod, port, err := resolve(ctx, client.Core, r.spec)
	if err != nil {
		return nil, err
	}
	return DialPod(ctx, client.Config, r.spec.Namespace, pod, port)
}
