package deploy

import (
	"context"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// failedWatch is controller-runtime's complaint, in either of its log formats, that it cannot watch a kind.
var failedWatch = regexp.MustCompile(`if kind is a CRD, it should be installed.*?no matches for kind \\?"(\w+)\\?" in version \\?"([\w./-]+)`)

// WarnOfMissingKinds names the kinds that the manager's log says it cannot watch, and that the cluster still lacks.
// Such a manager passes its probes, and exits minutes later when its caches have not synced.
func (d *Deployer) WarnOfMissingKinds(ctx context.Context, log string) {
	unwatched := unwatchedKinds(log)
	if len(unwatched) == 0 {
		return
	}
	served, err := d.client.discover(ctx)
	if err != nil {
		d.ui.Debugf("Listing the cluster's kinds: %v", err)
		return
	}
	for _, kind := range unwatched {
		if _, ok := served[kind]; !ok {
			d.ui.Warnf("the manager watches %s in %s, which the cluster lacks, so it will exit when its caches fail to sync; "+
				"list that CRD under `manifests` in ctrldev.yaml", kind.Kind, kind.GroupVersion())
		}
	}
}

func unwatchedKinds(log string) []schema.GroupVersionKind {
	var found []schema.GroupVersionKind
	for _, match := range failedWatch.FindAllStringSubmatch(log, -1) {
		if kind := schema.FromAPIVersionAndKind(match[2], match[1]); !slices.Contains(found, kind) {
			found = append(found, kind)
		}
	}
	return found
}
