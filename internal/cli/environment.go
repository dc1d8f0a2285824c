package cli

import (
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// setFromEnvironment gives each flag that was not passed the value of CTRLDEV_<FLAG>.
// A flag that is repeated to give several values takes one per line.
func setFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "CTRLDEV_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		text := os.Getenv(variable)
		if flag.Changed || text == "" {
			return
		}
		values := []string{text}
		if _, repeated := flag.Value.(pflag.SliceValue); repeated {
			values = strings.Split(strings.TrimRight(text, "\n"), "\n")
		}
		for _, value := range values {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = failure.Usage("%s: %w", variable, setErr)
			}
		}
	})
	return err
}
