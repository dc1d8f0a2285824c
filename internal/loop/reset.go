package loop

import (
	"context"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/manager"
	"github.com/ctrldev/ctrldev/internal/project"
)

// Reset deletes the project's custom resources and applies its samples again.
// It does without the project's lock, so that it works beside `dev`: deployers take turns by themselves.
func (w *Workspace) Reset(ctx context.Context, p *project.Project) error {
	client, err := w.connect()
	if err != nil {
		return err
	}
	s := &stack{Workspace: w, project: p, deployer: deploy.New(client, w.Files, w.UI)}

	step := w.UI.Step("Deleting the custom resources")
	defer step.Close()
	deleted, err := s.deployer.Reset(ctx)
	if err != nil {
		return err
	}
	step.Done("Custom resources: deleted %d", deleted)

	record, err := w.Files.Record()
	if err != nil || record.Run == manager.None {
		return err
	}
	return s.serveSamples(ctx)
}
