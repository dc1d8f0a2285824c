package loop

import (
	"context"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

func (s *stack) installPrerequisites(ctx context.Context) (deploy.Changes, error) {
	if len(s.Config.Manifests) == 0 {
		return deploy.Changes{}, nil
	}
	objects, err := manifest.Read(s.Config.Manifests...)
	if err != nil {
		return deploy.Changes{}, err
	}
	return s.deployer.Prerequisites(ctx, objects)
}
