package generate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/generate/protoapi"
	"github.com/ctrldev/ctrldev/internal/project"
)

// ProtoInputs returns the roots of the .proto files, and the files that are read, as last seen. Any may be outside the module.
func (g *Generator) ProtoInputs() (roots, files []string) {
	g.mu.Lock()
	sources := g.protos
	g.mu.Unlock()
	files, _ = sources.Inputs()
	// A root around the module may be all of a large repository.
	roots = slices.DeleteFunc(slices.Clone(sources.Roots), func(root string) bool { return isWithin(g.project.Root, root) })
	return roots, append(files, sources.Configs...)
}

func (j *job) protoProject() protoapi.Input {
	return protoapi.Input{Tree: j.inputs.tree, Sources: j.generators.Proto, CRDDir: j.generators.CRDDir}
}

// runProto writes the protobuf APIs into root, and returns their files.
func (j *job) runProto(ctx context.Context, root string, progress func(string, ...any)) (files []string, err error) {
	j.ui.Debugf("Compiling the .proto files")
	output, err := j.protoProject().Generate(ctx, func() (string, error) { return j.protocGenGo(ctx, progress) })
	if err != nil {
		return nil, err
	}
	for _, warning := range output.Warnings() {
		j.once.Say(j.ui.Warnf, warning)
	}
	for _, name := range output.Names() {
		files = append(files, filepath.Join(root, name))
	}
	return files, output.Write(root)
}

func (j *job) protocGenGo(ctx context.Context, progress func(string, ...any)) (string, error) {
	version := j.generators.ProtocGenGo
	if version == "" {
		return "", failure.Hint(errors.New("go.mod does not require "+project.Protobuf+", whose version is also that of protoc-gen-go"), "run `go get %s`", project.Protobuf)
	}
	progress("building protoc-gen-go %s", version)
	defer progress("")
	path, err := build.HostTool(ctx, j.home, project.Protobuf+"/cmd/protoc-gen-go", version)
	if err == nil || ctx.Err() != nil {
		return path, ctx.Err()
	}
	err = fmt.Errorf("protoc-gen-go %s (from go.mod) cannot be built: %w", version, err)
	return "", unavailable{failure.Hint(err, "check the network and GOPROXY")}
}
