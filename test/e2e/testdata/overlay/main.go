// This manager only serves webhooks. It uses no libraries, so it compiles at once.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"path/filepath"
)

type widget struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Metadata   json.RawMessage `json:"metadata"`
	Spec       struct {
		// Size, in v1, is Count in v2.
		Size  int `json:"size,omitempty"`
		Count int `json:"count,omitempty"`
	} `json:"spec"`
}

type request struct {
	UID               string   `json:"uid"`
	Object            widget   `json:"object"`
	Objects           []widget `json:"objects"`
	DesiredAPIVersion string   `json:"desiredAPIVersion"`
}

var hangUp = flag.Bool("hang-up", false, "drop each call of a webhook")

func main() {
	webhooks := flag.String("webhook-bind-address", ":9443", "where webhooks are served")
	probes := flag.String("health-probe-bind-address", ":8081", "where probes are served")
	certs := flag.String("webhook-cert-path", "", "directory of tls.crt and tls.key")
	flag.Parse()

	http.Handle("/validate", review(func(r request) map[string]any {
		return map[string]any{"allowed": r.Object.Spec.Size <= 10, "status": map[string]any{"message": "too large a widget"}}
	}))
	http.Handle("/convert", review(func(r request) map[string]any {
		for i := range r.Objects {
			w := &r.Objects[i]
			w.APIVersion, w.Spec.Size, w.Spec.Count = r.DesiredAPIVersion, w.Spec.Count, w.Spec.Size
		}
		return map[string]any{"convertedObjects": r.Objects, "result": map[string]any{"status": "Success"}}
	}))
	go func() {
		log.Fatal(http.ListenAndServeTLS(*webhooks, filepath.Join(*certs, "tls.crt"), filepath.Join(*certs, "tls.key"), nil))
	}()
	log.Fatal(http.ListenAndServe(*probes, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
}

func review(answer func(request) map[string]any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if *hangUp {
			panic(http.ErrAbortHandler)
		}
		var in struct {
			APIVersion, Kind string
			Request          request
		}
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		response := answer(in.Request)
		response["uid"] = in.Request.UID
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": in.APIVersion, "kind": in.Kind, "response": response})
	}
}
