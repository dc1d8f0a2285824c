package host

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestPlacePorts(t *testing.T) {
	spare := regexp.MustCompile(`2\d{4}`)
	for _, test := range []struct {
		name, args, variable string
		flags                usage
		taken                []int
		// N stands for a spare port.
		want, wantVariable string
	}{
		{
			name: "free ports stay, on loopback",
			args: "--health-probe-bind-address=:8081 --metrics-addr 0.0.0.0:8443",
			want: "--health-probe-bind-address=127.0.0.1:8081 --metrics-addr 127.0.0.1:8443",
		},
		{
			name: "taken ports move", taken: []int{8081, 8080, 7000},
			args: "--probe=[::]:8081 --metrics-bind-address=127.0.0.1:8080 -port 7000",
			want: "--probe=127.0.0.1:N --metrics-bind-address=127.0.0.1:N -port N",
		},
		{
			name: "what the manager dials is not touched", taken: []int{5432, 443, 9090, 8081},
			args: "--db=localhost:5432 --db-port=5432 --webhook-service-port=443 --metrics-sink=prometheus:9090 --workers=8081 --metrics-bind-address=0",
			want: "--db=localhost:5432 --db-port=5432 --webhook-service-port=443 --metrics-sink=prometheus:9090 --workers=8081 --metrics-bind-address=0",
		},
		{
			name:  "defaults are overridden, and the webhook always moves",
			args:  "--metrics-bind-address=0",
			flags: usage{"webhook-port": "9443", "health-probe-bind-address": ":8081", "metrics-bind-address": ":8080", "burst": "100"},
			want:  "--metrics-bind-address=0 --health-probe-bind-address=127.0.0.1:8081 --webhook-port=N",
		},
		{
			name: "a variable is not overridden by a default", taken: []int{8080},
			variable: ":8080", flags: usage{"metrics-bind-address": ":9090"}, wantVariable: "127.0.0.1:N",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			plan := portPlan{declared: []int{8081, 7000}, free: func(port int) bool { return !slices.Contains(test.taken, port) }}
			env := map[string]string{"METRICS_ADDR": test.variable}
			args, err := plan.place(strings.Fields(test.args), env, test.flags)
			check(t, spare.ReplaceAllString(strings.Join(args, " "), "N"), err, test.want, "")
			check(t, spare.ReplaceAllString(env["METRICS_ADDR"], "N"), nil, test.wantVariable, "")
		})
	}
}

func TestSettingsOfOnePortMoveTogether(t *testing.T) {
	plan := portPlan{free: func(port int) bool { return port != 8080 }}
	env := map[string]string{"METRICS_PORT": "8080"}
	args, err := plan.place([]string{"--metrics-addr=:8080"}, env, nil)
	check(t, args, err, []string{"--metrics-addr=127.0.0.1:" + env["METRICS_PORT"]}, "")
	check(t, args[0], nil, "--metrics-addr="+address(loopback, plan.ports[plan.names["metrics"]]), "")
}

func TestTheLastOfARepeatedFlagCounts(t *testing.T) {
	plan := portPlan{free: func(int) bool { return true }}
	_, err := plan.place([]string{"--probe-addr=:8081", "--probe-addr=:8082"}, nil, nil)
	check(t, plan.ports, err, map[int]int{8081: 8082, 8082: 8082}, "")
}
