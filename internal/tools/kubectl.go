package tools

import (
	"strings"
	_ "unsafe" // for go:linkname

	"k8s.io/component-base/cli"
	"k8s.io/component-base/version"
	"k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/util"

	"github.com/ctrldev/ctrldev/internal/build"
)

// Kubernetes' own build sets this with a linker flag. Left at its placeholder, it makes `kubectl version` fail.
//
//go:linkname kubectlVersion k8s.io/component-base/version.gitVersion
var kubectlVersion string

func kubectl() int {
	// The libraries of Kubernetes v1.N are modules of version v0.N.
	kubectlVersion = strings.Replace(build.LinkedVersion("k8s.io/kubectl"), "v0.", "v1.", 1)
	// CheckErr prints errors in kubectl's way and exits with its statuses.
	util.CheckErr(version.SetDynamicVersion(kubectlVersion))
	util.CheckErr(cli.RunNoErrOutput(cmd.NewDefaultKubectlCommand()))
	return 0
}
