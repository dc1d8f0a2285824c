package deploy

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestMissingKinds(t *testing.T) {
	const (
		complaint = "if kind is a CRD, it should be installed before calling Start"
		console   = "ERROR\t" + complaint + "\t" + `{"error": "no matches for kind \"Widget\" in version \"example.com/v1\""}` + "\n"
		asJSON    = `{"msg":"` + complaint + `","error":"no matches for kind \"Gadget\" in version \"my-tools.example.com/v1beta1\""}` + "\n"
		// A manager may well ask for a kind that it can do without.
		optional = `INFO skipping routes: no matches for kind "Route" in version "example.com/v1"` + "\n"
	)
	want := []schema.GroupVersionKind{{Kind: "Widget", Group: "example.com", Version: "v1"}, {Kind: "Gadget", Group: "my-tools.example.com", Version: "v1beta1"}}
	if got := MissingKinds(console+optional+asJSON+console, false); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	const (
		reconcile = `{"msg":"Reconciler error","error":"creating: no matches for kind \"Widget\" in version \"example.com/v1\""}` + "\n"
		fatal     = `panic: indexing: no matches for kind "Widget" in version "example.com/v1"` + "\n"
	)
	const noGroup = "failed to get informer from cache: unable to retrieve the complete list of server APIs: example.com/v1: the server could not find it"
	if got := MissingKinds(noGroup, false); !slices.Equal(got, []schema.GroupVersionKind{{Group: "example.com", Version: "v1"}}) {
		t.Errorf("of a missing group: got %v", got)
	}
	if got := MissingKinds(reconcile, false); !slices.Equal(got, want[:1]) {
		t.Errorf("of a failed reconcile: got %v, want %v", got, want[:1])
	}
	if got := MissingKinds(optional+strings.Repeat("INFO started\n", lastWords)+fatal, true); !slices.Equal(got, want[:1]) {
		t.Errorf("of an exit: got %v, want %v", got, want[:1])
	}
}
