package doctor

import (
	"os"
	"strings"
)

// checkDebugserver is for macOS, where Delve debugs through Apple's debugserver. A pod's Delve needs none.
func checkDebugserver(run func(argv ...string) (string, error)) Check {
	const name, affected = "debugserver", "`debug --run host` and `test --debug`"
	if translated, _ := run("/usr/sbin/sysctl", "-n", "sysctl.proc_translated"); strings.TrimSpace(translated) == "1" {
		return Check{name, Warning, "this ctrldev runs under Rosetta, where " + affected + " do not work", "install the darwin-arm64 archive"}
	}
	if _, err := run("/usr/bin/xcode-select", "--print-path"); err != nil && os.Getenv("DELVE_DEBUGSERVER_PATH") == "" {
		return Check{name, Warning, affected + " need Apple's command line tools", "xcode-select --install"}
	}
	if status, _ := run("/usr/sbin/DevToolsSecurity", "-status"); strings.Contains(status, "disabled") {
		return Check{name, Warning, "developer mode is off, so " + affected + " ask for a password in a dialog", "sudo DevToolsSecurity -enable"}
	}
	return passed(name, "Apple's command line tools are installed")
}
