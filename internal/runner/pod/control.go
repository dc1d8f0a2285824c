package pod

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ctrldev/ctrldev/internal/kube/forward"
)

// supervisorState mirrors the supervisor's state.
type supervisorState struct {
	Instance string `json:"instance"`
	Exit     string `json:"exit"`
}

// control talks to the supervisor of one pod, through the API server's port-forward.
type control struct{ client *http.Client }

func dialSupervisor(config *rest.Config, pod *corev1.Pod, place int) control {
	return control{&http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return forward.DialPod(ctx, config, pod.Namespace, pod.Name, supervisorPort(place))
		},
	}}}
}

func (c control) close() { c.client.CloseIdleConnections() }

func (c control) start(ctx context.Context) error { return c.do(ctx, http.MethodPost, "/start", nil) }

func (c control) stop(ctx context.Context) error { return c.do(ctx, http.MethodPost, "/stop", nil) }

func (c control) do(ctx context.Context, method, path string, body io.Reader) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	response, err := c.request(ctx, method, path, body)
	if err != nil {
		return fmt.Errorf("reaching the manager's pod: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	reason, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("in the manager's pod: %s", strings.TrimSpace(string(reason)))
	}
	return err
}

func (c control) request(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://supervisor"+path, body)
	if err != nil {
		return nil, err
	}
	return c.client.Do(request)
}

// states yields the supervisor's state now and after each change, until the connection is lost.
func (c control) states(ctx context.Context) iter.Seq[supervisorState] {
	return func(yield func(supervisorState) bool) {
		response, err := c.request(ctx, http.MethodGet, "/states", nil)
		if err != nil {
			return
		}
		defer func() { _ = response.Body.Close() }()
		for decoder := json.NewDecoder(response.Body); ; {
			var state supervisorState
			if decoder.Decode(&state) != nil || !yield(state) {
				return
			}
		}
	}
}
