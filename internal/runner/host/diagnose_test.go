package host

import (
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/runner/host/fixedpath"
)

func TestDiagnose(t *testing.T) {
	for _, test := range []struct {
		output      string
		view, refit bool
		want        string
	}{
		{output: `"error": "listen tcp :9443: bind: address already in use"`, want: `flag whose default is ":9443"`},
		{output: "listen tcp 127.0.0.1:21000: bind: address already in use", want: "took port 21000", refit: true},
		{output: "flag provided but not defined: -webhook-port", refit: true},
		{output: "not running in-cluster, please specify LeaderElectionNamespace", want: `pass "system"`},
		{output: "unable to load in-cluster configuration, KUBERNETES_SERVICE_HOST and", want: "$KUBECONFIG"},
		{output: "open " + serviceAccountDir + "/namespace: no such file or directory", want: `pass the namespace "system"`},
		{output: "open /config/a.yaml: no such file or directory", want: "cannot supply /config/a.yaml"},
		{output: "open /config/a.yaml: no such file or directory", view: true},
		{output: "open /other/a.yaml: no such file or directory"},
	} {
		s := &spec{Pod: testPod(t, `volumeMounts: [{mountPath: /config}]`, "[]"), Ports: map[int]int{8081: 21000}}
		if test.view {
			s.View = &fixedpath.View{}
		}
		advice, refit := diagnose(s, test.output)
		if !strings.Contains(advice, test.want) || (advice == "") != (test.want == "") || refit != test.refit {
			t.Errorf("%s: got %q, refit %t; want %q, refit %t", test.output, advice, refit, test.want, test.refit)
		}
	}
}

func TestExcerptBeginsAtThePanic(t *testing.T) {
	got := excerpt("starting\npanic: boom\n" + strings.Repeat("frame\n", 100))
	check(t, got, nil, "panic: boom"+strings.Repeat("\nframe", outputLines-1), "")
}
