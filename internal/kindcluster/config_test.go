package kindcluster

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
)

func TestMergeConfig(t *testing.T) {
	tests := []struct {
		name, nodes string
		wantElect   bool
		wantAudited []bool
	}{
		{"no nodes", "[]", false, []bool{true}},
		{"workers", "[{role: worker}, {}, {role: worker}]", false, []bool{false, true, false}},
		{"several control planes", "[{role: control-plane}, {role: control-plane}]", true, []bool{true, true}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			want, err := Options{KindConfig: writeConfig(t, configHeader+"name: theirs\nkubeadmConfigPatches: [theirs]\nnodes: "+test.nodes)}.read("/")
			must(t, err)
			nodes, err := want.nodes(engine.Info{})
			must(t, err)
			config := mergeConfig(want.config, "ours", nodes)

			if patches := config.KubeadmConfigPatches; config.Name != "ours" || len(patches) < 2 || patches[len(patches)-1] != "theirs" {
				t.Fatalf("want our name and their patch last, got %+v", config)
			}
			if elect := strings.Contains(config.KubeadmConfigPatches[0], `"leader-elect":"true"`); elect != test.wantElect {
				t.Errorf("leader election is %v", elect)
			}
			var audited []bool
			for _, node := range config.Nodes {
				audited = append(audited, len(node.KubeadmConfigPatchesJSON6902) > 0)
			}
			if fmt.Sprint(audited) != fmt.Sprint(test.wantAudited) {
				t.Errorf("the nodes with the audit volumes are %v, want %v", audited, test.wantAudited)
			}
		})
	}
}

func TestMountsAreRelativeToTheProject(t *testing.T) {
	config, _, err := readConfig(writeConfig(t, configHeader+"nodes: [{extraMounts: [{hostPath: ./data}, {hostPath: /srv}]}]"), "/project")
	must(t, err)
	if mounts := config.Nodes[0].ExtraMounts; mounts[0].HostPath != "/project/data" || mounts[1].HostPath != "/srv" {
		t.Errorf("got %+v", mounts)
	}
}

func TestTakenPortOfTheConfiguration(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	config, err := parseConfig(fmt.Appendf(nil, "%snetworking: {apiServerPort: %d}", configHeader, port))
	must(t, err)
	checkError(t, checkPorts(config), fmt.Sprintf("port %d of the kind configuration is taken", port))
}

func TestSummarize(t *testing.T) {
	got := summarize(` • Starting control-plane
ERROR: failed to create cluster: command "docker run -e HTTP_PROXY=http://me:hunter2@proxy node" failed with error: exit status 1

Command Output: starting
I0101 10:00:00.000000 1 round_trippers.go:1] GET
error execution phase wait-control-plane: the kubelet is not healthy
k8s.io/kubernetes/cmd/kubeadm/app.Run
	k8s.io/kubernetes/cmd/kubeadm/app/kubeadm.go:48
runtime.goexit
`)
	want := `failed to create cluster: docker run: exit status 1
Command Output: starting
error execution phase wait-control-plane: the kubelet is not healthy`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
