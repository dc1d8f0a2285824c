package project

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/generate/protosource"
)

// Protobuf is the module of protoc-gen-go, and of the library that its code needs.
const Protobuf = "google.golang.org/protobuf"

const defaultCRDDir = "config/crd/bases"

var crdOutput = regexp.MustCompile(`output:crd:(?:artifacts:config|dir)=["']?([^\s"'$,]+)(?:[\s"',]|$)`)

func (p *Project) findProto() {
	g := &p.Generators
	if g.Proto = protosource.Find(p.tree); !g.Proto.Exist() {
		return
	}
	g.CRDDir = p.crdDir()
	g.ProtocGenGo, _ = p.tree.Module.Version(Protobuf)
	if g.Proto.Err != nil {
		p.notef("the protobuf APIs cannot be generated: %v", g.Proto.Err)
	}
	if len(g.Proto.Marked) == 0 {
		return
	}

	var files []string
	for _, file := range g.Proto.Marked {
		files = append(files, file.Path)
	}
	p.find(Finding{Subject: "protobuf APIs", Value: list(p.rels(files)), Evidence: "the marker +" + protosource.KindMarker + " is there; the CRDs go to " + g.CRDDir})
	roots := Finding{Subject: "proto roots", Value: list(p.rels(g.Proto.Roots)), Evidence: "there is no buf.yaml, so imports start from the module's directory"}
	if len(g.Proto.Configs) > 0 {
		roots.Evidence = "read from " + list(p.rels(g.Proto.Configs))
	}
	p.find(roots)
	p.find(Finding{Subject: "protoc-gen-go", Value: g.ProtocGenGo, Evidence: "it has the version of " + Protobuf + " in go.mod"})
}

// crdDir returns the directory in which the project has controller-gen put its CRDs.
func (p *Project) crdDir() string {
	commands := slices.Concat(p.Generators.Commands, p.makefile.recipe(p.Generators.ManifestsTarget))
	if match := crdOutput.FindStringSubmatch(strings.Join(commands, "\n")); match != nil {
		if dir := p.tree.Rel(p.abs(match[1])); filepath.IsLocal(dir) {
			return dir
		}
	}
	return defaultCRDDir
}
