// Package bulb talks to the bulb service, and simulates it. It knows nothing of Kubernetes.
package bulb

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// timeout keeps a service that hangs from holding up every other Light.
const timeout = 5 * time.Second

// State is what a bulb is doing.
type State struct {
	Brightness int32 `json:"brightness"`
	Watts      int32 `json:"watts"`
}

// Client calls the bulb service at URL. Each call is safe to repeat.
type Client struct{ URL string }

// List returns every bulb, by its id.
func (c Client) List(ctx context.Context) (bulbs map[string]State, err error) {
	err = c.call(ctx, http.MethodGet, "", nil, &bulbs)
	return bulbs, err
}

// Set registers a bulb if it is new, and sets its brightness.
func (c Client) Set(ctx context.Context, id string, brightness int32) (state State, err error) {
	err = c.call(ctx, http.MethodPut, id, State{Brightness: brightness}, &state)
	return state, err
}

// Remove makes the service forget a bulb, if it knows it.
func (c Client) Remove(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodDelete, id, nil, nil)
}

func (c Client) call(ctx context.Context, method, id string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+"/bulbs/"+id, &encoded)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s", method, request.URL.Path, response.Status)
	}
	if result == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(result)
}
