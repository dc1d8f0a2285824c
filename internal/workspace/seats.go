package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/generate"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/term"
)

// seat is a manager, and where it runs: in a pod, on the host, or under none of ctrldev's runners.
type seat struct {
	project.Manager
	run string
}

// asItsImage is true of a manager that ctrldev starts only as its image says.
func (s seat) asItsImage() bool {
	return s.Foreign != nil && s.Foreign.Runtime == "" && s.run == manager.Pod
}

// interpreter is the command that reads the files of a Helm or an Ansible operator.
func (s seat) interpreter() []string {
	if s.Foreign == nil || s.Foreign.Runtime == "" {
		return nil
	}
	return s.Foreign.Runtime.CommandLine()
}

// survey reads the manifests ahead of the loop, which must know its managers. What is wrong with them is for the loop to report.
func (s *site) survey(ctx context.Context) *project.Rendered {
	rendered, err := s.project.Render(ctx)
	// They may name files that a hook or a generator is yet to write.
	if err != nil && s.beforeUp(ctx) == nil {
		if _, err = generate.New(s.project, s.Files.Home, term.Discard()).Manifests(ctx); err == nil {
			rendered, err = s.project.Render(ctx)
		}
	}
	if err != nil {
		return s.project.Alone()
	}
	return rendered
}

// seatManagers settles where each manager runs, given where they do by default.
func seatManagers(managers []project.Manager, onCluster, byDefault string) (seats []seat, notes []string, err error) {
	for _, m := range managers {
		asked := strings.TrimPrefix(m.Run, manager.Auto)
		run := cmp.Or(asked, byDefault)
		if m.NeedsNode && asked == "" {
			run = manager.Pod
		}
		if m.Foreign != nil && m.Foreign.Dockerfile == "" && asked == "" {
			run = manager.Host
		}
		first := slices.IndexFunc(seats, func(other seat) bool {
			return other.Kind == m.Kind && other.Namespace == m.Namespace && other.Workload == m.Workload
		})
		switch {
		case byDefault == manager.None:
			run = manager.None
		case first >= 0 && asked != "" && asked != seats[first].run:
			return nil, nil, failure.Hint(failure.Usage("%s and %s share a pod, so one cannot run apart from the other", seats[first].Label(), m.Label()),
				"give them the same run under `managers`")
		case first >= 0:
			run = seats[first].run
		case run == manager.Pod && onCluster == cluster.Local && m.Name == "":
			return nil, nil, errPodOnLocal()
		case run == manager.Pod && onCluster == cluster.Local:
			run = manager.None
			notes = append(notes, m.Name+" needs a real pod, and the local cluster only simulates one. Use `--cluster kind`, or give it `run: host` under `managers`.")
		}
		if err := checkForeignSeat(m, run); err != nil {
			return nil, nil, err
		}
		seats = append(seats, seat{m, run})
	}
	return seats, notes, nil
}

// checkForeignSeat refuses a place for which a manager that is not in Go has nothing to run.
func checkForeignSeat(m project.Manager, run string) error {
	switch {
	case m.Foreign == nil:
	case run == manager.Host && !m.Foreign.RunsOnHost():
		return failure.Hint(failure.Usage("%s has only an image, and here it would run on the host", manager.Title(m.Name)),
			"use a pod on `--cluster kind`; for the host, the local cluster and `check`, give it a command under `managers` in ctrldev.yaml, such as `command: python3 main.py`")
	case run == manager.Pod && m.Foreign.Dockerfile == "":
		return failure.Hint(failure.Usage("%s has no Dockerfile, and so no image for a pod", manager.Title(m.Name)), "give it the key dockerfile under `managers`, or `run: host`")
	}
	return nil
}

func errPodOnLocal() error {
	return failure.Hint(failure.Usage("--run pod needs a kind cluster: the pods of a local one are simulated"), "use --run host, or --cluster kind")
}

// pick returns the place among labels of the manager that --manager names, or 0, the main one's, if it names none.
func pick(name string, labels []string) (int, error) {
	if i := slices.Index(labels, name); i >= 0 || name == "" || name == manager.Program("") {
		return max(i, 0), nil
	}
	return 0, failure.Hint(failure.Usage("no manager is called %s", name), "choose from %s", strings.Join(labels, ", "))
}
