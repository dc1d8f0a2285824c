package host

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/runner/host/fixedpath"
	"github.com/ctrldev/ctrldev/internal/state"
)

const specVersion = 1

// spec is the world that a supervisor gives the manager. A different one needs a new supervisor.
type spec struct {
	// Inputs is a digest of everything that the rest was derived from.
	Inputs string `json:"inputs"`
	// Pod is the pod that the process stands for. Its first container is the manager's.
	Pod *corev1.Pod `json:"pod"`
	// Workload is the Deployment that the cluster holds for it.
	Workload *appsv1.Deployment `json:"workload,omitempty"`
	// Name is that of the manager's workload or container, and Program that of its executable.
	Name    string `json:"name,omitempty"`
	Program string `json:"program,omitempty"`
	// Peers are the project's other managers.
	Peers  []kube.Leader `json:"peers,omitempty"`
	Rivals []rival       `json:"rivals,omitempty"`
	// Server is the URL at which it finds the API server.
	Server string `json:"server"`

	Args []string `json:"args"`
	Env  []string `json:"env"`
	Dir  string   `json:"dir"`
	// Cover is the directory for its counters, if it has any.
	Cover string `json:"cover,omitempty"`
	// Diverted is the binary's: it can find fixed paths without a View, and takes the pod's name for the host's.
	Diverted bool `json:"diverted,omitempty"`
	// View is nil where the system cannot mount fixed paths.
	View *fixedpath.View `json:"view,omitempty"`

	// Ports maps the ports of the pod to those that the process listens on, where they can be chosen.
	Ports map[int]int `json:"ports"`
	// Names maps names, such as "metrics", to ports of the pod.
	Names map[string]int `json:"names"`

	// RelayHost is the address that the API server's connections arrive on.
	RelayHost string  `json:"relayHost"`
	Routes    []route `json:"routes"`
	// HostAddress is what the cluster dials for RelayHost.
	HostAddress string `json:"hostAddress,omitempty"`

	// Tunnel takes the calls for the manager in its Pod, where the cluster cannot reach this machine.
	Tunnel *corev1.Container `json:"tunnel,omitempty"`
	// Simulated says that no pod runs, so that Operands answer for them.
	Simulated bool             `json:"simulated,omitempty"`
	Operands  []config.Operand `json:"operands,omitempty"`
}

// loadSpec returns the spec of the last supervisor; it is empty if there was none.
func loadSpec(d dir) (*spec, error) {
	var s spec
	return &s, state.Load(d.spec(), specVersion, &s)
}

func (s *spec) container() *corev1.Container { return &s.Pod.Spec.Containers[0] }

// inPod returns the spec with the UID that the cluster gave the Pod, if any, in place of the made-up one.
// The pod's own variables override those of defaults.
func (s *spec) inPod(uid types.UID, defaults []string) *spec {
	filled := *s
	filled.Args, filled.Env = s.withUID(s.Args, uid), s.withUID(slices.Concat(defaults, s.Env), uid)
	return &filled
}

func (s *spec) withUID(texts []string, uid types.UID) (filled []string) {
	for _, text := range texts {
		filled = append(filled, strings.ReplaceAll(text, string(s.Pod.UID), string(cmp.Or(uid, s.Pod.UID))))
	}
	return filled
}

// hasFixedPaths reports whether the manager finds its mounts at their own paths, by either means.
func (s *spec) hasFixedPaths() bool { return s.View != nil || s.Diverted }

// hostPort says where one of the pod's ports is on the host.
func (s *spec) hostPort(port int) int {
	if moved, ok := s.Ports[port]; ok {
		return moved
	}
	return port
}

// servingPorts returns the ports of the pod that the manager is sure to listen on once it is ready.
func (s *spec) servingPorts() []int {
	var ports []int
	if port := readinessOf(s.container()).port; port != 0 {
		ports = append(ports, port)
	}
	for _, route := range s.Routes {
		ports = append(ports, route.Target)
	}
	return ports
}
