package controller

import (
	"fmt"
	"strings"

	sourcev1 "example.com/proto/api/v1"
)

// settingsOf returns the ConfigMap's data. The keys are names of variables, so that a pod can take them in with envFrom.
func settingsOf(spec *sourcev1.RepositorySpec) map[string]string {
	settings := map[string]string{
		"REPOSITORY_URL":      spec.GetUrl(),
		"REPOSITORY_REF":      refOf(spec),
		"REPOSITORY_DEPTH":    fmt.Sprint(spec.GetDepth()),
		"REPOSITORY_INTERVAL": spec.GetInterval().AsDuration().String(),
	}
	if paths := spec.GetPaths(); len(paths) > 0 {
		settings["REPOSITORY_PATHS"] = strings.Join(paths, "\n")
	}
	return settings
}

// refOf returns what to hand to `git fetch`.
func refOf(spec *sourcev1.RepositorySpec) string {
	switch ref := spec.GetRef().(type) {
	case *sourcev1.RepositorySpec_Branch:
		return "refs/heads/" + ref.Branch
	case *sourcev1.RepositorySpec_Tag:
		return "refs/tags/" + ref.Tag
	case *sourcev1.RepositorySpec_Commit:
		return ref.Commit
	default:
		return "HEAD"
	}
}
