package workspace

import (
	"cmp"
	"context"
	"errors"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// running is a manager that an earlier command has started, with a runner that starts nothing.
type running struct {
	loop.Runner
	name, run string
}

// current returns the cluster and the managers that the project has now, the main one first.
func (w *Workspace) current() (Cluster, []running, error) {
	record, err := w.Files.Record()
	if err != nil || record.Cluster == "" {
		return nil, nil, err
	}
	c := w.cluster(record.Cluster)
	if main := w.resume(c, record.Run, ""); main.Runner != nil {
		return c, append([]running{main}, w.others(c)...), nil
	}
	return c, nil, nil
}

// others returns all but the main manager.
func (w *Workspace) others(c Cluster) (others []running) {
	for _, run := range []string{manager.Host, manager.Pod} {
		for _, name := range manager.Kept(w.Files, run) {
			if other := w.resume(c, run, name); other.Runner != nil {
				others = append(others, other)
			}
		}
	}
	return others
}

func (w *Workspace) resume(c Cluster, run, name string) running {
	return running{w.runner(c, seat{run: run}, nil, manager.Options{Name: name}), name, run}
}

// chosen returns the managers that a command is about: the one that --manager names, or else all. labels are what the user calls them.
func (w *Workspace) chosen(ctx context.Context) (managers []running, labels []string, err error) {
	c, managers, err := w.current()
	switch {
	case err != nil:
		return nil, nil, err
	case c == nil:
		return nil, nil, errNoCluster()
	case len(managers) == 0:
		return nil, nil, failure.Hint(errors.New("no manager runs, because of --run none"), "run `ctrldev up`")
	}
	for _, m := range managers {
		labels = append(labels, m.name)
	}
	if len(managers) > 1 || w.Config.Manager != "" {
		// Its name is known even if its state is not.
		main, _ := managers[0].Status(ctx)
		labels[0] = cmp.Or(main.Name, manager.Program(""))
	}
	if w.Config.Manager == "" {
		return managers, labels, nil
	}
	i, err := pick(w.Config.Manager, labels)
	return managers[i : i+1], labels[i : i+1], err
}
