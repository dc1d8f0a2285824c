package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/cluster/existing"
	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Reset deletes the project's custom resources and applies its samples again.
// It does without the project's lock, so that it works beside `dev`: deployers take turns by themselves.
func (w *Workspace) Reset(ctx context.Context, p *project.Project) error {
	client, err := w.connect()
	if err != nil {
		return err
	}
	record, err := w.Files.Record()
	if err != nil {
		return err
	}
	if visited, ok := w.cluster(record.Cluster).(*existing.Cluster); ok {
		if err := visited.Verify(ctx); err != nil {
			return err
		}
	}
	if record.Run != manager.None && !w.Config.NoSamples {
		if err := w.checkSamples(p); err != nil {
			return failure.Hint(fmt.Errorf("nothing was deleted, because a sample could not be applied again: %w", err),
				"correct or remove it, or pass --no-samples")
		}
	}

	step := w.UI.Step("Deleting the custom resources")
	defer step.Close()
	deleted, err := deploy.New(client, w.Files, w.UI).Reset(ctx)
	if err != nil {
		return err
	}
	step.Done("Custom resources: deleted %d", deleted)

	if record.Run == manager.None {
		return nil
	}
	installer := install.New(ctx, install.Options{UI: w.UI, Files: w.Files, Project: p})
	if err := installer.Connect(); err != nil {
		return err
	}
	return installer.FirstSamples(ctx, nil)
}

// checkSamples reads every sample.
func (w *Workspace) checkSamples(p *project.Project) error {
	for _, path := range p.CurrentSamples() {
		objects, err := render.Read(path)
		if err == nil {
			_, _, err = manifest.Normalize(objects, metav1.NamespaceDefault)
		}
		hookMayWrite := errors.Is(err, fs.ErrNotExist) && len(w.Config.Hooks.BeforeSamples) > 0
		if err != nil && !hookMayWrite {
			return err
		}
	}
	return nil
}
