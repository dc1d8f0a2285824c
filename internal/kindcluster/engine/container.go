package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Container describes a container, running or not.
type Container struct {
	Name   string
	Config struct{ Labels map[string]string }
	State  struct {
		// Status is "running", "paused", "exited" and so on.
		Status    string
		StartedAt string
	}
}

// Running reports whether the container's processes run.
func (c Container) Running() bool { return c.State.Status == "running" }

// Started is when the container last started, by the engine's clock, or the zero time.
func (c Container) Started() time.Time {
	started, _ := time.Parse(time.RFC3339Nano, c.State.StartedAt)
	return started
}

// Containers returns the containers that have a label, given as KEY or KEY=VALUE, sorted by name.
func (e *Engine) Containers(ctx context.Context, label string) ([]Container, error) {
	out, err := e.Output(ctx, "ps", "--all", "--quiet", "--filter", "label="+label)
	ids := strings.Fields(string(out))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	// A container that went in between fails the command, which still describes the others.
	out, err = e.Output(ctx, append([]string{"container", "inspect"}, ids...)...)
	var containers []Container
	if parseErr := json.Unmarshal(out, &containers); parseErr != nil || errors.Is(err, ErrDown) {
		if err == nil {
			err = fmt.Errorf("reading `%s container inspect`: %w", e.Name, parseErr)
		}
		return nil, err
	}
	for i := range containers {
		containers[i].Name = strings.TrimPrefix(containers[i].Name, "/")
	}
	slices.SortFunc(containers, func(a, b Container) int { return strings.Compare(a.Name, b.Name) })
	return containers, nil
}
