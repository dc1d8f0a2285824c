package host

import (
	"strings"
	"testing"
)

func TestParseUsage(t *testing.T) {
	const standard = `Usage of manager:
  -leader-elect
    	Elect a leader, unlike
    	-metrics-bind-address says. (default true)
  -metrics-bind-address string
    	Where to listen (or "0"). (default ":8080")
  -v	verbose
`
	const pflags = `Flags:
  -h, --help               help for run
      --webhook-port int   Port (TLS) (default 9443)
                           --not-a-flag
`
	check(t, parseUsage(standard), nil, usage{"leader-elect": "true", "metrics-bind-address": ":8080", "v": ""}, "")
	check(t, parseUsage(pflags), nil, usage{"help": "", "webhook-port": "9443"}, "")
}

func TestAvoidNamespaceFile(t *testing.T) {
	for _, test := range []struct {
		args  string
		flags usage
		want  string
	}{
		{"--leader-elect", usage{"leader-election-namespace": ""}, "--leader-elect --leader-election-namespace=system"},
		{"--leader-elect --leader-election-namespace x", usage{"leader-election-namespace": ""}, "--leader-elect --leader-election-namespace x"},
		{"--leader-elect -- rest", nil, "--leader-elect --leader-elect=false -- rest"},
		{"", usage{"enable-leader-election": "true"}, "--enable-leader-election=false"},
		{"-v", usage{"leader-elect": ""}, "-v"},
	} {
		got, _ := avoidNamespaceFile(strings.Fields(test.args), test.flags, "system")
		check(t, strings.Join(got, " "), nil, test.want, "")
	}
}
