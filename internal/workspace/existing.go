package workspace

import (
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/cluster/existing"
	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
)

// checkExisting refuses the settings that do not go with the choice of cluster.
func (w *Workspace) checkExisting(choice state.Record) error {
	c := w.Config
	switch onExisting := choice.Cluster == cluster.Existing; {
	case !onExisting && (w.ContextTyped || c.DryRun):
		return failure.Hint(failure.Usage("--context and --dry-run are for a cluster that you already have"), "add --cluster existing")
	case onExisting && c.AsAdmin:
		return failure.Usage("--as-admin would bind cluster-admin, which ctrldev does only on a cluster of its own")
	case onExisting && choice.Run == manager.None:
		return failure.Usage("--run none would leave the CRDs without their webhooks, which ctrldev does only on a cluster of its own")
	}
	return nil
}

// join has the project enter an existing cluster. A first attempt that fails, or is a dry run, leaves no files, and so no consent.
func (s *site) join(ctx context.Context) (undo func(), err error) {
	visited, ok := s.cluster.(*existing.Cluster)
	if undo = func() {}; !ok {
		return undo, nil
	}
	if err = visited.Join(ctx); s.had.Cluster == cluster.Existing {
		return undo, err
	} else if err != nil || s.Config.DryRun {
		return func() { _ = s.Files.Remove() }, err
	}
	return undo, s.Files.SaveRecord(s.choice)
}

// onHost names the managers that run there.
func (s *site) onHost() (names []string) {
	for _, seat := range s.seats {
		if seat.run == manager.Host {
			names = append(names, seat.Name)
		}
	}
	return names
}

// surveyExisting fits the intent's plan to the cluster.
func (s *site) surveyExisting(ctx context.Context, visited *existing.Cluster, intent install.Intent) (*existing.Findings, error) {
	step := s.UI.Step("Looking at what the cluster has")
	defer step.Close()
	onHost := s.onHost()
	findings, err := visited.Survey(ctx, existing.Intent{Intent: intent, OnHost: onHost, Webhooks: s.Config.Webhooks})
	if err != nil {
		return nil, err
	}
	if len(onHost) < len(intent.Plan.Workloads) {
		err = failure.Hint(visited.TakesImages(), "a manager without webhooks needs no image with `--run host`")
	} else if slices.ContainsFunc(intent.Plan.Objects, func(object *unstructured.Unstructured) bool { return len(manifest.ServiceHosts(object)) > 0 }) {
		err = failure.Hint(visited.TakesImages(), "the tunnel for the webhooks is an image too; `--webhooks off` does without")
	} else if intent.Scraped {
		err = failure.Hint(visited.TakesImages(), "Prometheus reaches a manager on the host through a tunnel, which is an image; `ctrldev metrics` does without")
	}
	return findings, err
}

func (s *site) vet(visited *existing.Cluster) func(context.Context, install.Intent) error {
	images := s.Config.Images
	return func(ctx context.Context, intent install.Intent) error {
		findings, err := s.surveyExisting(ctx, visited, intent)
		if err != nil {
			return err
		}
		if err := visited.Admit(ctx, findings, images); err != nil {
			return err
		}
		s.note(findings.Notes...)
		images = nil
		return nil
	}
}

// DryRun says what a command in that mode would do to an existing cluster, by the project's files as they are.
func (w *Workspace) DryRun(ctx context.Context, p *project.Project, mode manager.Mode) (*existing.Findings, error) {
	s, _, release, err := w.open(ctx, "up --dry-run", p)
	if err != nil {
		return nil, err
	}
	defer release()
	sources, err := s.installer.Render(ctx)
	if err != nil {
		return nil, err
	}
	intent, err := s.installer.Intent(sources, mode)
	if err != nil {
		return nil, err
	}
	return s.surveyExisting(ctx, s.cluster.(*existing.Cluster), intent)
}

// leave undoes what the project has done to an existing cluster.
func (w *Workspace) leave(ctx context.Context, visited *existing.Cluster) error {
	if w.Config.Forget {
		w.UI.Warnf("Whatever ctrldev has made or changed on that cluster stays so.")
		return nil
	}
	return visited.Leave(ctx, func() error {
		_, managers, err := w.current()
		for _, m := range managers {
			err = errors.Join(err, m.Stop(ctx))
		}
		return err
	})
}

// proxiedRequests is the audit log of a cluster that gives none.
func (w *Workspace) proxiedRequests(c Cluster) func(context.Context, func() io.Writer) error {
	return func(ctx context.Context, open func() io.Writer) error {
		spec, err := recorder.LoadSpec(w.Files)
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		for _, subject := range spec.Subjects() {
			if runner, ok := w.resume(c, subject.Run, subject.Name).Runner.(proxied); ok {
				group.Go(func() error { return runner.Requests(ctx, open()) })
			}
		}
		return group.Wait()
	}
}

// tellOfUnseen says what the recording lacks, if anything.
func (w *Workspace) tellOfUnseen() {
	if guest.Of(w.Files.Dir) != nil {
		w.UI.Notef("%s", existing.Unseen)
	}
}
