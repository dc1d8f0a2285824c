package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/trace"
)

func (v *veteran) readable(ctx context.Context) error {
	if len(v.versions()) == 0 {
		return &violation{summary: "its kind is served in no version"}
	}
	for _, version := range v.versions() {
		if _, err := v.read(ctx, version); err != nil && !v.excused("it cannot be read as "+version) {
			return &violation{summary: fmt.Sprintf("it cannot be read as %s: %v", version, err)}
		}
	}
	return nil
}

func (v *veteran) label(ctx context.Context, version string, options metav1.PatchOptions) error {
	patch := fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, upgradeLabel, version)
	return persist(func() error {
		_, err := v.apiIn(version).Patch(ctx, v.sample.object.GetName(), types.MergePatchType, []byte(patch), options)
		return err
	})
}

func (v *veteran) acceptsLabels(ctx context.Context) error {
	for _, version := range slices.Sorted(maps.Keys(v.readAll(ctx))) {
		// A version that is new has the excuse of the sample's own.
		known := version
		if v.stored[version] == nil {
			known = v.sample.object.GroupVersionKind().Version
		}
		if err := v.label(ctx, version, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}); err != nil && !v.excused("a new label is refused in "+known) {
			return &violation{summary: fmt.Sprintf("a new label is refused in %s: %v", version, err)}
		}
	}
	return nil
}

// updatable also tries the spec, since the API server overlooks what is invalid in the parts that a write leaves alone.
func (v *veteran) updatable(ctx context.Context) error {
	live, err := v.read(ctx, v.sample.resource.Version)
	if err != nil {
		return errUnreadable
	}
	if err := v.acceptsLabels(ctx); err != nil {
		return err
	}
	dryRun := []string{metav1.DryRunAll}
	if v.renewEdits(ctx, live); v.firstEdit != nil && len(v.edits) == 0 {
		if _, err := v.api().Patch(ctx, live.GetName(), types.JSONPatchType, patchOf(*v.firstEdit), metav1.PatchOptions{DryRun: dryRun}); hasCauses(err) {
			return &violation{summary: fmt.Sprintf("a change to %s is refused, as is any other that was tried: %v", strings.Join(v.firstEdit.path, "."), err)}
		}
	}
	if v.sample.object.GroupVersionKind().Version == v.sample.resource.Version {
		// It is validated before its name is found taken.
		if _, err := v.api().Create(ctx, v.sample.object, metav1.CreateOptions{DryRun: dryRun}); err != nil && !apierrors.IsAlreadyExists(err) {
			v.warnf("%s", v.world.masker().Text("it could not be created again: "+err.Error()))
		}
	}
	return nil
}

// hasCauses tells an object that is invalid, or denied by a webhook, from a patch of a field that is no longer there.
func hasCauses(err error) bool {
	status, refused := errors.AsType[*apierrors.StatusError](err)
	return refused && (status.ErrStatus.Details != nil && len(status.ErrStatus.Details.Causes) > 0 || strings.Contains(status.Error(), "admission webhook"))
}

const errUnreadable inapplicable = "it cannot be read"

// renewEdits finds the changes that are valid after the upgrade.
func (v *veteran) renewEdits(ctx context.Context, live *unstructured.Unstructured) {
	v.edits = nil
	v.findEdits(ctx, live)
}

// inTheUpgrade is the occasion of a loss that no write of a user's has caused, and so has no excuse.
const inTheUpgrade = "in the upgrade"

// keepsFields writes the sample through each version, which is when a conversion's loss is stored.
func (v *veteran) keepsFields(ctx context.Context) error {
	if !slices.ContainsFunc(v.versions(), func(version string) bool { return v.stored[version] != nil }) {
		return inapplicable("none of its earlier versions is served")
	}
	v.warnOfLostStatus(ctx)
	if err := v.lostFields(ctx, inTheUpgrade); err != nil {
		return err
	}
	for _, version := range v.versions() {
		// One that is refused fails `updatable`.
		if v.label(ctx, version, metav1.PatchOptions{}) != nil {
			continue
		}
		if err := v.lostFields(ctx, "when a label is set through "+version); err != nil {
			return err
		}
	}
	return nil
}

func (v *veteran) lostFields(ctx context.Context, occasion string) error {
	now := v.readAll(ctx)
	if len(now) == 0 {
		return errUnreadable
	}
	for _, version := range v.versions() {
		if v.stored[version] == nil || now[version] == nil {
			continue
		}
		for _, c := range droppedZeros(v.stored[version], now[version]) {
			// It is still gone on each later occasion.
			if prefix := version + "'s " + c.Path + ":"; !slices.ContainsFunc(v.warnings, func(w string) bool { return strings.HasPrefix(w, prefix) }) {
				v.warnf("%s's %s", version, describeZero(c, occasion))
			}
		}
		changes := slices.DeleteFunc(losses(v.stored[version], now[version]), func(c trace.Change) bool {
			return endstate.Within(c.Path, "status") || v.restless.covers(v.sample.ref(), c) ||
				occasion != inTheUpgrade && v.excused(version+"'s "+describeLoss(c))
		})
		if len(changes) > 0 {
			return &violation{
				summary:     andMore(fmt.Sprintf("%s's %s %s", version, describeLoss(changes[0]), occasion), len(changes)),
				differences: []endstate.Difference{{Object: v.sample.ref(), Problem: changed, Changes: changes}},
			}
		}
	}
	return nil
}

