package readiness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	kindPod   = "Pod"
	kindClaim = "PersistentVolumeClaim"
)

// Object is what the judgement keeps of an object. It holds no spec and no data.
type Object struct {
	trace.Ref
	UID    types.UID
	Owners []types.UID
	// Created and Changed are exact to the second.
	Created, Changed time.Time
	Deleting         bool
	Finalizers       []string

	Generation, Observed int64
	Conditions           []Condition
	// Own is what the object says of itself. Its state is empty if that is nothing.
	Own Standing
	// Passive may be set for a kind with no status, whose objects a manager may only read.
	Passive bool

	hasStatus bool
	// ended marks a pod or a Job that will not run again.
	ended bool
	// needs are what a pod cannot start without.
	needs []trace.Ref
}

// Standing is an object's own account of itself.
type Standing struct {
	State State
	// Label is a word or two for a list, such as "2/3 ready".
	Label string
	// Detail follows the object's name in a sentence.
	Detail string
	hint   string
}

func readMetadata(group, kind string, metadata metav1.Object) *Object {
	o := &Object{
		Ref: trace.Ref{Group: group, Kind: kind, Namespace: metadata.GetNamespace(), Name: metadata.GetName()},
		UID: metadata.GetUID(), Created: metadata.GetCreationTimestamp().Time, Generation: metadata.GetGeneration(),
		Finalizers: metadata.GetFinalizers(),
	}
	o.Changed = o.Created
	for _, owner := range metadata.GetOwnerReferences() {
		o.Owners = append(o.Owners, owner.UID)
	}
	for _, entry := range metadata.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(o.Changed) {
			o.Changed = entry.Time.Time
		}
	}
	if metadata.GetDeletionTimestamp() != nil {
		o.Deleting, o.Own = true, Standing{State: Progressing, Label: "Deleting", Detail: "is being deleted"}
		if len(o.Finalizers) > 0 {
			o.Own.Detail += ", and waits for the finalizer " + strings.Join(o.Finalizers, ", ")
		}
	}
	return o
}

// Read summarises an object of any kind, with any shape of status.
func Read(object *unstructured.Unstructured) *Object {
	return Kind{Resource: object.GroupVersionKind().GroupVersion().WithResource(""), Name: object.GetKind(), HasStatus: true}.Read(object)
}

func (o *Object) readStatus(object *unstructured.Unstructured) {
	status, _ := object.Object["status"].(map[string]any)
	if word, ok := object.Object["status"].(string); ok {
		status = map[string]any{"status": word}
	}
	o.hasStatus = len(status) > 0
	o.Observed, _ = status["observedGeneration"].(int64)
	o.Conditions = readConditions(status, o.Generation)
	switch {
	case o.Deleting:
	case !o.builtIn():
		o.Own = o.conventional(status)
	case o.Kind == kindPod:
		o.readPod(object)
	case o.Kind == kindClaim:
		o.readClaim(status)
	case o.Group == "apps" && o.Kind != "ControllerRevision", o.Kind == "Job":
		o.readWorkload(object, status)
	default:
		o.Own.Label, _ = status["phase"].(string)
	}
}

func (o *Object) builtIn() bool { return scheme.Scheme.IsGroupRegistered(o.Group) }

// name is how a cause speaks of the object.
func (o *Object) name() string {
	if o.Kind == kindClaim {
		return "claim " + o.Name
	}
	return o.Kind + " " + o.Name
}

func (o *Object) readPod(object *unstructured.Unstructured) {
	pod, err := manifest.Decode[corev1.Pod](object)
	if err != nil {
		return
	}
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			o.needs = append(o.needs, trace.Ref{Kind: kindClaim, Namespace: o.Namespace, Name: claim.ClaimName})
		}
	}
	for _, source := range kube.RequiredSources(pod) {
		o.needs = append(o.needs, trace.Ref{Kind: source.Kind, Namespace: o.Namespace, Name: source.Name})
	}

	phase, diagnosis := string(pod.Status.Phase), kube.DiagnosePod(pod)
	o.ended = pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	o.Own = Standing{State: Progressing, Label: phase, Detail: "is " + phase + ": " + diagnosis.Reason}
	switch {
	case diagnosis.Ready, pod.Status.Phase == corev1.PodSucceeded:
		o.Own = Standing{State: Ready, Label: phase}
	case pod.Status.Phase == corev1.PodFailed:
		o.Own.State, o.Own.Detail = Stuck, strings.TrimSuffix("has failed: "+pod.Status.Message, ": ")
	case diagnosis.Failed:
		o.Own.State = Stuck
	}
	if o.Own.hint = fmt.Sprintf("see `ctrldev kubectl describe pod -n %s %s`", o.Namespace, o.Name); diagnosis.Unpulled {
		o.Own.hint = diagnosis.Hint
	}
}

func (o *Object) readClaim(status map[string]any) {
	phase, _ := status["phase"].(string)
	switch o.Own = (Standing{State: Progressing, Label: phase, Detail: "has no volume"}); corev1.PersistentVolumeClaimPhase(phase) {
	case corev1.ClaimBound:
		o.Own.State, o.Own.Detail = Ready, ""
	case corev1.ClaimLost:
		o.Own.State, o.Own.Detail = Stuck, "has lost its volume"
	}
}

func (o *Object) readWorkload(object *unstructured.Unstructured, status map[string]any) {
	result, err := kstatus.Compute(object)
	if err != nil {
		return
	}
	o.Own = Standing{State: Progressing, Detail: "is not ready (" + result.Message + ")"}
	if wanted, found, _ := unstructured.NestedInt64(object.Object, "spec", "replicas"); found {
		ready, _ := status["readyReplicas"].(int64)
		if o.Own.Label = fmt.Sprintf("%d/%d ready", ready, wanted); ready < wanted {
			o.Own.Detail = fmt.Sprintf("has %d of %d pods ready", ready, wanted)
		}
	}
	switch result.Status {
	case kstatus.CurrentStatus:
		o.Own.State, o.Own.Detail = Ready, ""
	case kstatus.FailedStatus:
		o.Own.State, o.Own.Detail = Stuck, "has failed ("+result.Message+")"
	}
	if i := slices.IndexFunc(o.Conditions, func(c Condition) bool { return c.Status == "True" && (c.Type == "Complete" || c.Type == "Failed") }); i >= 0 {
		o.ended, o.Own.Label = true, o.Conditions[i].Type
	}
}
