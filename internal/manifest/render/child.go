package render

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// KustomizeTool is the linked program that calls ServeKustomize. It renders the kustomizations of which kustomize warns
// straight to the process's stderr: of deprecated fields, and that sortOptions overrides a flag which nobody gave.
// Both work, and a project would be told so on every save.
const KustomizeTool = "kustomize"

// errWouldWarn stops a rendering that is for KustomizeTool.
var errWouldWarn = errors.New("kustomize would write a warning")

type kustomizeRequest struct {
	Reader Reader
	Dir    string
}

type kustomizeResponse struct {
	Objects manifest.Set
	Inputs  []string
	Failure *ChildError
}

// ChildError is what callers ask of an error, in a form that can cross a pipe.
type ChildError struct {
	Message  string
	Hints    []string
	NotExist bool
}

func (e *ChildError) Error() string { return e.Message }

// Is keeps it known that a file was missing.
func (e *ChildError) Is(target error) bool { return e.NotExist && target == fs.ErrNotExist }

// hinted returns the error as the child had it, or nil for nil.
func (e *ChildError) hinted() error {
	if e == nil {
		return nil
	}
	var err error = e
	for _, hint := range e.Hints {
		err = failure.Hint(err, "%s", hint)
	}
	return err
}

// askChild gives a linked program one request, and decodes its answer.
func askChild(ctx context.Context, tool string, request []byte, response any) error {
	cmd := proc.Tool(ctx, tool)
	cmd.Stdin = bytes.NewReader(request)
	text, err := proc.Output(cmd)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, response)
}

func (r *Reader) kustomizeInChild(ctx context.Context, dir string) (manifest.Set, error) {
	request, err := json.Marshal(kustomizeRequest{*r, dir})
	if err != nil {
		return nil, err
	}
	var response kustomizeResponse
	if err := askChild(ctx, KustomizeTool, request, &response); err != nil {
		return nil, err
	}
	r.record(response.Inputs...)
	return response.Objects, response.Failure.hinted()
}

// ServeKustomize answers the one request of a Reader in the parent process.
func ServeKustomize(ctx context.Context, in io.Reader, out io.Writer) error {
	var request kustomizeRequest
	if err := json.NewDecoder(in).Decode(&request); err != nil {
		return err
	}
	request.Reader.mayWarn = true
	objects, err := request.Reader.kustomize(ctx, request.Dir)
	response := kustomizeResponse{Objects: objects, Inputs: request.Reader.Inputs}
	if err != nil {
		response.Failure = &ChildError{err.Error(), failure.Hints(err), errors.Is(err, fs.ErrNotExist)}
	}
	return json.NewEncoder(out).Encode(response)
}
