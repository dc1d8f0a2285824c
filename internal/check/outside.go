package check

import (
	"context"
	"fmt"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc/hook"
)

const commandLimit = time.Minute

// existence tells the commands of check.assert what to expect.
type existence string

const (
	present existence = "present"
	deleted existence = "deleted"
)

// assertOutside runs the project's own commands, which know of state that is not in Kubernetes.
func (t *trial) assertOutside(ctx context.Context, state existence) *violation {
	ref := t.sample.ref()
	for _, command := range t.assert {
		limited, cancel := context.WithTimeout(ctx, commandLimit)
		output, err := hook.Shell(limited, t.throwaway.Files, command,
			"CHECK_STATE="+string(state), "CHECK_KIND="+ref.Kind, "CHECK_NAMESPACE="+ref.Namespace, "CHECK_NAME="+ref.Name)
		if limited.Err() != nil {
			err = fmt.Errorf("it has not ended after %s", commandLimit)
		}
		cancel()
		if err != nil {
			return &violation{summary: fmt.Sprintf("with the sample %s, `%s` fails: %v", state, command, err), output: output}
		}
	}
	return nil
}
