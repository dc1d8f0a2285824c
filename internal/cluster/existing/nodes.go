package existing

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/kube"
)

// The ways for an image to reach the nodes.
const (
	byRegistry = "registry"
	byKind     = "kind"
	byK3d      = "k3d"
	byMinikube = "minikube"
	// byEngine is for a cluster that runs on the engine's own store.
	byEngine = "engine"
)

// nodes is what is known of them.
type nodes struct {
	Arch string `json:"arch"`
	// Way is empty if no image can reach them. Name is the cluster's, for the program of that way.
	Way  string `json:"way,omitempty"`
	Name string `json:"name,omitempty"`
	// Push and Pull are a registry, as this machine and as the nodes call it.
	Push string `json:"push,omitempty"`
	Pull string `json:"pull,omitempty"`
	// Chosen says that it is the user's choice, which holds until the next one.
	Chosen bool `json:"chosen,omitempty"`
}

var k3dNode = regexp.MustCompile(`^k3d-(.+)-(?:server|agent)-\d+$`)

func (c *Cluster) surveyNodes(ctx context.Context, client *kube.Client, rec record) (found nodes, err error) {
	list, err := client.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 100})
	if err != nil && !apierrors.IsForbidden(err) {
		return found, fmt.Errorf("listing the nodes: %w", err)
	}
	if err == nil && len(list.Items) > 0 {
		found = describeNodes(list.Items)
	} else if served, err := serverVersion(ctx, client); err != nil {
		return found, err
	} else if found.Arch = path.Base(served.Platform); onThisMachine(rec.Identity.Server) {
		found.Way, found.Name = wayByContext(rec.Context)
	}
	if found.Way == byKind && !c.hasKindNodes(ctx, found.Name) {
		// It is on another machine, or is Docker Desktop's, which hides its nodes.
		if found.Way, found.Name = wayByContext(rec.Context); found.Way != byEngine {
			found.Way = ""
		}
	}
	switch registry := strings.TrimSuffix(c.opts.Registry, "/"); {
	case registry != "":
		if _, err := name.NewRepository(registry + "/image"); err != nil || strings.Contains(registry, "//") {
			return found, failure.Hint(failure.Usage("--registry is %q, which cannot start an image's name", c.opts.Registry), "give HOST[:PORT][/PATH], in lower case")
		}
		found.Way, found.Push, found.Pull, found.Chosen = byRegistry, registry, registry, true
		if registry != rec.Nodes.Push {
			// Now, and not when an installed copy has been stopped already.
			if err := mayPush(registry); err != nil {
				return found, err
			}
		}
		// The nodes may know that registry by another name.
		if push, pull := advertisedRegistry(ctx, client); push != "" && strings.HasPrefix(registry+"/", push+"/") {
			found.Pull = pull + strings.TrimPrefix(registry, push)
		}
	case rec.Nodes.Chosen:
		rec.Nodes.Arch = found.Arch
		return rec.Nodes, nil
	case found.Way == "":
		if found.Push, found.Pull = advertisedRegistry(ctx, client); found.Push != "" {
			found.Way = byRegistry
		}
	}
	return found, nil
}

// describeNodes takes the architecture that most of them have.
func describeNodes(all []corev1.Node) (found nodes) {
	counts := map[string]int{}
	for _, node := range all {
		arch := node.Status.NodeInfo.Architecture
		if counts[arch]++; counts[arch] > counts[found.Arch] {
			found.Arch = arch
		}
		provider, onKind := strings.CutPrefix(node.Spec.ProviderID, "kind://")
		switch k3d, profile := k3dNode.FindStringSubmatch(node.Name), node.Labels["minikube.k8s.io/name"]; {
		case onKind:
			found.Way, found.Name = byKind, path.Base(path.Dir(provider))
		case k3d != nil:
			found.Way, found.Name = byK3d, k3d[1]
		case profile != "":
			found.Way, found.Name = byMinikube, profile
		case sharesStore(strings.TrimPrefix(node.Name, "lima-")) && strings.HasPrefix(node.Status.NodeInfo.ContainerRuntimeVersion, "docker://"):
			found.Way = byEngine
		}
	}
	return found
}

func sharesStore(name string) bool {
	return slices.Contains([]string{"docker-desktop", "orbstack", "rancher-desktop", "colima"}, name)
}

// wayByContext goes by the names that the tools give their contexts.
func wayByContext(context string) (way, name string) {
	switch tool, name, _ := strings.Cut(context, "-"); {
	case tool == byKind || tool == byK3d:
		return tool, name
	case context == byMinikube:
		return byMinikube, context
	case sharesStore(context):
		return byEngine, ""
	}
	return "", ""
}

func (c *Cluster) hasKindNodes(ctx context.Context, name string) bool {
	eng, err := c.engine()
	if err != nil {
		return false
	}
	containers, _ := eng.Containers(ctx, kindcluster.NameLabel+"="+name)
	return len(containers) > 0
}

// advertisedRegistry reads the ConfigMap by which a local cluster tells of its registry.
func advertisedRegistry(ctx context.Context, client *kube.Client) (push, pull string) {
	var hosting struct {
		Host                     string `json:"host"`
		HostFromContainerRuntime string `json:"hostFromContainerRuntime"`
	}
	found, err := client.Core.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(ctx, "local-registry-hosting", metav1.GetOptions{})
	if err != nil || yaml.Unmarshal([]byte(found.Data["localRegistryHosting.v1"]), &hosting) != nil {
		return "", ""
	}
	return hosting.Host, cmp.Or(hosting.HostFromContainerRuntime, hosting.Host)
}

// Arch is that of most nodes, as Go spells it.
func (c *Cluster) Arch(context.Context) (string, error) {
	rec, err := c.record()
	return rec.Nodes.Arch, err
}
