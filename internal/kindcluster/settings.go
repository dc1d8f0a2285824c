package kindcluster

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/ctrldev/ctrldev/internal/cluster"
)

const (
	// AuditLog is where the API server writes its audit log on each control-plane node.
	AuditLog = "/var/log/ctrldev/audit.log"

	auditPolicyFile = "/etc/ctrldev/audit-policy.yaml"
)

type object = map[string]any

// mergeConfig returns the user's configuration with the given nodes and ctrldev's settings, which the user's override.
func mergeConfig(user v1alpha4.Cluster, name string, nodes []v1alpha4.Node) v1alpha4.Cluster {
	config := user
	config.Kind, config.APIVersion, config.Name, config.Nodes = configKind, configVersion, name, slices.Clone(nodes)
	controlPlanes := 0
	for i, node := range config.Nodes {
		if node.Role == v1alpha4.ControlPlaneRole {
			controlPlanes++
			config.Nodes[i].KubeadmConfigPatchesJSON6902 = slices.Concat(node.KubeadmConfigPatchesJSON6902, listPatches())
		}
	}
	config.KubeadmConfigPatches = slices.Concat(mergePatches(controlPlanes > 1), user.KubeadmConfigPatches)
	return config
}

// mergePatches have no apiVersion, so that kind fits them to the kubeadm of any node image.
func mergePatches(severalControlPlanes bool) []string {
	// A lone control plane has nobody to elect, and would wait out its own Lease after each restart.
	elect := fmt.Sprint(severalControlPlanes)
	components := object{
		"kind":      "ClusterConfiguration",
		"apiServer": object{"extraArgs": cluster.AuditFlags(auditPolicyFile, AuditLog), "extraVolumes": []object{}},
		"controllerManager": object{"extraArgs": object{
			"leader-elect": elect,
			// The defaults hold back the start of its controllers, and the first pod on a new node, by seconds.
			"kube-api-qps":        "200",
			"kube-api-burst":      "400",
			"node-monitor-period": "1s",
		}},
		"scheduler": object{"extraArgs": object{"leader-elect": elect}},
	}
	return []string{
		encode(components),
		// A watch starts before the API server knows that the pod is on the node, is refused, and backs off for a second.
		encode(object{"kind": "KubeletConfiguration", "configMapAndSecretChangeDetectionStrategy": "Get"}),
		// A webhook is reachable as soon as its pod is ready.
		encode(object{"kind": "KubeProxyConfiguration", "iptables": object{"minSyncPeriod": "50ms"}}),
	}
}

// listPatches append to lists. A merge patch would replace the user's or kind's, or be replaced by them.
func listPatches() (patches []v1alpha4.PatchJSON6902) {
	add := func(list string, value any) object { return object{"op": "add", "path": list + "/-", "value": value} }
	mount := func(name, path, pathType string, readOnly bool) object {
		return add("/apiServer/extraVolumes", object{"name": name, "hostPath": path, "mountPath": path, "pathType": pathType, "readOnly": readOnly})
	}
	volumes := encode([]object{
		// As a File, the policy holds the API server back until it has been written.
		mount("ctrldev-audit-policy", auditPolicyFile, "File", true),
		mount("ctrldev-audit-log", path.Dir(AuditLog), "DirectoryOrCreate", false),
	})
	// That phase restarts the kubelet, only to name in its kubeconfig a certificate that it uses already.
	skipped := encode([]object{add("/skipPhases", "kubelet-finalize")})
	for _, version := range []string{"v1beta2", "v1beta3", "v1beta4"} {
		patches = append(patches, v1alpha4.PatchJSON6902{Group: "kubeadm.k8s.io", Version: version, Kind: "ClusterConfiguration", Patch: volumes})
		if version != "v1beta2" {
			patches = append(patches, v1alpha4.PatchJSON6902{Group: "kubeadm.k8s.io", Version: version, Kind: "InitConfiguration", Patch: skipped})
		}
	}
	return patches
}

// encode is for maps, lists, strings and booleans, which cannot fail.
func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
