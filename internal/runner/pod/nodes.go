package pod

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/kube"
)

// Nodes is a cluster whose pods run.
type Nodes interface {
	Arch(ctx context.Context) (string, error)
	Engine(ctx context.Context) (*engine.Engine, error)
	// Repository returns the name under which the nodes find one of ctrldev's images.
	Repository(name string) string
	// Expect tells of images before the cluster is up, so that they can be loaded meanwhile.
	Expect(images ...string)
	LoadImages(ctx context.Context, images ...string) error
}

// OwnNodes are those that ctrldev has made, on this machine.
type OwnNodes interface {
	Host(ctx context.Context) (cluster.Host, error)
	AwaitServices(ctx context.Context) error
	NameImage(ctx context.Context, image, name string) error
	RemoveImages(ctx context.Context, repository string, keep ...string) error
}

func platformOf(ctx context.Context, nodes Nodes) (build.Platform, error) {
	arch, err := nodes.Arch(ctx)
	return build.Platform{OS: "linux", Arch: arch}, err
}

// hostOf is empty where pods cannot reach this machine.
func hostOf(ctx context.Context, nodes Nodes) (cluster.Host, error) {
	if own, ok := nodes.(OwnNodes); ok {
		return own.Host(ctx)
	}
	return cluster.Host{}, nil
}

// nodeNames has one empty name, which stands for any node, if the user may not list them.
func nodeNames(ctx context.Context, client *kube.Client) (names []string, err error) {
	list, err := client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return []string{""}, nil
	} else if err != nil {
		return nil, err
	}
	for _, node := range list.Items {
		names = append(names, node.Name)
	}
	return names, nil
}
