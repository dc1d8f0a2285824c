package kindcluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// AuditLog is where the API server writes its audit log on each control-plane node.
	AuditLog = "/var/log/ctrldev/audit.log"

	auditPolicyFile = "/etc/ctrldev/audit-policy.yaml"
	configKind      = "Cluster"
	configVersion   = "kind.x-k8s.io/v1alpha4"
	maxConfigSize   = 1 << 20
)

// readConfig reads a user's kind configuration. Its digest ignores comments and layout.
func readConfig(path, root string) (config v1alpha4.Cluster, digest string, err error) {
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return config, "", failure.Usage("--kind-config: %s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return config, "", failure.Usage("--kind-config: %w", err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxConfigSize+1))
	if err == nil {
		config, err = parseConfig(text)
	}
	if err != nil {
		return config, "", failure.Hint(failure.Usage("%s: %w", path, err), "see https://kind.sigs.k8s.io/docs/user/configuration/")
	}
	canonical, err := json.Marshal(config)
	for _, node := range config.Nodes {
		for i, mount := range node.ExtraMounts {
			if !filepath.IsAbs(mount.HostPath) {
				node.ExtraMounts[i].HostPath = filepath.Join(root, mount.HostPath)
			}
		}
	}
	return config, state.Digest(string(canonical)), err
}

func parseConfig(text []byte) (config v1alpha4.Cluster, err error) {
	if len(text) > maxConfigSize {
		return config, errors.New("a kind configuration may have 1 MiB at most")
	}
	if err := yaml.Unmarshal(text, &config.TypeMeta); err != nil {
		return config, err
	}
	if config.Kind != configKind || config.APIVersion != configVersion {
		return config, fmt.Errorf("a kind configuration has `kind: %s` and `apiVersion: %s`", configKind, configVersion)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&config); err != nil {
		return config, err
	}
	for _, node := range config.Nodes {
		if node.Role != "" && node.Role != v1alpha4.ControlPlaneRole && node.Role != v1alpha4.WorkerRole {
			return config, fmt.Errorf("a node's role is %q; it must be %s or %s", node.Role, v1alpha4.ControlPlaneRole, v1alpha4.WorkerRole)
		}
	}
	return config, nil
}

// kubeadmPatch has no apiVersion, so that kind fits it to the kubeadm of any node image.
type kubeadmPatch struct {
	Kind              string    `json:"kind"`
	APIServer         component `json:"apiServer"`
	ControllerManager component `json:"controllerManager"`
	Scheduler         component `json:"scheduler"`
}

type component struct {
	ExtraArgs    map[string]string `json:"extraArgs"`
	ExtraVolumes []hostPathMount   `json:"extraVolumes"`
}

type hostPathMount struct {
	Name      string `json:"name"`
	HostPath  string `json:"hostPath"`
	MountPath string `json:"mountPath"`
	ReadOnly  bool   `json:"readOnly"`
	PathType  string `json:"pathType"`
}

// mergeConfig returns the user's configuration with the given nodes and ctrldev's settings, which the user's override.
func mergeConfig(user v1alpha4.Cluster, name string, nodes []v1alpha4.Node) (v1alpha4.Cluster, error) {
	config := user
	config.Kind, config.APIVersion, config.Name, config.Nodes = configKind, configVersion, name, slices.Clone(nodes)
	volumes, err := auditVolumePatches()
	if err != nil {
		return config, err
	}
	controlPlanes := 0
	for i, node := range config.Nodes {
		if node.Role == v1alpha4.ControlPlaneRole {
			controlPlanes++
			config.Nodes[i].KubeadmConfigPatchesJSON6902 = slices.Concat(node.KubeadmConfigPatchesJSON6902, volumes)
		}
	}
	// A lone control plane has nobody to elect, and would wait out its own Lease after each restart.
	elect := fmt.Sprint(controlPlanes > 1)
	none := []hostPathMount{}
	patch, err := json.Marshal(kubeadmPatch{
		Kind:      "ClusterConfiguration",
		APIServer: component{cluster.AuditFlags(auditPolicyFile, AuditLog), none},
		ControllerManager: component{map[string]string{
			"leader-elect": elect,
			// The defaults hold back the start of its controllers, and the first pod on a new node, by seconds.
			"kube-api-qps":        "200",
			"kube-api-burst":      "400",
			"node-monitor-period": "1s",
		}, none},
		Scheduler: component{map[string]string{"leader-elect": elect}, none},
	})
	config.KubeadmConfigPatches = slices.Concat([]string{string(patch)}, user.KubeadmConfigPatches)
	return config, err
}

// auditVolumePatches append to the API server's volumes. A merge patch would replace the user's, or be replaced by them.
func auditVolumePatches() ([]v1alpha4.PatchJSON6902, error) {
	type operation struct {
		Op    string        `json:"op"`
		Path  string        `json:"path"`
		Value hostPathMount `json:"value"`
	}
	const end = "/apiServer/extraVolumes/-"
	logs := filepath.Dir(AuditLog)
	operations, err := json.Marshal([]operation{
		// As a File, the policy holds the API server back until it has been written.
		{"add", end, hostPathMount{"ctrldev-audit-policy", auditPolicyFile, auditPolicyFile, true, "File"}},
		{"add", end, hostPathMount{"ctrldev-audit-log", logs, logs, false, "DirectoryOrCreate"}},
	})
	var patches []v1alpha4.PatchJSON6902
	for _, version := range []string{"v1beta2", "v1beta3", "v1beta4"} {
		patches = append(patches, v1alpha4.PatchJSON6902{Group: "kubeadm.k8s.io", Version: version, Kind: "ClusterConfiguration", Patch: string(operations)})
	}
	return patches, err
}
