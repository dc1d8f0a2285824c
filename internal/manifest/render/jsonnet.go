package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// JsonnetTool is the linked program that reads a Jsonnet as JSON, and writes a JsonnetResponse.
// Only the end of its process can stop an evaluation.
const JsonnetTool = "jsonnet"

// jsonnetPatience keeps a program that never ends from holding up `dev` for good.
const jsonnetPatience = 2 * time.Minute

// Jsonnet is a program and what it is given.
type Jsonnet struct {
	File string
	// Libraries are searched for imports, the last first.
	Libraries []string
	// Variables are for std.extVar, and Arguments for a program that is a function.
	Variables, Arguments map[string]string
}

// JsonnetResponse is a program's objects, or why there are none.
type JsonnetResponse struct {
	Objects manifest.Set
	// Digests has each file that was imported, and without a digest each place where one was looked for in vain.
	Digests map[string]string
	Failure *ChildError
}

// Jsonnet evaluates a program, and returns the objects at any depth of its output.
func (r *Reader) Jsonnet(ctx context.Context, program Jsonnet) (manifest.Set, error) {
	request, err := json.Marshal(program)
	if err != nil {
		return nil, err
	}
	name, settings := "jsonnet-"+state.Digest(program.File), state.Digest(string(request))
	if objects, ok := r.cached(name, settings); ok {
		return objects, nil
	}
	r.record(program.File)

	limited, cancel := context.WithTimeout(ctx, jsonnetPatience)
	defer cancel()
	var response JsonnetResponse
	if err := askChild(limited, JsonnetTool, request, &response); err != nil {
		if ctx.Err() == nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
			return nil, failure.Hint(fmt.Errorf("%s has not finished after %s", program.File, jsonnetPatience), "look for a recursion that never ends")
		}
		return nil, err
	}
	r.record(slices.Sorted(maps.Keys(response.Digests))...)
	if response.Failure != nil {
		return nil, response.Failure.hinted()
	}
	r.cache(name, settings, response.Digests, response.Objects)
	return response.Objects, nil
}
