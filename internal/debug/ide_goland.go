package debug

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// LEAVE keeps GoLand from asking whether to stop the process.
const golandConfiguration = `<component name="ProjectRunConfigurationManager">
  <configuration default="false" name="%s" type="GoRemoteDebugConfigurationType" factoryName="Go Remote" host="127.0.0.1" port="%d">
    <option name="disconnectOption" value="LEAVE" />
    <disconnect value="LEAVE" />
    <method v="2" />
  </configuration>
</component>
`

var golandPort = regexp.MustCompile(`(<configuration\s[^>]*\bport=")\d*"`)

func golandFile(opts IDEOptions) ideFile {
	return ideFile{
		name:   ".run/" + strings.TrimSuffix("ctrldev-"+strings.ReplaceAll(opts.Manager, "/", "_"), "-") + ".run.xml",
		byHand: fmt.Sprintf("In GoLand, use a Go Remote configuration for 127.0.0.1 and port %d.", opts.Port),
		update: func(current []byte) ([]byte, error) {
			if len(current) == 0 {
				return fmt.Appendf(nil, golandConfiguration, opts.name(), opts.Port), nil
			}
			// GoLand rewrites the file with the user's own settings, so only the port is ours to change.
			if !golandPort.Match(current) {
				return nil, errors.New("its configuration names no port")
			}
			return golandPort.ReplaceAll(current, fmt.Appendf(nil, `${1}%d"`, opts.Port)), nil
		},
	}
}
