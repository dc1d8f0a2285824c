package forward

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// Command is the subcommand of `ctrldev internal` that must call Serve.
	Command       = "forward"
	startAttempts = 3
	// Ports that ctrldev chooses lie below those that systems hand to outgoing connections.
	firstFreePort, freePorts = 20000, 10000
)

// Forward is a local port that leads to a pod.
type Forward struct {
	// Target is NAMESPACE/TYPE/NAME:REMOTE.
	Target string `json:"target"`
	Port   int    `json:"port"`
	URL    string `json:"url"`
}

// entry is a spec with the local port that it was given.
type entry struct {
	Spec string `json:"spec"`
	Port int    `json:"port"`
}

func service(project *state.Files) state.Service[[]entry] {
	return state.Service[[]entry]{Daemon: proc.Daemon(project.Path("forward")), Args: []string{Command, project.Dir}}
}

func load(project *state.Files) (entries []entry, specs []Spec, err error) {
	stored, err := service(project).Spec()
	if err != nil || stored == nil {
		return nil, nil, err
	}
	for _, entry := range *stored {
		spec, err := parse(entry.Spec)
		if err != nil {
			return nil, nil, nil //nolint:nilerr // A damaged record counts as missing.
		}
		specs = append(specs, spec)
	}
	return *stored, specs, nil
}

// Ensure makes exactly these forwards listen, in the background. Their targets need not exist yet.
// The caller holds the project's lock.
func Ensure(ctx context.Context, project *state.Files, texts []string) ([]Forward, error) {
	specs, err := Parse(texts)
	if err != nil {
		return nil, err
	}
	if len(specs) == 0 {
		return nil, Stop(ctx, project)
	}
	previous, previousSpecs, err := load(project)
	if err != nil {
		return nil, err
	}
	if service(project).Alive() && slices.Equal(specs, previousSpecs) {
		return List(project)
	}
	listening := func() bool { return strings.Contains(proc.TailFile(service(project).Log(), 10), listeningLine) }
	for attempt := 1; ; attempt++ {
		// The spec stays, with the ports that it remembers.
		if err := service(project).Stop(ctx, 0); err != nil {
			return nil, err
		}
		entries, err := assignPorts(project.Name, specs, previous)
		if err != nil {
			return nil, err
		}
		if err := service(project).Ensure(ctx, entries); err != nil {
			return nil, err
		}
		// Someone may take a port before the daemon does.
		if err = service(project).Await(ctx, "the port forwarder", listening); err == nil {
			return List(project)
		} else if attempt == startAttempts || ctx.Err() != nil {
			return nil, errors.Join(err, Stop(ctx, project))
		}
	}
}

// assignPorts gives a spec without a local port the one it had, or one that follows from its name,
// so that a bookmark still works after `down` and `up`.
func assignPorts(projectName string, specs []Spec, previous []entry) ([]entry, error) {
	used := map[int]bool{}
	for _, spec := range specs {
		if spec.Local != 0 {
			if err := checkPort(spec); err != nil {
				return nil, err
			}
			used[spec.Local] = true
		}
	}
	var entries []entry
	for _, spec := range specs {
		port := spec.Local
		if port == 0 {
			var candidates []int
			if i := slices.IndexFunc(previous, func(old entry) bool { return old.Spec == spec.String() }); i >= 0 {
				candidates = append(candidates, previous[i].Port)
			}
			start := int(crc32.ChecksumIEEE([]byte(projectName+spec.String())) % freePorts)
			for offset := range freePorts {
				candidates = append(candidates, firstFreePort+(start+offset)%freePorts)
			}
			i := slices.IndexFunc(candidates, func(port int) bool { return !used[port] && tryPort(port) == nil })
			if i < 0 {
				return nil, failure.Hint(fmt.Errorf("no local port is free for %s", spec), "name one: TYPE/NAME:LOCAL:REMOTE")
			}
			port = candidates[i]
		}
		used[port] = true
		entries = append(entries, entry{spec.String(), port})
	}
	return entries, nil
}

// Check reports a spec that is wrong, or whose local port someone else has. It changes nothing.
func Check(project *state.Files, texts []string) error {
	specs, err := Parse(texts)
	if err != nil {
		return err
	}
	running, err := List(project)
	if err != nil {
		return err
	}
	for _, spec := range specs {
		if spec.Local != 0 && !slices.ContainsFunc(running, func(f Forward) bool { return f.Port == spec.Local }) {
			if err := checkPort(spec); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkPort(spec Spec) error {
	err := tryPort(spec.Local)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("port %d, for the forward to %s, is taken", spec.Local, spec.Target())
	}
	return failure.Hint(err, "free that port, choose another, or leave it out to get a free one: --forward %s", spec.Target())
}

func tryPort(port int) error {
	listener, err := net.Listen("tcp", address(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

func address(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// List returns the forwards that listen now.
func List(project *state.Files) ([]Forward, error) {
	if !service(project).Alive() {
		return nil, nil
	}
	entries, specs, err := load(project)
	var forwards []Forward
	for i, spec := range specs {
		port := entries[i].Port
		forwards = append(forwards, Forward{Target: spec.Target(), Port: port, URL: spec.scheme() + "://" + address(port)})
	}
	return forwards, err
}

// Stop ends the project's forwards.
func Stop(ctx context.Context, project *state.Files) error { return service(project).Remove(ctx) }
