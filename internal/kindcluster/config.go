package kindcluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	configKind    = "Cluster"
	configVersion = "kind.x-k8s.io/v1alpha4"
	maxConfigSize = 1 << 20
)

// readConfig reads a user's kind configuration. Its digest ignores comments and layout.
func readConfig(path, root string) (config v1alpha4.Cluster, digest string, err error) {
	text, err := manifest.ReadFile(path)
	if err != nil {
		return config, "", failure.Usage("--kind-config: %w", err)
	}
	config, err = parseConfig(text)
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
