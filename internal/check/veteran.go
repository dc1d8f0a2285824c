package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// upgradeLabel is the one that a sample is given, to have it written through each version.
const upgradeLabel = "ctrldev.dev/upgrade"

// veteran is a sample of the earlier release, which lives through the upgrade.
type veteran struct {
	*findings
	upgrade *upgrade
	uid     types.UID

	// stored has the sample in each version, and children and pods the rest, as they were before the upgrade.
	stored         map[string]*unstructured.Unstructured
	children, pods []known
	wasReady       bool
	restless       restlessness

	// brought are the children that it had before any restart. Those that came later without an owner may be the manager's own.
	brought []known

	// flaws are the results of a life under the earlier release alone, and nil until that is over. What fails there is not the upgrade's fault.
	flaws map[Property]Result
	// oldFaults are those of that life that concern one version or field, and so excuse no other.
	oldFaults []string
	// refusedBefore are the writes that the cluster refused in that life.
	refusedBefore map[site]bool
	// firstEdit is the change to the spec that was made in it, if any, and answered says that the manager wrote something then.
	firstEdit *leaf
	answered  bool
}

func (v *veteran) has(object trace.Ref) bool {
	return object == v.sample.ref() || slices.ContainsFunc(v.children, func(k known) bool { return k.ref() == object })
}

// rehearse does to the sample under the earlier release all that will be done to it after the upgrade.
func (v *veteran) rehearse(ctx context.Context) error {
	v.begin(ctx)
	if err := v.arrive(ctx, v.settleTime); err != nil {
		return err
	}
	if err := v.acquaint(ctx); err != nil {
		return err
	}
	v.stored = v.readAll(ctx)
	for _, step := range []struct {
		property Property
		verify   func(context.Context) error
	}{{readable, v.readable}, {updatable, v.acceptsLabels}, {keepsFields, v.keepsFields}, {reconciled, v.rehearseEdit}} {
		if err := v.try(ctx, step.property, step.verify); err != nil {
			return err
		}
	}
	v.refusedBefore = map[site]bool{}
	for _, entry := range refusedWrites(v.journal.all()) {
		v.refusedBefore[siteOfEntry(entry)] = true
	}
	if err := v.try(ctx, deletable, v.rehearseDeletion); err != nil {
		return err
	}
	v.flaws, v.results = v.results, map[Property]Result{}
	return v.reset(ctx, 0)
}

func (v *veteran) arrive(ctx context.Context, quiet time.Duration) error {
	if err := v.create(ctx, v.sample.object); err != nil {
		return err
	}
	if err := v.pauseAmongOthers(ctx, quiet); err != nil {
		return err
	}
	return v.awaitRest(ctx, quiet)
}

func (v *veteran) pauseAmongOthers(ctx context.Context, quiet time.Duration) error {
	if _, waived := v.waiver(settles, v.sample); waived {
		return v.pause(ctx, quiet)
	}
	return v.upgrade.pauseAll(ctx, quiet)
}

// awaitRest is the second half of endure. Retries of a write that fails do not count here: `writes accepted` tells of them.
func (v *veteran) awaitRest(ctx context.Context, quiet time.Duration) error {
	if moved, err := v.awaitReady(ctx, quiet); err != nil || !moved {
		return err
	}
	return v.pauseAmongOthers(ctx, quiet)
}

func (v *veteran) rehearseEdit(ctx context.Context) error {
	if len(v.edits) == 0 || v.edit(ctx, v.api(), v.sample.object.GetName(), v.edits[0]) != nil {
		return nil
	}
	v.firstEdit = new(v.edits[0])
	err := v.pauseAmongOthers(ctx, v.settleTime)
	v.answered, v.reportsGeneration = v.hasAnswered(), v.reportsGeneration && v.behind() == nil
	return err
}

