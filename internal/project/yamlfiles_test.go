package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/project"
)

func TestNoDeploymentIsPassedOver(t *testing.T) {
	const clean = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: own}\nspec: {template: {spec: {containers: [{name: manager, image: mine}]}}}\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	for text, want := range map[string]string{
		wide: "mine",
		strings.Replace(clean, "Deployment", "DEPLOYMENT", 1): "must be written Deployment",
	} {
		for _, kustomized := range []bool{false, true} {
			root := t.TempDir()
			files := map[string]string{"go.mod": defaultGoMod, "main.go": "package main\n\nfunc main() {}\n", "deploy/operator.yaml": text}
			if kustomized {
				files["deploy/kustomization.yaml"] = "resources: [operator.yaml]\n"
			}
			must(t, os.Mkdir(filepath.Join(root, "deploy"), 0o755))
			for name, content := range files {
				must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
			}
			p, err := project.Load(t.Context(), root, config.Operator{Main: root})
			must(t, err)
			if rendered, err := p.Render(t.Context()); !strings.Contains(fmt.Sprint(rendered.Managers, err), want) {
				t.Errorf("with a kustomization: %t: got %v and %v, want %s", kustomized, rendered.Managers, err, want)
			}
		}
	}
}
