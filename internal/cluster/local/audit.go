package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc/logfile"
)

// FollowAudit copies the audit log, from its oldest line, until ctx ends or the cluster stops.
func (c *Cluster) FollowAudit(ctx context.Context, open func() io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ctx.Err() == nil {
			time.Sleep(time.Second)
			if _, running := c.dir.server(supervisor).Running(); !running {
				cancel(errors.New("the cluster has stopped"))
			}
		}
	}()
	// The API server puts the time in the name of a log that is full, so they sort by age.
	earlier, err := fs.Glob(os.DirFS(string(c.dir)), strings.Replace(auditLog, ".", "-*.", 1))
	if err != nil {
		return err
	}
	for i, name := range earlier {
		earlier[i] = c.dir.path(name)
	}
	if err := logfile.CopyRotated(ctx, open(), earlier, c.dir.path(auditLog), true); err != nil {
		return err
	}
	return context.Cause(ctx)
}
