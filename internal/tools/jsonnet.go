package tools

import (
	"fmt"
	"os"

	"github.com/ctrldev/ctrldev/internal/manifest/jsonnet"
)

// evaluateJsonnet evaluates one program for the parent process. It is not Jsonnet's command.
func evaluateJsonnet() int {
	err := jsonnet.Serve(os.Stdin, os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, "ctrldev links only Jsonnet's evaluator, and has no jsonnet command:", err)
	}
	return exitStatus(err)
}
