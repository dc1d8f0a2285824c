// Package debug keeps an IDE attached to the manager while the manager, its pod and Delve come and go.
package debug

import (
	"fmt"
	"go/version"
	"strings"

	"github.com/go-delve/delve/pkg/goversion"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// The Delve that is linked into ctrldev, for building it for another platform.
const (
	DelvePackage = "github.com/go-delve/delve/cmd/dlv"
	DelveVersion = "v1.27.2"
)

// DefaultPort is where IDEs attach.
const DefaultPort = 56268

// DelveArgs returns the arguments of a dlv that serves a Proxy at listen, which is "HOST:PORT" or "unix:PATH".
// The program stays at its entry until the Proxy has set the breakpoints and lets it run.
func DelveArgs(binary string, args []string, listen string) []string {
	return append([]string{
		"exec", "--headless", "--accept-multiclient", "--api-version=2", "--listen=" + listen,
		// A forwarded connection comes from the node's user. The Proxy checks who its own clients are.
		"--only-same-user=false",
		// Delve's log would join the manager's, with an address that is not the one to attach to. Its failures still show.
		"--log-dest=/dev/null",
		binary, "--",
	}, args...)
}

// CheckGo reports a Go that Delve cannot debug. goVersion is what `go env GOVERSION` prints in the project.
func CheckGo(goVersion string) error {
	release, _, _ := strings.Cut(strings.TrimSpace(goVersion), " ")
	language := version.Lang(release)
	oldest := fmt.Sprintf("go%d.%d", goversion.MinSupportedVersionOfGoMajor, goversion.MinSupportedVersionOfGoMinor)
	newest := fmt.Sprintf("go%d.%d", goversion.MaxSupportedVersionOfGoMajor, goversion.MaxSupportedVersionOfGoMinor)
	switch {
	case language == "":
		// A development build of Go: Delve decides.
	case version.Compare(language, newest) > 0:
		return failure.Hint(fmt.Errorf("%s is too new for ctrldev's Delve %s, which supports up to %s", release, DelveVersion, newest),
			"upgrade ctrldev, or debug with GOTOOLCHAIN=%s.0", newest)
	case version.Compare(language, oldest) < 0:
		return failure.Hint(fmt.Errorf("%s is too old for ctrldev's Delve %s, which needs %s or later", release, DelveVersion, oldest),
			"upgrade Go, or debug with GOTOOLCHAIN=%s.0", oldest)
	}
	return nil
}
