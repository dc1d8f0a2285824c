package project

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

var (
	envtestVariable   = regexp.MustCompile(`^(ENVTEST_(K8S|KUBERNETES|KUBE|ASSETS|BIN)_VERSION|KUBEBUILDER_(ASSETS|ENVTEST_KUBERNETES)_VERSION|K8S_ENVTEST_VERSION|ENVTEST_VERSION)$`)
	kubernetesRelease = regexp.MustCompile(`^v?(1\.\d\d+(?:\.\d+)?)(?:\.[x*])?!?$`)
	envtestUse        = regexp.MustCompile(`(?i)envtest\S*\s+use\s+(.*)`)
	libraryVersion    = regexp.MustCompile(`^v0\.(\d\d+)\.`)
)

// KubernetesVersion returns the version of Kubernetes that the project at root tests with, such
// as 1.34 or 1.34.1: the one that it pins, else that of its libraries. It is "" if nothing tells.
func KubernetesVersion(root string) (version, evidence string) {
	makefile := readMakefile(root)
	for _, variable := range makefile.variables {
		if envtestVariable.MatchString(variable.name) {
			if match := kubernetesRelease.FindStringSubmatch(strings.Trim(makefile.expand(variable.value), `"' `)); match != nil {
				return match[1], fmt.Sprintf("%s at %s", variable.name, variable.where)
			}
		}
	}
	for _, target := range makefile.closure("test") {
		for _, use := range envtestUse.FindAllStringSubmatch(strings.Join(makefile.recipe(target), "\n"), -1) {
			for word := range strings.FieldsSeq(use[1]) {
				if match := kubernetesRelease.FindStringSubmatch(strings.Trim(word, `"')`)); match != nil {
					return match[1], fmt.Sprintf("`make %s` asks setup-envtest for it", target)
				}
			}
		}
	}
	if module, err := gosource.ReadModule(root); err == nil {
		for _, library := range []string{"k8s.io/api", "k8s.io/apimachinery", "k8s.io/client-go"} {
			required, _ := module.Version(library)
			if match := libraryVersion.FindStringSubmatch(required); match != nil {
				return "1." + match[1], fmt.Sprintf("go.mod has %s %s", library, required)
			}
		}
	}
	return "", "neither the Makefile nor go.mod names a release"
}
