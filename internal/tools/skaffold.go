package tools

import (
	"os"

	"github.com/GoogleContainerTools/skaffold/v2/cmd/skaffold/app"
)

func skaffold() int {
	if err := app.Run(os.Stdout, os.Stderr); err != nil {
		return app.ExitCode(err)
	}
	return 0
}
