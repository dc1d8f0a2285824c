package pod

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
)

// supervisorState mirrors the supervisor's state.
type supervisorState struct {
	Instance string `json:"instance"`
	Exit     string `json:"exit"`
}

// control talks to the supervisor of one pod, through the API server's port-forward.
type control struct{ *agent.Client }

func dialAgent(config *rest.Config, key agent.Key, pod *corev1.Pod, port int) control {
	return control{agent.NewClient(key, func(ctx context.Context) (net.Conn, error) {
		return forward.DialPod(ctx, config, pod.Namespace, pod.Name, port)
	})}
}

func (c control) start(ctx context.Context) error { return c.do(ctx, http.MethodPost, "/start", nil) }

func (c control) stop(ctx context.Context) error { return c.do(ctx, http.MethodPost, "/stop", nil) }

func (c control) do(ctx context.Context, method, path string, body io.Reader) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	answer, err := c.Do(ctx, method, path, body)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, answer)
	return errors.Join(err, answer.Close())
}

// states yields the supervisor's state now and after each change, until the connection is lost.
func (c control) states(ctx context.Context) iter.Seq[supervisorState] {
	return func(yield func(supervisorState) bool) {
		answer, err := c.Do(ctx, http.MethodGet, "/states", nil)
		if err != nil {
			return
		}
		defer func() { _ = answer.Close() }()
		for decoder := json.NewDecoder(answer); ; {
			var state supervisorState
			if decoder.Decode(&state) != nil || !yield(state) {
				return
			}
		}
	}
}
