package tools

import (
	"context"
	"fmt"
	"os"

	"github.com/GoogleContainerTools/skaffold/v2/cmd/skaffold/app"
	"github.com/GoogleContainerTools/skaffold/v2/pkg/skaffold/debug"
	"github.com/GoogleContainerTools/skaffold/v2/pkg/skaffold/debug/types"
	"github.com/GoogleContainerTools/skaffold/v2/pkg/skaffold/graph"

	"github.com/ctrldev/ctrldev/internal/runner/pod"
)

func skaffold() int {
	if goImage := os.Getenv(pod.GoImageVariable); goImage != "" {
		debug.ConfigRetriever = func(_ context.Context, image string, _ []graph.Artifact, _ map[string]bool) (debug.ImageConfiguration, error) {
			if image != goImage {
				return debug.ImageConfiguration{}, fmt.Errorf("%s is not the manager's image", image)
			}
			return debug.ImageConfiguration{Artifact: "manager", RuntimeType: types.Runtimes.Go}, nil
		}
	}
	if err := app.Run(os.Stdout, os.Stderr); err != nil {
		return app.ExitCode(err)
	}
	return 0
}
