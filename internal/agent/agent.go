// Package agent builds the program that ctrldev puts into pods, and talks to it.
// That program and the packages below this one import only the standard library, so that it is quick to build for any node.
package agent

import (
	"context"
	"embed"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/build/image"
	"github.com/ctrldev/ctrldev/internal/pki"
	"github.com/ctrldev/ctrldev/internal/state"
)

const module = "github.com/ctrldev/ctrldev/internal/agent"

//go:embed supervisor/*.go delta/*.go tap/*.go
var source embed.FS

// Path is where the program is in its image.
const Path = "/supervisor"

// Build returns the program, which is built on first use.
func Build(ctx context.Context, home state.Home, platform build.Platform) (string, error) {
	return build.ProgramOfModule(ctx, home, module, module+"/supervisor", source, platform)
}

// Restricted satisfies the strictest Pod Security Standard.
func Restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsNonRoot:             new(true),
		RunAsUser:                new(int64(image.NonRootUser)),
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// Container runs the program beside or instead of a manager. It states its resources, as a quota demands.
func Container(name, ref string, args ...string) corev1.Container {
	amounts := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	return corev1.Container{
		Name: name, Image: ref, ImagePullPolicy: corev1.PullIfNotPresent, Command: []string{Path}, Args: args, SecurityContext: Restricted(),
		Resources: corev1.ResourceRequirements{Requests: amounts("10m", "32Mi"), Limits: amounts("500m", "128Mi")},
	}
}

// Loopback is the address of a port that only the pod itself, and a port-forward, can reach.
func Loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// TapCertificate returns what the proxy in front of the project's managers serves with, and the CA that they must trust for it.
func TapCertificate(ctx context.Context, project *state.Files) (serving pki.Pair, authority []byte, err error) {
	unlock, err := state.Lock(ctx, project.Path("tap", "lock"), nil)
	if err != nil {
		return serving, nil, err
	}
	defer unlock()
	ca, err := pki.EnsureCA(project.Path("tap", "ca"), "ctrldev-proxy")
	if err != nil {
		return serving, nil, err
	}
	serving, err = ca.Ensure(project.Path("tap", "serving"), pki.Request{
		Name: "ctrldev-proxy", Server: true, Hosts: []string{"127.0.0.1", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"},
	})
	return serving, ca.Cert, err
}