// warnOfLostStatus goes by the schema, since the manager may rightly change any of it.
func (v *veteran) warnOfLostStatus(ctx context.Context) {
	version, served := crd.Find(v.sample.definition, v.sample.resource.Version)
	if !served || v.stored[version.Name] == nil {
		return
	}
	if judge, err := crd.NewJudge(version); err == nil {
		dropped, _ := judge.Faults(ctx, v.stored[version.Name])
		for _, path := range dropped {
			if endstate.Within(path, "status") {
				v.warnf("%s is lost", path)
			}
		}
	}
}

func (v *veteran) reconciled(ctx context.Context) error {
	if v.watched && !v.observer.watches(v.sample.resource.GroupResource()) {
		return &violation{summary: "the manager no longer watches " + v.sample.resource.Resource}
	}
	if v.wasReady && v.awaited(v.verdict) {
		return &violation{summary: "it was ready, and is no longer: " + v.verdict.Cause}
	} else if v.awaited(v.verdict) {
		v.warnf("it is not ready, nor was it under %s, so it was checked only as far as it got: %s", v.upgradeFrom, v.verdict.Cause)
	}
	live, err := v.read(ctx, v.sample.resource.Version)
	if err != nil {
		return errUnreadable
	}
	if v.renewEdits(ctx, live); len(v.edits) == 0 || v.edit(ctx, v.api(), live.GetName(), v.edits[0]) != nil {
		return inapplicable("no valid change to the spec was found")
	}
	if err := v.pauseAmongOthers(ctx, v.quiet()); err != nil {
		return err
	}
	return v.expect(ctx, 0, v.patience, func() *violation {
		if v.reportsGeneration {
			return v.behind()
		}
		if v.answered && slices.Equal(v.edits[0].path, v.firstEdit.path) && !v.hasAnswered() {
			return &violation{summary: "a change to " + strings.Join(v.firstEdit.path, ".") + " no longer has any effect"}
		}
		return nil
	})
}

func (v *veteran) deletable(ctx context.Context) error {
	u := v.upgrade
	v.world.narrow([]types.UID{v.uid}, func(k known) bool {
		return u.leakedBefore[k.GetKind()] || !slices.ContainsFunc(v.brought, func(own known) bool { return own.ref() == k.ref() })
	})
	if err := v.removeSample(ctx); err != nil {
		return &violation{summary: err.Error()}
	}
	return v.expectGone(ctx, v.hold())
}

func (v *veteran) writesAccepted(context.Context) error {
	refused := slices.DeleteFunc(refusedWrites(v.journal.all()), func(entry trace.Entry) bool {
		return v.upgrade.concernedBy(entry) != v || v.refusedBefore[siteOfEntry(entry)]
	})
	if len(refused) == 0 {
		return nil
	}
	first := refused[0]
	summary := fmt.Sprintf("the manager's %s of %s is refused: %s", first.Request.Verb, first.Object.Resource, first.Request.Message)
	return &violation{summary: andMore(summary, len(refused)), trace: refused}
}

// concernedBy has only the message to go by if the write was to create something.
func (u *upgrade) concernedBy(entry trace.Entry) *veteran {
	var named *veteran
	for _, v := range u.veterans {
		name := v.sample.object.GetName()
		if v.has(entry.Object.Ref) {
			return v
		} else if strings.Contains(entry.Request.Message, name) && (named == nil || len(name) > len(named.sample.object.GetName())) {
			named = v
		}
	}
	return cmp.Or(named, u.veterans[0])
}

func siteOfEntry(entry trace.Entry) site {
	return site(entry.Request.Verb + "-" + entry.Object.Resource + "-" + entry.Request.Subresource)
}

// refusedWrites returns the manager's last attempt at each write that the cluster will not take as it is. One that was
// made good, as by deleting the object, is left out. So is one that RBAC refused, which has a property of its own.
func refusedWrites(entries []trace.Entry) (refused []trace.Entry) {
	for _, entry := range entries {
		r := entry.Request
		if r == nil || !r.Manager {
			continue
		}
		final := r.Outcome != trace.Refused && slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity}, r.Code)
		if !final && !r.Outcome.Altered() {
			continue
		}
		refused = slices.DeleteFunc(refused, func(earlier trace.Entry) bool {
			a, b := earlier.Object, entry.Object
			return a.Resource == b.Resource && a.Namespace == b.Namespace && earlier.Request.Subresource == r.Subresource &&
				(a.Name == b.Name || a.Name == "" && r.Outcome == trace.Created)
		})
		if final {
			refused = append(refused, entry)
		}
	}
	return refused
}
