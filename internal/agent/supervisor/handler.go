package main

import (
	"encoding/json"
	"net"
	"net/http"
)

// delveSuffix, after the binary's path, names Delve's socket. A port would be open to every port-forward.
const delveSuffix = ".delve"

func handler(c *child, seed string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("PUT /binary", action(func(_ http.ResponseWriter, r *http.Request) error { return patch(r, c.binary, seed) }))
	mux.Handle("POST /fetch", action(func(_ http.ResponseWriter, r *http.Request) error { return fetch(r, c.binary) }))
	mux.Handle("POST /start", action(func(http.ResponseWriter, *http.Request) error { return c.start() }))
	mux.HandleFunc("POST /stop", func(http.ResponseWriter, *http.Request) { c.stop() })
	mux.Handle("GET /delve", action(func(w http.ResponseWriter, _ *http.Request) error {
		delve, err := net.Dial("unix", c.binary+delveSuffix)
		if err != nil {
			return err
		}
		return splice(w, delve)
	}))
	// The state now, and again after each change, for as long as the caller listens.
	mux.HandleFunc("GET /states", func(w http.ResponseWriter, r *http.Request) {
		for {
			state, changed := c.observe()
			if json.NewEncoder(w).Encode(state) != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
			select {
			case <-changed:
			case <-r.Context().Done():
				return
			}
		}
	})
	return mux
}
