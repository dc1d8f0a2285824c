package loop

import "context"

// Build is the part of Prepare that needs no cluster. Replicate installs what it returns.
func (f *Fleet) Build(ctx context.Context) (Release, error) {
	if err := f.Cluster.Claim(ctx); err != nil {
		return Release{}, err
	}
	return f.generateAndBuild(ctx, func([]string) {})
}
