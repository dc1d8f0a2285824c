package workspace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
)

func TestSeatManagers(t *testing.T) {
	for _, test := range []struct {
		cluster, byDefault string
		// asked is the run of the main manager, its sidecar, a webhook and an agent.
		asked [4]string
		want  string
	}{
		{"kind", "pod", [4]string{}, "pod pod pod pod"},
		{"kind", "host", [4]string{}, "host host host pod"},
		{"kind", "pod", [4]string{"host", "", "auto", "host"}, "host host pod host"},
		{"kind", "none", [4]string{"host", "", "pod", ""}, "none none none none"},
		{"local", "host", [4]string{}, "host host host none agent needs a real pod"},
		{"local", "host", [4]string{"", "", "", "host"}, "host host host host"},
		{"local", "host", [4]string{"pod"}, "--run pod needs a kind cluster"},
		{"kind", "pod", [4]string{"", "host"}, "op and op/side share a pod"},
	} {
		var managers []project.Manager
		for i, name := range []string{"", "op/side", "webhook", "agent"} {
			workload := []string{"op", "op", "webhook", "agent"}[i]
			managers = append(managers, project.Manager{
				Manager: manifest.Manager{Name: name, Ref: manifest.Ref{Workload: workload}}, Run: test.asked[i], NeedsNode: name == "agent",
			})
		}
		seats, notes, err := seatManagers(managers, test.cluster, test.byDefault)
		var words []string
		for _, seat := range seats {
			words = append(words, seat.run)
		}
		got := strings.Join(append(words, notes...), " ")
		if err != nil {
			got = fmt.Sprint(err)
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
