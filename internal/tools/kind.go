package tools

import (
	"os"

	"sigs.k8s.io/kind/cmd/kind/app"
	"sigs.k8s.io/kind/pkg/cmd"
)

func kind() int { return exitStatus(app.Run(cmd.NewLogger(), cmd.StandardIOStreams(), os.Args[1:])) }
