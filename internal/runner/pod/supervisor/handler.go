package main

import (
	"encoding/json"
	"net/http"
)

func handler(c *child) http.Handler {
	action := func(do func(*http.Request) error) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if err := do(r); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		}
	}
	mux := http.NewServeMux()
	mux.Handle("PUT /binary", action(func(r *http.Request) error { return install(r.Body, c.binary) }))
	mux.Handle("POST /fetch", action(func(r *http.Request) error { return fetch(r, c.binary) }))
	mux.Handle("POST /start", action(func(*http.Request) error { return c.start() }))
	mux.Handle("POST /stop", action(func(*http.Request) error { c.stop(); return nil }))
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
