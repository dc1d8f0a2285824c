// Package guest keeps ctrldev to its own things on a cluster that is someone else's.
//
// Every write of every ctrldev process passes the guard. That notes in a ledger what is needed to undo the write before it is sent,
// and refuses to change what the user has not agreed to take over.
package guest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/state"
)

const termsVersion = 1

// Dir is the directory of a project that is a guest. That it exists is what says so, and no damage to a file can undo that.
const Dir = "existing"

// Guest is a project on a cluster that it does not own.
type Guest struct{ dir string }

// Terms are what has been settled about the stay. Without their file they allow the least.
type Terms struct {
	// ID tells this project's objects from those of other people's ctrldev.
	ID string `json:"id"`
	// Namespace is the context's, if it names one. Confined says that the user has rights in no other.
	Namespace string `json:"namespace,omitempty"`
	Confined  bool   `json:"confined,omitempty"`
	// TakeOver lets the guard pass writes to objects that were there before.
	TakeOver bool `json:"takeOver,omitempty"`

	// Managers are the namespaces that the managers are in, the main one's first, and Samples those of the samples.
	Managers []string `json:"managers,omitempty"`
	Samples  []string `json:"samples,omitempty"`
	// Kinds are the project's own.
	Kinds []Kind `json:"kinds,omitempty"`
}

// Kind is one of the project's.
type Kind struct {
	schema.GroupVersionResource
	Namespaced bool
}

// Of returns nil unless the project with this state directory is a guest.
func Of(projectDir string) *Guest {
	g := &Guest{filepath.Join(projectDir, Dir)}
	if _, err := os.Stat(g.dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return g
}

// Terms returns them as they are now. Those of a nil Guest are empty.
func (g *Guest) Terms() (terms Terms) {
	if g != nil {
		_ = state.Load(filepath.Join(g.dir, "terms.json"), termsVersion, &terms)
	}
	return terms
}

// Agree changes the terms. It is for the holder of the project's lock.
func (g *Guest) Agree(change func(*Terms)) error {
	terms := g.Terms()
	change(&terms)
	return state.Save(filepath.Join(g.dir, "terms.json"), termsVersion, terms)
}

// Confinement is the only namespace that may be looked at, or empty for all.
func (t Terms) Confinement() string {
	if t.Confined {
		return t.Namespace
	}
	return ""
}

// Namespaces are those that the project has something in.
func (t Terms) Namespaces() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Managers, t.Samples))))
}

// Has reports whether a resource is one of the project's kinds.
func (t Terms) Has(resource schema.GroupResource) bool {
	return slices.ContainsFunc(t.Kinds, func(kind Kind) bool { return kind.GroupResource() == resource })
}

// Name returns the name for one of ctrldev's own objects, which on a shared cluster must be nobody else's.
func (t Terms) Name(name string) string { return strings.TrimSuffix(name+"-"+t.ID, "-") }

// SampleNamespace is where the samples go that name none, given where they would on a cluster of ctrldev's own.
func (t Terms) SampleNamespace(usual string) string {
	if t.Confined || usual == metav1.NamespaceDefault {
		return cmp.Or(t.Namespace, usual)
	}
	return usual
}
