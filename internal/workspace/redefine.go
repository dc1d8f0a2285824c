package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	// judgedObjects and judgingLimit bound what a save waits for.
	judgedObjects = 500
	judgingLimit  = 3 * time.Second
	shownFaults   = 3
)

// warnOfRedefinition is called before a CRD that the cluster has is applied anew, while its objects still have every field.
func (w *Workspace) warnOfRedefinition(ctx context.Context, client *kube.Client, definition *unstructured.Unstructured) {
	ctx, cancel := context.WithTimeout(ctx, judgingLimit)
	defer cancel()
	harms, err := harmsOf(ctx, client, definition)
	if err != nil {
		w.UI.Debugf("The objects of %s were not compared with its new schema: %v", definition.GetName(), err)
	}
	if len(harms) == 0 {
		return
	}
	var lines []string
	for _, harm := range slices.Sorted(maps.Keys(harms)) {
		lines = append(lines, term.Shorten(manifest.Summarize(harms[harm])+": "+harm, textLimit))
	}
	if more := len(lines) - shownFaults; more > 0 {
		lines = append(lines[:shownFaults], fmt.Sprintf("… and %d more", more))
	}
	w.UI.Warnf("the new schema of %s does not fit objects in the cluster, so changes to them may be refused and their deletion may hang:\n  %s\n  next: %s",
		definition.GetName(), strings.Join(lines, "\n  "),
		"if users have such objects, keep their fields and give new ones a default; `ctrldev check --upgrade-from REF` shows what they would meet")
}

// harmsOf maps each thing that a new definition would find wrong, and the present one does not, to the objects that it concerns.
func harmsOf(ctx context.Context, client *kube.Client, definition *unstructured.Unstructured) (map[string][]string, error) {
	live, err := client.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).Get(ctx, definition.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	both, err := crd.Among(manifest.Set{live, definition})
	if err != nil || len(crd.Compare(both[:1], both[1:])) == 0 {
		return nil, err
	}
	// The first is the stored one, which needs no webhook.
	old := crd.Served(both[0])
	if len(old) == 0 {
		return nil, nil
	}
	now, served := crd.Find(both[1], old[0].Name)
	if !served {
		return nil, nil
	}
	before, beforeErr := crd.NewJudge(old[0])
	after, afterErr := crd.NewJudge(now)
	list, err := client.Dynamic.Resource(crd.Resource(both[0], old[0])).List(ctx, metav1.ListOptions{Limit: judgedObjects})
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return nil, err
	}
	harms := map[string][]string{}
	for _, object := range list.Items {
		_, known := before.Faults(ctx, &object)
		dropped, invalid := after.Faults(ctx, &object)
		invalid = slices.DeleteFunc(invalid, func(fault string) bool { return slices.Contains(known, fault) })
		for _, path := range dropped {
			invalid = append(invalid, path+" is lost")
		}
		for _, harm := range invalid {
			harms[harm] = append(harms[harm], strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/"))
		}
	}
	// A rule that was cut short looks as if it had failed.
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return harms, nil
}
