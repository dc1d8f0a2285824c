package kindcluster

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// followScript prints the log in $1 after those that were rotated. An engine leaves a command running when its
// client dies, so the script ends with its input.
const followScript = `{ cat "${1%.log}"-*.log; exec tail -n +1 -s 0.1 -F "$1"; } 2>/dev/null &
cat >/dev/null; kill $!`

// FollowAudit copies the audit log of each control-plane node, from its oldest line, until ctx ends or a node stops.
// The log belongs to root, so it is read through the node.
func (c *Cluster) FollowAudit(ctx context.Context, open func() io.Writer) error {
	eng, err := c.Engine(ctx)
	if err != nil {
		return err
	}
	containers, err := c.containers(ctx)
	if err != nil {
		return err
	}
	nodes := namesWithRole(containers, controlPlaneRole)
	if len(nodes) == 0 {
		return errors.New("the cluster has no nodes")
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error {
			cmd := eng.Command(ctx, "exec", "--interactive", node, "sh", "-c", followScript, "sh", AuditLog)
			cmd.Stdout = open()
			// The pipe stays open until the command, or this process, has ended.
			if _, err := cmd.StdinPipe(); err != nil {
				return err
			}
			return errors.Join(fmt.Errorf("the audit log of node %s has ended", node), proc.Run(cmd))
		})
	}
	return group.Wait()
}
