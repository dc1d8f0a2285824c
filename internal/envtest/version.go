package envtest

import (
	"regexp"
	"strings"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// setup-envtest's parser panics on a number that overflows.
var hugeNumber = regexp.MustCompile(`\d{7}`)

// parseSelector reads setup-envtest's selectors, with or without a leading v. An empty one matches any version.
func parseSelector(text string) (versions.Spec, error) {
	switch text {
	case "", "latest-on-disk":
		return versions.AnyVersion, nil
	case "latest":
		return versions.LatestVersion, nil
	}
	if !hugeNumber.MatchString(text) {
		if spec, err := versions.FromExpr(strings.TrimPrefix(text, "v")); err == nil {
			return spec, nil
		}
	}
	return versions.Spec{}, failure.Hint(failure.Usage("%q is not a Kubernetes version", text), "write it as 1.37, 1.37.2 or latest")
}

// parseRelease reads an exact version, such as v1.37.2. Pre-releases are not versions of the store.
func parseRelease(text string) (versions.Concrete, bool) {
	spec, err := parseSelector(text)
	if err != nil || spec.AsConcrete() == nil {
		return versions.Concrete{}, false
	}
	return *spec.AsConcrete(), true
}

// Matches reports whether an exact version is one that selector asks for.
func Matches(selector, version string) (bool, error) {
	spec, err := parseSelector(selector)
	if err != nil {
		return false, err
	}
	release, ok := parseRelease(version)
	return ok && spec.Matches(release), nil
}

// newest returns the highest of the releases that spec matches.
func newest(spec versions.Spec, releases []versions.Concrete) (best versions.Concrete, found bool) {
	for _, release := range releases {
		if spec.Matches(release) && (!found || release.Compare(best) > 0) {
			best, found = release, true
		}
	}
	return best, found
}

// describe names a selector as users write it.
func describe(spec versions.Spec) string {
	if _, ok := spec.Selector.(versions.AnySelector); ok {
		return "Kubernetes"
	}
	return "Kubernetes " + strings.TrimSuffix(spec.Selector.String(), ".*")
}

func sameMinor(release versions.Concrete) versions.Spec {
	return versions.Spec{Selector: versions.PatchSelector{Major: release.Major, Minor: release.Minor, Patch: versions.AnyPoint}}
}
