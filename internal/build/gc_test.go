package build_test

import (
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
)

func TestDeferGC(t *testing.T) {
	roomy := machine.Resources{CPUs: 5, Memory: 16 << 30}
	for name, test := range map[string]struct {
		env     string
		granted machine.Resources
		want    string
	}{
		"enough memory":    {"PATH=/bin", roomy, "GOGC=off GOMEMLIMIT=2048MiB"},
		"too little":       {"PATH=/bin", machine.Resources{CPUs: 8, Memory: 16 << 30}, ""},
		"the user's rate":  {"GOGC=50", roomy, ""},
		"the user's limit": {"GOMEMLIMIT=1GiB", roomy, ""},
		"an empty setting": {"GOGC=", roomy, "GOGC=off GOMEMLIMIT=2048MiB"},
	} {
		if got := strings.Join(build.DeferGC([]string{test.env}, test.granted), " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
