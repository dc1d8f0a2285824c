// Package jsonnet is the program behind render.JsonnetTool: it evaluates Jsonnet, and finds the objects in the output.
package jsonnet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	gojsonnet "github.com/google/go-jsonnet"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// shownCallers is how many places an error names besides its own.
const shownCallers = 4

// Serve answers the one request of a render.Reader in the parent process.
func Serve(in io.Reader, out io.Writer) error {
	var program render.Jsonnet
	if err := json.NewDecoder(in).Decode(&program); err != nil {
		return err
	}
	files := newImporter(program.Libraries)
	objects, err := evaluate(program, files)
	response := render.JsonnetResponse{Objects: objects, Digests: files.digests}
	if err != nil {
		response.Failure = &render.ChildError{Message: err.Error(), Hints: failure.Hints(err), NotExist: errors.Is(err, fs.ErrNotExist)}
	}
	return json.NewEncoder(out).Encode(response)
}

func evaluate(program render.Jsonnet, files *importer) (manifest.Set, error) {
	vm := gojsonnet.MakeVM()
	vm.Importer(files)
	vm.SetTraceOut(io.Discard)
	for _, function := range natives() {
		vm.NativeFunction(function)
	}
	for name, value := range program.Variables {
		vm.ExtVar(name, value)
	}
	for name, value := range program.Arguments {
		vm.TLAVar(name, value)
	}

	node, _, err := vm.ImportAST("", program.File)
	if err != nil {
		return nil, explain(program.File, err)
	}
	output, err := vm.Evaluate(node)
	if err != nil {
		return nil, explain(program.File, err)
	}
	if len(output) > manifest.MaxFileSize {
		return nil, manifest.TooLarge("the output of " + program.File)
	}
	objects, err := objectsIn([]byte(output))
	if err == nil && len(objects) == 0 {
		err = errors.New("it has no objects")
	}
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("the output of %s: %w", program.File, err),
			"give objects, or lists and maps of them; hide any other field with `::`")
	}
	return objects, nil
}

// explain starts an error with the file and line at fault, and ends it with the next step.
func explain(file string, err error) error {
	message := err.Error()
	var runtime gojsonnet.RuntimeError
	if errors.As(err, &runtime) {
		places := placesOf(runtime)
		if len(places) == 0 {
			places = []string{file}
		}
		message = strings.Join(append([]string{places[0] + ": " + runtime.Msg}, places[1:]...), "\n  from ")
	}
	hint := "correct the Jsonnet"
	switch {
	case strings.Contains(message, "Undefined external variable"):
		hint = "give it with --ext-str NAME=VALUE, or the key ext-str"
	case strings.Contains(message, "Missing argument") && !strings.Contains(message, "\n"):
		hint = "give a top-level argument with --tla-str NAME=VALUE, or the key tla-str"
	case strings.Contains(message, notFound):
		hint = "correct the import, run `jb install` if it is a library's, or name its directory with --jpath"
	}
	return failure.Hint(errors.New(message), "%s", hint)
}

// placesOf returns the lines of the user's files that led to an error, the innermost first.
func placesOf(err gojsonnet.RuntimeError) (places []string) {
	for _, frame := range slices.Backward(err.StackTrace) {
		if frame.Loc.File == nil || !frame.Loc.IsSet() || strings.HasPrefix(string(frame.Loc.File.DiagnosticFileName), "<") {
			continue
		}
		place := fmt.Sprintf("%s:%d", frame.Loc.File.DiagnosticFileName, frame.Loc.Begin.Line)
		if len(places) <= shownCallers && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places
}
