package project

import (
	"context"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// installBundle takes the bundle's word for everything: what the project has elsewhere would hide what it lacks.
func (r *renderer) installBundle(ctx context.Context) error {
	r.find(Finding{Subject: "manifests", Value: "the bundle in " + r.tree.Rel(r.Config.Bundle), Evidence: bySetting, Setting: "bundle"})
	bundle, err := r.reader.Bundle(ctx, r.Config.Bundle)
	if err != nil {
		return err
	}
	at, err := bundle.Place(r.Config.InstallMode)
	if err != nil {
		return err
	}
	finding := Finding{Subject: "install mode", Value: at.String(), Evidence: bySetting, Setting: "install-mode"}
	if r.Config.InstallMode == "" {
		finding.Evidence = bundle.CSV.Name + " supports it"
	}
	r.find(finding)
	objects, notes, err := bundle.Install(at)
	r.result.Objects, r.result.Notes = objects, append(r.result.Notes, notes...)
	return failure.Hint(err, "correct the bundle")
}
