package hostrun

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestArguments(t *testing.T) {
	for _, test := range []struct{ name, container, subcommand, want, wantErr string }{
		{name: "command and args", container: `{command: [/manager, -a], args: ["--ns=$(NS)"]}`, want: "-a --ns=system"},
		{name: "entrypoint", container: `args: [--b]`, want: "--b"},
		{name: "binary in args", container: `args: [/manager, --b]`, want: "--b"},
		{name: "nothing", container: `{}`, want: ""},
		{name: "subcommand in the entrypoint", container: `args: [--b]`, subcommand: "run all", want: "run all --b"},
		{name: "subcommand given", container: `{command: [operator], args: [--b, run]}`, subcommand: "run", want: "--b run"},
		{name: "init process", container: `command: [/sbin/tini, -g, --, /manager, -a]`, want: "-a"},
		{name: "plain shell", container: `{command: [/bin/sh, -ec, "exec /manager -a\n"], args: [--b]}`, want: "-a --b"},
		{name: "shell script", container: `command: [sh, -c, "setup && /manager"]`, wantErr: "shell script"},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, err := arguments(decode[corev1.Container](t, test.container), map[string]string{"NS": "system"}, strings.Fields(test.subcommand))
			check(t, strings.Join(got, " "), err, test.want, test.wantErr)
		})
	}
}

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