// hasAnswered reports whether the manager has changed anything since check last did.
func (v *veteran) hasAnswered() bool {
	for _, entry := range slices.Backward(v.journal.all()) {
		if r := entry.Request; r != nil && r.Outcome.Altered() {
			return r.Manager
		}
	}
	return false
}

// rehearseDeletion notes the kinds that the earlier release leaves behind, as many do on purpose, and fails only for anything worse.
func (v *veteran) rehearseDeletion(ctx context.Context) error {
	if err := v.removeSample(ctx); err != nil {
		return err
	}
	err := v.expectGone(ctx, v.hold())
	_, stays := v.live()
	left := v.world.children()
	if !errors.As(err, new(*violation)) || stays || len(left) == 0 || slices.ContainsFunc(left, func(k known) bool { return k.GetDeletionTimestamp() != nil }) {
		return err
	}
	for _, k := range left {
		v.upgrade.leakedBefore[k.GetKind()] = true
	}
	return nil
}

// moveIn creates the sample to stay.
func (v *veteran) moveIn(ctx context.Context) error {
	if err := v.arrive(ctx, v.quiet()); err != nil {
		return err
	}
	live, exists := v.live()
	if !exists {
		return &violation{summary: "it is deleted once it has been reconciled"}
	}
	v.uid, v.brought = live.GetUID(), v.world.children()
	v.children = v.brought
	return nil
}

// remember keeps what the upgrade will be judged against.
func (v *veteran) remember(ctx context.Context) {
	v.upgrade.attendTo(v)
	v.stored, v.children, v.pods = v.readAll(ctx), v.world.children(), v.runningPods()
	v.wasReady = !v.awaited(v.verdict)
}

// versions returns those in which the sample's kind is served, the stored one first.
func (v *veteran) versions() (names []string) {
	if v.sample.definition == nil {
		return []string{v.sample.resource.Version}
	}
	for _, version := range crd.Served(v.sample.definition) {
		names = append(names, version.Name)
	}
	return names
}

func (v *veteran) read(ctx context.Context, version string) (object *unstructured.Unstructured, err error) {
	err = persist(func() error {
		object, err = v.apiIn(version).Get(ctx, v.sample.object.GetName(), metav1.GetOptions{})
		return err
	})
	return object, err
}

// readAll leaves out the versions that `readable` fails for.
func (v *veteran) readAll(ctx context.Context) map[string]*unstructured.Unstructured {
	objects := map[string]*unstructured.Unstructured{}
	for _, version := range v.versions() {
		if object, err := v.read(ctx, version); err == nil {
			objects[version] = object
		}
	}
	return objects
}

// adoptKinds has the sample go by the upgraded CRD, and by another version if its own is no longer served.
func (v *veteran) adoptKinds() {
	s := *v.sample
	s.definition = v.kinds.custom[s.object.GroupVersionKind().GroupKind()]
	version, served := crd.Find(s.definition, s.resource.Version)
	if all := crd.Served(s.definition); !served && len(all) > 0 {
		version, served = all[0], true
	}
	if served {
		s.resource.Version, s.schema = version.Name, new(crd.SchemaOf(version))
	}
	v.sample = &s
}

// excused reports whether the earlier release has the same fault. While that one runs, it learns them all.
func (v *veteran) excused(fault string) bool {
	if v.flaws == nil {
		v.oldFaults = append(v.oldFaults, fault)
	} else if !slices.Contains(v.oldFaults, fault) {
		return false
	}
	if warning := fmt.Sprintf("%s, as under %s", fault, v.upgradeFrom); !slices.Contains(v.warnings, warning) {
		v.warnings = append(v.warnings, warning)
	}
	return true
}

func (v *veteran) unlessFlawed(ctx context.Context, property Property, verify func(*veteran, context.Context) error) error {
	err := verify(v, ctx)
	if flaw := v.flaws[property]; flaw.Outcome == Failed && errors.As(err, new(*violation)) {
		return inapplicable(fmt.Sprintf("it fails under %s too: %s", v.upgradeFrom, flaw.Reason))
	}
	return err
}
