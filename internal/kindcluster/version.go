package kindcluster

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/mod/semver"
	"sigs.k8s.io/kind/pkg/apis/config/defaults"

	"github.com/ctrldev/ctrldev/internal/failure"
)

const (
	// Podman resolves no short names unless it is configured to.
	imagePrefix = "docker.io/"
	// lastForCgroupV1 is the last version whose kubelet starts on cgroup v1.
	lastForCgroupV1 = "v1.34"
)

// publishedImages has one node image for each minor version, newest first. A tag alone may be pushed again.
var publishedImages = []string{
	defaults.Image,
	"kindest/node:v1.36.4@sha256:099e049362a1526b2db71494e1947aae99bd16290d7c895f2b7ea312e3cbfaed",
	"kindest/node:v1.35.8@sha256:07b2536e30b803ed61d1677a79df6115f798ce64c80f9e22f6ed45afd09323c0",
	"kindest/node:v1.34.11@sha256:44e222ee2132dab25ff87301682f89eb82c7880ea3a1bf543bfe9708fd08d67d",
	"kindest/node:v1.33.12@sha256:3f5c8443c620245e4d355cfe09e96a91ead32ceaa569d3f1ca9edf0cb2fe2ff4",
	"kindest/node:v1.32.11@sha256:5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8",
	"kindest/node:v1.31.14@sha256:6f86cf509dbb42767b6e79debc3f2c32e4ee01386f0489b3b2be24b0a55aac2b",
	"kindest/node:v1.30.13@sha256:397209b3d947d154f6641f2d0ce8d473732bd91c87d9575ade99049aa33cd648",
	"kindest/node:v1.29.14@sha256:8703bd94ee24e51b778d5556ae310c6c0fa67d761fae6379c8e0bb480e6fea29",
}

var (
	versionPattern = regexp.MustCompile(`^v?(\d+\.\d+)(?:(\.\d+)|\.[x*])?$`)
	taggedPattern  = regexp.MustCompile(`:(v1\.\d+\.\d+)(?:@.*)?$`)
)

// parseVersion returns "v1.34" or "v1.34.3", or nothing if text is not a version.
func parseVersion(text string) string {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil || !semver.IsValid("v"+match[1]+match[2]) {
		return ""
	}
	return "v" + match[1] + match[2]
}

// imageVersion returns the Kubernetes version that an image's tag names, if it names one.
func imageVersion(image string) string {
	if match := taggedPattern.FindStringSubmatch(image); match != nil {
		return match[1]
	}
	return ""
}

// satisfies reports whether a full version is the wanted one, which may leave the patch open.
func satisfies(version, wanted string) bool {
	return version == wanted || semver.MajorMinor(version) == wanted
}

// publishedImage returns the node image of a version from parseVersion.
func publishedImage(version string) (string, error) {
	for _, image := range publishedImages {
		switch known := imageVersion(image); {
		case satisfies(known, version):
			return imagePrefix + image, nil
		case semver.MajorMinor(known) == semver.MajorMinor(version):
			return imagePrefix + "kindest/node:" + version, nil
		}
	}
	return "", failure.Hint(failure.Usage("no kind node image is known for Kubernetes %s", version[1:]),
		"pass a --k8s from %s, or an image of your own with --node-image", knownVersions())
}

// Versions returns the minor versions of Kubernetes that have a known node image, newest first.
func Versions() (minors []string) {
	for _, image := range publishedImages {
		minors = append(minors, semver.MajorMinor(imageVersion(image))[1:])
	}
	return minors
}

func knownVersions() string {
	minors := Versions()
	return minors[len(minors)-1] + " to " + minors[0]
}

// nearestImage returns the published image nearest to a version that the host can run; without a version, the newest.
func nearestImage(version string, cgroupV1 bool) string {
	for _, image := range publishedImages {
		minor := semver.MajorMinor(imageVersion(image))
		if checkCgroups(minor, cgroupV1) == nil && (version == "" || semver.Compare(minor, semver.MajorMinor(version)) <= 0) {
			return imagePrefix + image
		}
	}
	return imagePrefix + publishedImages[len(publishedImages)-1]
}

// checkCgroups refuses a version that the host cannot run. An unknown version passes.
func checkCgroups(version string, cgroupV1 bool) error {
	if !cgroupV1 || semver.Compare(semver.MajorMinor(version), lastForCgroupV1) <= 0 {
		return nil
	}
	return failure.Hint(fmt.Errorf("a node of Kubernetes %s needs cgroup v2, and the engine's host has cgroup v1", strings.TrimPrefix(version, "v")),
		"use Kubernetes %s or older (--k8s, --node-image), or boot the host with systemd.unified_cgroup_hierarchy=1", lastForCgroupV1[1:])
}
