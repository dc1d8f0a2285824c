package export

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	concealedVersion = 1
	maxConcealed     = 200
)

// Conceal notes the values of --env settings, so that a later export masks them without being told again.
func Conceal(project *state.Files, env []string) error {
	known, err := concealedValues(project)
	damaged := errors.Is(err, state.ErrDamaged)
	if err != nil && !damaged {
		return err
	}
	added := slices.DeleteFunc(envValues(env), func(value string) bool { return slices.Contains(known, value) })
	if len(added) == 0 && !damaged {
		return nil
	}
	known = append(known, added...)
	return state.Save(concealedFile(project), concealedVersion, known[max(0, len(known)-maxConcealed):])
}

func concealedFile(project *state.Files) string { return project.Path("concealed.json") }

func concealedValues(project *state.Files) (values []string, err error) {
	err = state.LoadIntact(concealedFile(project), concealedVersion, &values)
	if errors.Is(err, state.ErrDamaged) {
		err = failure.Hint(err, "it lists the values to mask; run `ctrldev up` with the same --env, which writes it again")
	}
	return values, err
}

func envValues(env []string) []string {
	var values []string
	for _, setting := range env {
		name, value, given := strings.Cut(setting, "=")
		if !given {
			value = os.Getenv(name)
		}
		if value != "" {
			values = append(values, value)
		}
	}
	return values
}
