package check

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// What an upgrade, or a trip through another version, does to an object.
const (
	changed  endstate.Problem = "changed"
	replaced endstate.Problem = "replaced"
	removed  endstate.Problem = "deleted"
	added    endstate.Problem = "added"
)

// restlessness is what a restart of the earlier manager does by itself.
type restlessness []endstate.Difference

func (r restlessness) covers(object trace.Ref, change trace.Change) bool {
	return slices.ContainsFunc(r, func(d endstate.Difference) bool {
		return d.Object == object && slices.ContainsFunc(d.Changes, func(c trace.Change) bool { return endstate.Within(change.Path, c.Path) })
	})
}

// remakes goes by the kind, since what is made anew may get another name.
func (r restlessness) remakes(kind string) bool {
	return slices.ContainsFunc(r, func(d endstate.Difference) bool { return d.Object.Kind == kind && d.Problem != changed })
}

func (v *veteran) noteRestlessness(ctx context.Context) {
	v.upgrade.attendTo(v)
	restless := append(v.childDifferences(ctx), compareObjects(v.pods, v.runningPods())...)
	for version, now := range v.readAll(ctx) {
		if before := v.stored[version]; before != nil {
			restless = append(restless, endstate.Difference{Object: v.sample.ref(), Problem: changed, Changes: losses(before, now)})
		}
	}
	v.restless = restless
}

// runningPods leaves out those that run to an end.
func (v *veteran) runningPods() []known {
	return slices.DeleteFunc(v.world.family(), func(k known) bool {
		policy, _, _ := unstructured.NestedString(k.Object, "spec", "restartPolicy")
		return !isPod(k.ref()) || policy != string(corev1.RestartPolicyAlways) || k.GetDeletionTimestamp() != nil
	})
}

func isPod(object trace.Ref) bool { return object.Group == "" && object.Kind == "Pod" }

// childDifferences leads from the children that were remembered to those that there are, less what a restart does anyway.
func (v *veteran) childDifferences(ctx context.Context) (differences []endstate.Difference) {
	now := v.world.children()
	for _, old := range v.children {
		i := slices.IndexFunc(now, func(k known) bool { return k.ref() == old.ref() })
		if k, exists := v.world.named(old.resource.GroupResource(), old.GetNamespace(), old.GetName()); i < 0 && exists {
			// It has another owner now.
			i, now = len(now), append(now, k)
		}
		if i >= 0 && now[i].GetAPIVersion() != old.GetAPIVersion() {
			if same, err := v.apiOf(old).Get(ctx, old.GetName(), metav1.GetOptions{}); err == nil {
				now[i].Unstructured = same
			}
		}
	}
	// Helm's record of a release is history, and not state.
	current := func(all []known) []known {
		return slices.DeleteFunc(slices.Clone(all), func(k known) bool { return endstate.IsRelease(k.Unstructured) })
	}
	for _, d := range compareObjects(current(v.children), current(now)) {
		d.Changes = slices.DeleteFunc(d.Changes, func(c trace.Change) bool { return v.restless.covers(d.Object, c) })
		if d.Problem == changed && len(d.Changes) > 0 || d.Problem != changed && !v.restless.remakes(d.Object.Kind) {
			differences = append(differences, d)
		}
	}
	return differences
}

func compareObjects(before, after []known) (differences []endstate.Difference) {
	for _, old := range before {
		i := slices.IndexFunc(after, func(k known) bool { return k.ref() == old.ref() })
		if i < 0 {
			differences = append(differences, endstate.Difference{Object: old.ref(), Problem: removed})
			continue
		}
		d := endstate.Difference{Object: old.ref(), Problem: changed}
		if old.GetAPIVersion() == after[i].GetAPIVersion() {
			d.Changes = slices.DeleteFunc(trace.Diff(old.Object, after[i].Object), func(c trace.Change) bool {
				return endstate.Within(c.Path, "status") || c.Path == `metadata.annotations["deployment.kubernetes.io/revision"]`
			})
		}
		if old.GetUID() != after[i].GetUID() {
			d.Problem = replaced
		}
		if d.Problem == replaced || len(d.Changes) > 0 {
			differences = append(differences, d)
		}
	}
	for _, k := range after {
		if !slices.ContainsFunc(before, func(old known) bool { return old.ref() == k.ref() }) {
			differences = append(differences, endstate.Difference{Object: k.ref(), Problem: added})
		}
	}
	return differences
}

