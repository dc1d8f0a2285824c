package workspace

import (
	"context"
	"errors"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Load puts images of the engine, or image archives, on the nodes.
func (w *Workspace) Load(ctx context.Context, images ...string) error {
	record, err := w.Files.Record()
	if err != nil {
		return err
	}
	nodes, ok := w.cluster(record.Cluster).(imageLoader)
	if !ok {
		return failure.Hint(errors.New("this project has the local cluster, whose simulated pods need no images"),
			"for real pods, run `ctrldev down`, which deletes this cluster's objects, and then `ctrldev up --cluster kind`")
	}
	return nodes.LoadImages(ctx, images...)
}
