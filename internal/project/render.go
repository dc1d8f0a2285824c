package project

import (
	"context"
	"fmt"
	"strings"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// Rendered is the project's own manifests, as objects.
type Rendered struct {
	// Objects always has the project's CRDs and a workload for each manager.
	Objects manifest.Set
	// Managers are the containers that keep a program of the project running, the main one first.
	Managers []Manager
	// Images are those that hold the project's programs, the main manager's first.
	Images []Image
	// Spared are the containers that the user wants left as they are.
	Spared []manifest.Ref
	// Inputs are the files that were read, and the directories that were listed.
	Inputs []string
	// Notes and Findings add to the Project's.
	Notes    []string
	Findings []Finding
}

// Render reads the manifests as they are now. Even with an error it returns the Inputs and the
// Findings so far, so that a caller can watch for the repair.
func (p *Project) Render(ctx context.Context) (*Rendered, error) {
	r := &renderer{Project: p, reader: &render.Reader{CacheDir: p.CacheDir}}
	err := r.render(ctx)
	r.result.Inputs = r.reader.Inputs
	return &r.result, err
}

type renderer struct {
	*Project
	reader *render.Reader
	result Rendered
}

// find and notef hide the Project's: rendering happens again and again, and leaves it as it is.
func (r *renderer) find(finding Finding) { r.result.Findings = append(r.result.Findings, finding) }

func (r *renderer) notef(format string, args ...any) {
	r.result.Notes = append(r.result.Notes, fmt.Sprintf(format, args...))
}

func (r *renderer) render(ctx context.Context) error {
	origin, err := r.chooseOrigin()
	if err != nil {
		return err
	}
	if origin.bundle != "" {
		if err := r.installBundle(ctx); err != nil {
			return err
		}
		return r.findContainer()
	}
	r.findOrigin(origin)
	if r.result.Objects, err = origin.read(ctx, r.Project, r.reader); err != nil {
		return err
	}
	r.fillPlaceholders(false)
	if err := r.addCRDs(); err != nil {
		return err
	}
	return r.findContainer()
}

func (r *renderer) findOrigin(origin origin) {
	finding := Finding{Subject: "manifests", Value: origin.describe(r.Project), Evidence: origin.evidence, Alternatives: origin.rivals, Setting: "overlay"}
	if origin.jsonnet != nil {
		finding.Setting = "jsonnet"
	}
	if len(origin.rivals) > 0 {
		r.notef("the manifests are taken from %s and not from %s; --%s settles it", finding.Value, list(origin.rivals), finding.Setting)
	}
	switch {
	case finding.Value == "":
		finding.Evidence = "no kustomization or plain YAML has a Deployment"
	case len(origin.charts) > 0:
		finding.Setting = "chart"
	}
	r.find(finding)
	if charts := r.charts(); len(charts) > 0 && len(origin.charts) == 0 {
		r.find(Finding{Subject: "chart", Evidence: "a chart is rendered only on request", Alternatives: charts, Setting: "chart"})
	}
}

// dnsLabel turns a name into one that any kind of object can have.
func dnsLabel(name string) string {
	const maxLength = 40
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	label := strings.Join(words, "-")
	if label = strings.Trim(label[:min(len(label), maxLength)], "-"); label == "" {
		return "operator"
	}
	return label
}
