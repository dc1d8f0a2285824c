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
	Failure *childError
}

// childError is what callers ask of an error, in a form that can cross a pipe.
type childError struct {
	Message  string
	Hints    []string
	NotExist bool
}

func (e *childError) Error() string        { return e.Message }
func (e *childError) Is(target error) bool { return e.NotExist && target == fs.ErrNotExist }

func (r *Reader) kustomizeInChild(ctx context.Context, dir string) (manifest.Set, error) {
	request, err := json.Marshal(kustomizeRequest{*r, dir})
	if err != nil {
		return nil, err
	}
	cmd := proc.Tool(ctx, KustomizeTool)
	cmd.Stdin = bytes.NewReader(request)
	text, err := proc.Output(cmd)
	if err != nil {
		return nil, err
	}
	var response kustomizeResponse
	if err := json.Unmarshal(text, &response); err != nil {
		return nil, err
	}
	if r.record(response.Inputs...); response.Failure == nil {
		return response.Objects, nil
	}
	err = response.Failure
	for _, hint := range response.Failure.Hints {
		err = failure.Hint(err, "%s", hint)
	}
	return nil, err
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
		response.Failure = &childError{err.Error(), failure.Hints(err), errors.Is(err, fs.ErrNotExist)}
	}
	return json.NewEncoder(out).Encode(response)
}
