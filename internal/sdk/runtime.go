// Package sdk knows the Helm and Ansible operators of Operator SDK: their files, and the programs that run them.
package sdk

import (
	"regexp"
	"strings"

	"golang.org/x/mod/semver"
)

// Runtime is the kind of an operator. It is empty for any other manager.
type Runtime string

// The runtimes.
const (
	Helm    Runtime = "helm"
	Ansible Runtime = "ansible"
)

// WatchesFile says which chart, role or playbook reconciles each kind.
const WatchesFile = "watches.yaml"

// oldestVersion is the first with today's command line and downloads.
const oldestVersion = "v1.3.0"

var baseImage = regexp.MustCompile(`(?:^|[/-])(helm|ansible)-(?:rhel\d+-)?operator(?::(v1\.\d+\.\d+)(?:-\w+)?|:[\w.-]+)?(?:@.*)?$`)

// OfImage returns the runtime that an image holds, if any, and its release if the tag tells one that can be run on the host.
func OfImage(image string) (_ Runtime, version string) {
	match := baseImage.FindStringSubmatch(image)
	if match == nil {
		return "", ""
	} else if semver.Compare(match[2], oldestVersion) < 0 {
		return Runtime(match[1]), ""
	}
	return Runtime(match[1]), match[2]
}

// Program is the name of its executable.
func (r Runtime) Program() string { return string(r) + "-operator" }

// Home is where its image starts it.
func (r Runtime) Home() string { return "/opt/" + string(r) }

// Title says what an operator of this kind is, with its article.
func (r Runtime) Title() string {
	if r == Helm {
		return "a Helm operator"
	}
	return "an Ansible operator"
}

// DefaultVersion is that of ctrldev's template.
func (r Runtime) DefaultVersion() string {
	if r == Helm {
		return "v1.42.0"
	}
	return "v1.42.3"
}

// UsualFiles are the patterns of what Operator SDK's own Dockerfile copies.
func (r Runtime) UsualFiles() []string {
	if r == Helm {
		return []string{WatchesFile, "helm-charts"}
	}
	return []string{WatchesFile, "roles", "playbooks"}
}

// CommandLine starts it in a directory with the operator's files. The program is to be found on PATH.
func (r Runtime) CommandLine() []string {
	return []string{r.Program(), "run", "--watches-file=./" + WatchesFile}
}

// WithoutWatchesFile returns flags less the one that CommandLine has, which may name the image's file.
func WithoutWatchesFile(flags []string) (rest []string) {
	for i := 0; i < len(flags); i++ {
		if flags[i] == "--watches-file" {
			i++
		} else if !strings.HasPrefix(flags[i], "--watches-file=") {
			rest = append(rest, flags[i])
		}
	}
	return rest
}
