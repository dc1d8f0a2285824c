package kinds

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"golang.org/x/mod/module"
)

const certManagerGroup = "cert-manager.io"

// wellKnown is a project whose kinds are found even for a manager that has none of its Go types.
type wellKnown struct {
	group string
	kinds []string
	// types is the package with the Go types, and packages matches those of other versions too.
	types    string
	packages *regexp.Regexp
	// pinned has the CRDs, for a go.mod that does not require the project.
	pinned module.Version
}

var catalogue = []wellKnown{{
	group:    certManagerGroup,
	kinds:    []string{"Certificate", "CertificateRequest", "ClusterIssuer", "Issuer"},
	types:    "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1",
	packages: regexp.MustCompile(`/cert-manager/pkg/apis/certmanager/v\w+$`),
	pinned:   module.Version{Path: "github.com/cert-manager/cert-manager", Version: "v1.21.3"},
}, {
	group: "monitoring.coreos.com",
	kinds: []string{
		"Alertmanager", "AlertmanagerConfig", "PodMonitor", "Probe", "Prometheus", "PrometheusAgent", "PrometheusRule",
		"ScrapeConfig", "ServiceMonitor", "ThanosRuler",
	},
	types:    "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1",
	packages: regexp.MustCompile(`/prometheus-operator/pkg/apis/monitoring/v\w+$`),
	pinned:   module.Version{Path: "github.com/prometheus-operator/prometheus-operator", Version: "v0.95.2"},
}, {
	group: "gateway.networking.k8s.io",
	kinds: []string{
		"BackendTLSPolicy", "GRPCRoute", "Gateway", "GatewayClass", "HTTPRoute", "ListenerSet", "ReferenceGrant", "TCPRoute", "TLSRoute", "UDPRoute",
	},
	types:    "sigs.k8s.io/gateway-api/apis/v1",
	packages: regexp.MustCompile(`^sigs\.k8s\.io/gateway-api/apis/v\w+$`),
	pinned:   module.Version{Path: "sigs.k8s.io/gateway-api", Version: "v1.6.1"},
}, {
	group:    "snapshot.storage.k8s.io",
	kinds:    []string{"VolumeSnapshot", "VolumeSnapshotClass", "VolumeSnapshotContent"},
	types:    "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1",
	packages: regexp.MustCompile(`/external-snapshotter/.*apis/volumesnapshot/v\w+$`),
	pinned:   module.Version{Path: "github.com/kubernetes-csi/external-snapshotter/client/v8", Version: "v8.7.0"},
}, {
	group:    "autoscaling.k8s.io",
	kinds:    []string{"VerticalPodAutoscaler", "VerticalPodAutoscalerCheckpoint"},
	types:    "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1",
	packages: regexp.MustCompile(`/vertical-pod-autoscaler/pkg/apis/autoscaling\.k8s\.io/v\w+$`),
	pinned:   module.Version{Path: "k8s.io/autoscaler/vertical-pod-autoscaler", Version: "v1.8.1"},
}}

// knownAs returns the catalogue's entry for a group, or nil.
func knownAs(group string) *wellKnown {
	if i := slices.IndexFunc(catalogue, func(known wellKnown) bool { return known.group == group }); i >= 0 {
		return &catalogue[i]
	}
	return nil
}

// FetchPinned puts the modules with the well-known projects' CRDs in Go's module cache.
func FetchPinned(ctx context.Context) (err error) {
	finder := &Finder{}
	for _, known := range catalogue {
		_, failed := finder.directory(ctx, supplier{code: known.pinned})
		err = errors.Join(err, failed)
	}
	return err
}
