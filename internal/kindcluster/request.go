package kindcluster

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/distribution/reference"
	"golang.org/x/mod/semver"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
)

// request is Options, checked and with the user's configuration read.
type request struct {
	image, version, defaultVersion string

	config       v1alpha4.Cluster
	configPath   string
	configDigest string
}

func (o Options) read(root string) (*request, error) {
	r := &request{image: o.NodeImage, version: parseVersion(o.K8s), defaultVersion: parseVersion(o.DefaultK8s), configPath: o.KindConfig}
	if o.K8s == "latest" {
		r.version = semver.MajorMinor(imageVersion(publishedImages[0]))
	}
	if o.K8s != "" && r.version == "" {
		return nil, failure.Usage("--k8s is %q; it must be a version such as 1.34 or 1.34.3", o.K8s)
	}
	if o.NodeImage != "" {
		if _, err := reference.ParseAnyReference(o.NodeImage); err != nil {
			return nil, failure.Usage("--node-image is %q: %w", o.NodeImage, err)
		}
		if err := r.checkImageVersion(imageVersion(o.NodeImage)); err != nil {
			return nil, err
		}
	} else if r.version != "" {
		if _, err := publishedImage(r.version); err != nil {
			return nil, err
		}
	}
	if o.KindConfig == "" {
		return r, nil
	}
	var err error
	r.config, r.configDigest, err = readConfig(o.KindConfig, root)
	return r, err
}

// checkImageVersion compares minor versions only, as --k8s may name a patch for the sake of envtest.
func (r *request) checkImageVersion(version string) error {
	if r.image == "" || r.version == "" || version == "" || semver.MajorMinor(version) == semver.MajorMinor(r.version) {
		return nil
	}
	return failure.Hint(failure.Usage("--k8s asks for Kubernetes %s, and --node-image %s holds %s", r.version[1:], r.image, version[1:]), "pass only one of them")
}

// compare explains how an existing cluster differs from the request.
func (r *request) compare(rec record) error {
	var differences []string
	if r.image != "" && rec.Image != "" && !sameImage(r.image, rec.Image) {
		differences = append(differences, fmt.Sprintf("it runs the node image %s, not %s", withoutDigest(rec.Image), r.image))
	}
	wanted := r.version
	if r.image != "" {
		wanted = semver.MajorMinor(wanted)
	}
	if wanted != "" && rec.Version != "" && !satisfies(rec.Version, wanted) {
		differences = append(differences, fmt.Sprintf("it runs Kubernetes %s, not %s", rec.Version[1:], wanted[1:]))
	}
	if r.configPath != "" && rec.Image != "" && r.configDigest != rec.Config {
		differences = append(differences, fmt.Sprintf("it was not created from %s as that is now", r.configPath))
	}
	if len(differences) == 0 {
		return nil
	}
	return failure.Hint(fmt.Errorf("this project has a different cluster already: %s", strings.Join(differences, "; ")),
		"run `ctrldev down`, which deletes the cluster and its objects, and then this command again")
}

// sameImage compares digests only if both names have one.
func sameImage(a, b string) bool {
	_, digestA, _ := strings.Cut(a, "@")
	_, digestB, _ := strings.Cut(b, "@")
	if digestA != "" && digestB != "" {
		return digestA == digestB
	}
	return nodeImageName(withoutDigest(a)) == nodeImageName(withoutDigest(b))
}

func withoutDigest(image string) string {
	name, _, _ := strings.Cut(image, "@")
	return name
}

// nodes returns the nodes to create, each with its image: the flags' choice, else the configuration's, else the default.
func (r *request) nodes(host engine.Info) ([]v1alpha4.Node, error) {
	chosen := r.image
	if chosen == "" && r.version != "" {
		var err error
		if chosen, err = publishedImage(r.version); err != nil {
			return nil, err
		}
	}
	nodes := r.config.DeepCopy().Nodes
	if len(nodes) == 0 {
		nodes = []v1alpha4.Node{{}}
	}
	for i := range nodes {
		node := &nodes[i]
		node.Role = cmp.Or(node.Role, v1alpha4.ControlPlaneRole)
		node.Image = cmp.Or(chosen, node.Image, nearestImage(r.defaultVersion, host.CgroupV1))
		if err := checkCgroups(imageVersion(node.Image), host.CgroupV1); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// NodeImage returns the image that a new cluster's first node would get on a host, or why no cluster can be made.
func NodeImage(options Options, host engine.Info) (string, error) {
	want, err := options.read("")
	if err != nil {
		return "", err
	}
	nodes, err := want.nodes(host)
	if err != nil {
		return "", err
	}
	return withoutDigest(nodes[0].Image), nil
}
