package local

import (
	"context"
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/cluster/standin"
)

// standIns is the name under which a supervisor records itself a second time, to say that it runs them.
const standIns = "stand-ins"

// runStandIns spares a new cluster the start of one more process.
func (d directory) runStandIns(ctx context.Context, r record) error {
	if _, err := d.server(standIns).Record(os.Getpid()); err != nil {
		return err
	}
	if err := d.awaitAPIServer(ctx, r); err != nil {
		return err
	}
	return standin.Run(ctx, d.kubeconfig(kwok), filepath.Dir(string(d)), nil)
}

// RunsStandIns reports whether the supervisor runs the stand-ins. One that an older ctrldev has started does not.
func (c *Cluster) RunsStandIns() bool {
	_, running := c.dir.server(standIns).Running()
	return running
}
