package kindcluster

import (
	"context"
	"sync"
)

const maxExpected = 64

// Expect names images that LoadImages will be asked for. A cluster that is being created takes them in while it boots.
func (c *Cluster) Expect(images ...string) {
	for _, image := range images {
		select {
		case c.expected <- image:
		default:
		}
	}
}

// preload loads expected images beside kind's work. finish waits for the one that is under way, and leaves the rest,
// and every failure, to LoadImages.
func (c *Cluster) preload(ctx context.Context, nodes []string) (finish func()) {
	booting, booted := context.WithCancel(ctx)
	var loader sync.WaitGroup
	loader.Go(func() {
		empty := map[string][]nodeImage{}
		for _, node := range nodes {
			empty[node] = nil
		}
		for {
			select {
			case <-booting.Done():
				return
			case image := <-c.expected:
				if err := c.load(ctx, image, empty); err != nil {
					c.ui.Debugf("%s is left for later: %v", image, err)
				}
			}
		}
	})
	return func() {
		booted()
		loader.Wait()
	}
}
