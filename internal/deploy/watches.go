package deploy

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	noMatch = regexp.MustCompile(`no matches for kind \\*"(\w+)\\*" in version \\*"([\w./-]+)`)
	noGroup = regexp.MustCompile(`list of server APIs: ()([\w.-]+/v\w+): (?:no matches for|the server could not find)`)
	// stuck matches controller-runtime's complaints, in either of its log formats, that it cannot watch or reconcile.
	stuck = regexp.MustCompile(`if kind is a CRD, it should be installed|failed to get informer from cache|Reconciler error`)
)

// lastWords is how many lines at the end of a log may say why a manager has exited.
const lastWords = 30

// MissingKinds returns the kinds that a manager's log says it cannot do without. One that cannot watch
// a kind passes its probes, and exits minutes later. exited is true if the log is of a manager that has ended.
// Where the cluster lacks a whole group, the log may not name the kind, and Kind is empty.
func MissingKinds(log string, exited bool) []schema.GroupVersionKind {
	var found []schema.GroupVersionKind
	lines := strings.Split(log, "\n")
	for i, line := range lines {
		if !MayNameMissingKind(line) || !stuck.MatchString(line) && (!exited || i < len(lines)-lastWords) {
			continue
		}
		for _, match := range slices.Concat(noMatch.FindAllStringSubmatch(line, -1), noGroup.FindAllStringSubmatch(line, -1)) {
			if kind := schema.FromAPIVersionAndKind(match[2], match[1]); !slices.Contains(found, kind) {
				found = append(found, kind)
			}
		}
	}
	return found
}

// MayNameMissingKind is a quick test of whether some of a log is worth giving to MissingKinds.
func MayNameMissingKind(log string) bool {
	return strings.Contains(log, "no matches for kind") || strings.Contains(log, "list of server APIs")
}

// Serves reports whether the cluster has a kind. One that does not answer is believed to.
func (d *Deployer) Serves(ctx context.Context, kind schema.GroupVersionKind) bool {
	served, err := d.client.discover(ctx)
	for has := range served {
		if has == kind || kind.Kind == "" && has.GroupVersion() == kind.GroupVersion() {
			return true
		}
	}
	return err != nil
}