// podSource returns the path in a child that its pods follow, or nothing if it has none that keep running.
func (v *veteran) podSource(object trace.Ref) string {
	i := slices.IndexFunc(v.children, func(k known) bool { return k.ref() == object })
	if i < 0 || object.Kind == "Job" {
		return ""
	} else if isPod(object) {
		return "spec"
	}
	if _, found, _ := unstructured.NestedFieldNoCopy(v.children[i].Object, "spec", "template", "spec", "containers"); found {
		return "spec.template"
	}
	return ""
}

// partDifferences tells what restarts pods from the rest.
func (v *veteran) partDifferences(ctx context.Context) (restarting, others []endstate.Difference) {
	for _, d := range v.childDifferences(ctx) {
		source := v.podSource(d.Object)
		if source != "" && d.Problem != changed {
			restarting = append(restarting, d)
			continue
		}
		inSource := func(c trace.Change) bool { return source != "" && endstate.Within(c.Path, source) }
		if ofPods := slices.DeleteFunc(slices.Clone(d.Changes), func(c trace.Change) bool { return !inSource(c) }); len(ofPods) > 0 {
			restarting = append(restarting, endstate.Difference{Object: d.Object, Problem: changed, Changes: ofPods})
		}
		if d.Changes = slices.DeleteFunc(d.Changes, inSource); len(d.Changes) > 0 || d.Problem != changed {
			others = append(others, d)
		}
	}
	return restarting, others
}

func (v *veteran) keepsPods(ctx context.Context) error {
	restarting, _ := v.partDifferences(ctx)
	gone := slices.DeleteFunc(compareObjects(v.pods, v.runningPods()), func(d endstate.Difference) bool { return d.Problem == changed || d.Problem == added })
	if v.restless.remakes("Pod") {
		v.warnf("any restart of the manager of %s replaces pods", v.upgradeFrom)
		gone = nil
	}
	count := fmt.Sprintf("%d of %d pods are replaced", len(gone), len(v.pods))
	switch {
	case len(restarting) > 0:
		first := restarting[0]
		summary := fmt.Sprintf("%s is %s", first.Object, first.Problem)
		if first.Problem == changed && !isPod(first.Object) {
			summary = fmt.Sprintf("the pod template of %s changes", first.Object)
		}
		if summary = andMore(summary, len(restarting)); len(gone) > 0 {
			summary += ", and " + count
		}
		return &violation{summary: summary, differences: restarting}
	case len(gone) > 0:
		return &violation{summary: count, differences: gone}
	case len(v.pods) == 0 && !slices.ContainsFunc(v.children, func(k known) bool { return v.podSource(k.ref()) != "" }):
		return inapplicable("it has no pod or workload")
	default:
		return nil
	}
}

// keepsChildren fails for what costs an address, data or a credential, and warns of the rest.
func (v *veteran) keepsChildren(ctx context.Context) error {
	_, others := v.partDifferences(ctx)
	if len(v.children)+len(others) == 0 {
		return inapplicable("the manager creates no child")
	}
	var harmed []endstate.Difference
	masker := v.world.masker()
	for _, d := range others {
		losesSecret := isSecret(d.Object) && slices.ContainsFunc(d.Changes, func(c trace.Change) bool { return c.Old != nil && endstate.Within(c.Path, "data") })
		switch {
		case d.Problem == added:
			v.warnf("%s is added", d.Object)
		case d.Problem != changed || losesSecret:
			harmed = append(harmed, d)
		default:
			for _, change := range concealed(masker, d.Object, d.Changes) {
				v.warnf("%s is changed: %s", d.Object, change)
			}
		}
	}
	for _, d := range v.restless {
		if d.Object != v.sample.ref() && !isPod(d.Object) {
			v.warnf("%s is %s by any restart of the manager of %s, which is not counted", d.Object, d.Problem, v.upgradeFrom)
		}
	}
	if len(harmed) == 0 {
		return nil
	}
	return &violation{summary: andMore(fmt.Sprintf("%s is %s", harmed[0].Object, harmed[0].Problem), len(harmed)), differences: harmed}
}
