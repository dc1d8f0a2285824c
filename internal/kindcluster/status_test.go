package kindcluster

import (
	"errors"
	"net"
	"testing"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
)

func TestJudge(t *testing.T) {
	nodes := func(statuses ...string) []engine.Container {
		containers := make([]engine.Container, len(statuses))
		for i, status := range statuses {
			containers[i].Name, containers[i].State.Status = []string{"a", "b"}[i], status
			containers[i].Config.Labels = map[string]string{roleLabel: controlPlaneRole}
		}
		return containers
	}
	finished := record{Engine: engine.Docker, Finished: true, Nodes: []string{"a", "b"}}
	silent := errors.New("no answer")
	tests := []struct {
		name       string
		record     record
		containers []engine.Container
		probeErr   error
		want       cluster.State
	}{
		{"never made", record{}, nil, nil, cluster.Absent},
		{"removed by hand", finished, nil, silent, cluster.Absent},
		{"half made", record{Engine: engine.Docker}, nodes("running"), nil, cluster.Unhealthy},
		{"after a reboot", finished, nodes("exited", "exited"), silent, cluster.Stopped},
		{"one node paused", finished, nodes("running", "paused"), nil, cluster.Stopped},
		{"one node removed", finished, nodes("running"), nil, cluster.Unhealthy},
		{"a silent API server", finished, nodes("running", "running"), silent, cluster.Unhealthy},
		{"all is well", finished, nodes("running", "running"), nil, cluster.Ready},
	}
	for _, test := range tests {
		if got, reason := judge(test.record, test.containers, test.probeErr); got != test.want {
			t.Errorf("%s: got %s (%s), want %s", test.name, got, reason, test.want)
		}
	}
}

func TestFindHost(t *testing.T) {
	tests := []struct {
		name, local, rootless string
		resolves              map[string]string
		want                  cluster.Host
	}{
		{"an engine on this machine", "172.18.0.1", "", nil, cluster.Host{Address: "172.18.0.1", Listen: "172.18.0.1"}},
		{
			"Docker Desktop", "", "", map[string]string{"host.docker.internal": "192.168.65.254  STREAM host.docker.internal"},
			cluster.Host{Address: "192.168.65.254", Listen: "127.0.0.1"},
		},
		{
			"rootless Podman with pasta", "192.0.2.7", "192.0.2.7", map[string]string{"host.containers.internal": "169.254.1.2 STREAM"},
			cluster.Host{Address: "169.254.1.2", Listen: "192.0.2.7"},
		},
		{"rootless Docker beside a bridge of root's", "172.18.0.1", "192.0.2.7", nil, cluster.Host{Address: "192.0.2.7", Listen: "192.0.2.7"}},
		{
			"rootless Podman with slirp4netns", "192.0.2.7", "192.0.2.7", map[string]string{"host.containers.internal": "192.0.2.7 STREAM"},
			cluster.Host{Address: "192.0.2.7", Listen: "192.0.2.7"},
		},
	}
	for _, test := range tests {
		got, err := findHost(net.ParseIP(test.local).Equal, net.ParseIP(test.rootless), func(argv ...string) (string, error) {
			if argv[0] == "ip" {
				return "default via 172.18.0.1 dev eth0\n", nil
			}
			return test.resolves[argv[len(argv)-1]], nil
		})
		if got != test.want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", test.name, got, err, test.want)
		}
	}
}
