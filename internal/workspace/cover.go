package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/ctrldev/ctrldev/internal/cover"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
	"github.com/ctrldev/ctrldev/internal/state"
)

// CoverCommand is the subcommand of `ctrldev internal` that must call KeepCover, for the state directory in its argument.
const CoverCommand = "cover"

const (
	coverInterval = time.Second
	// countersLag is how long a statement may take to show among the counters, from a pod too.
	countersLag = 400 * time.Millisecond
)

// coverSpec says what the process behind --cover keeps up to date.
type coverSpec struct {
	cover.Report
	// Pods are the names of the managers whose counters must be fetched.
	Pods []string `json:"pods,omitempty"`
}

func (w *Workspace) coverService() state.Service[coverSpec] {
	return state.Service[coverSpec]{Daemon: proc.Daemon(w.Files.Path("cover")), Args: []string{CoverCommand, w.Files.Dir}}
}

// coverReport has no Dir without --cover. All throwaways of one command share theirs.
func (w *Workspace) coverReport() cover.Report {
	if w.Config.Cover == "" {
		return cover.Report{}
	}
	return cover.Report{Dir: cmp.Or(w.coverDir, w.Files.Path("counters", state.Digest(w.Config.Cover))), File: w.Config.Cover, With: w.Config.CoverWith}
}

func (w *Workspace) checkCover() error {
	switch c := w.Config; {
	case c.Cover == "" && len(c.CoverWith) > 0:
		return failure.Usage("--cover-with needs --cover")
	case slices.Contains(c.CoverWith, c.Cover):
		return failure.Usage("--cover would replace the file of --cover-with; give it another")
	}
	return w.coverReport().Check()
}

// ensureCover has the profile kept up to date after this command too. Without --cover, it finishes that of an earlier one.
func (s *site) ensureCover(ctx context.Context) error {
	spec := coverSpec{Report: s.coverReport()}
	if had, _ := s.coverService().Spec(); had != nil && had.File != spec.File {
		s.finishCover(ctx)
	}
	if spec.File == "" {
		return nil
	}
	for _, seat := range s.seats {
		if seat.run == manager.Pod {
			spec.Pods = append(spec.Pods, seat.Name)
		}
	}
	return s.coverService().Ensure(ctx, spec)
}

// finishCover writes the profile for the last time, and forgets the counters.
func (w *Workspace) finishCover(ctx context.Context) {
	if err := errors.Join(w.FlushCover(ctx), w.coverService().Remove(ctx), os.RemoveAll(w.Files.Path("counters"))); err != nil {
		w.UI.Warnf("%v", err)
	}
}

// FlushCover writes the profile as it is now, if the managers run with --cover.
func (w *Workspace) FlushCover(ctx context.Context) error {
	spec, err := w.coverService().Spec()
	if spec == nil {
		return err
	}
	if err := proc.Sleep(ctx, countersLag); err != nil {
		return err
	}
	return w.writeCover(ctx, spec.Report)
}

func (w *Workspace) writeCover(ctx context.Context, report cover.Report) error {
	percent, err := report.Write(ctx)
	if err == nil {
		w.UI.Successf("Coverage: %.1f%% of statements, in %s", percent, report.File)
	}
	return err
}

// Covering calls work, and then writes the profile of the throwaway clusters that it has made from this workspace.
func (w *Workspace) Covering(ctx context.Context, work func() error) (err error) {
	if err := w.checkCover(); err != nil {
		return err
	} else if w.Config.Cover == "" {
		return work()
	}
	if w.coverDir, err = os.MkdirTemp("", "ctrldev-counters-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(w.coverDir) }()
	if err := work(); err != nil {
		return err
	}
	return w.writeCover(ctx, w.coverReport())
}

// KeepCover is the process that fetches the counters of pods, and writes the profile whenever there are new ones.
func (w *Workspace) KeepCover(ctx context.Context) error {
	spec, err := w.coverService().Spec()
	if spec == nil {
		return err
	}
	c, _, err := w.current()
	if err != nil {
		return err
	}
	ctx, cancel := proc.WhileExists(ctx, w.coverService().SpecFile())
	defer cancel(nil)
	for _, name := range spec.Pods {
		if runner, ok := w.resume(c, manager.Pod, name).Runner.(*pod.Runner); ok {
			go func() { cancel(runner.Counters(ctx, spec.Dir)) }()
		}
	}
	for written := ""; proc.Sleep(ctx, coverInterval) == nil; {
		if edition := spec.Edition(); edition != written {
			if _, err := spec.Write(ctx); err != nil {
				w.UI.Infof("%v", err)
			}
			written = edition
		}
	}
	return nil
}
