package guest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/state"
)

const entryVersion = 1

// Address says where an object is.
type Address struct {
	Resource  schema.GroupVersionResource `json:"resource"`
	Namespace string                      `json:"namespace,omitempty"`
	Name      string                      `json:"name"`
}

func (a Address) String() string { return a.Resource.Resource + " " + path.Join(a.Namespace, a.Name) }

// Entry is the ledger's page for one object.
type Entry struct {
	Address
	// UID is empty from before an object is created until that is known to have worked.
	UID types.UID `json:"uid,omitempty"`
	// Noted is when that began.
	Noted time.Time `json:"noted,omitzero"`
	// Original is the object as it was before ctrldev first changed it, and nil if ctrldev made it.
	Original *unstructured.Unstructured `json:"original,omitempty"`
	// Written is such an object after the last change, unless that was interrupted.
	Written *unstructured.Unstructured `json:"written,omitempty"`
}

// Concerns reports whether live is the object of the entry, and not another of its name.
func (e *Entry) Concerns(live metav1.Object) bool {
	if e == nil || e.UID != "" {
		return e != nil && e.UID == live.GetUID()
	}
	// Another person's ctrldev has the same field managers. This allows for the cluster's clock.
	const window = 2 * time.Minute
	return live.GetCreationTimestamp().Sub(e.Noted).Abs() < window && slices.ContainsFunc(live.GetManagedFields(), ByCtrldev)
}

// ByCtrldev reports whether fields were written by one of ctrldev's field managers.
func ByCtrldev(entry metav1.ManagedFieldsEntry) bool {
	return strings.HasPrefix(entry.Manager, "ctrldev")
}

// Each object has a file of its own, so that processes need not take turns.
func (g *Guest) page(at Address) string {
	return filepath.Join(g.dir, "ledger", state.Digest(at.Resource.GroupResource().String(), at.Namespace, at.Name)+".json")
}

// Entry returns nil if ctrldev has not written the object.
func (g *Guest) Entry(at Address) (entry *Entry) {
	// An object whose page is damaged counts as someone else's, and so is left alone.
	_ = state.Load(g.page(at), entryVersion, &entry)
	return entry
}

// Made reports whether ctrldev made an object. On its own cluster, where the Guest is nil, that is true of all.
func (g *Guest) Made(resource schema.GroupVersionResource, live metav1.Object) bool {
	if g == nil {
		return true
	}
	entry := g.Entry(Address{resource, live.GetNamespace(), live.GetName()})
	return entry.Concerns(live) && entry.Original == nil
}

// Entries returns the whole ledger, and an error for the pages that cannot be read.
func (g *Guest) Entries() (entries []*Entry, err error) {
	names, _ := fs.Glob(os.DirFS(g.dir), "ledger/[0-9a-f]*.json")
	for _, name := range names {
		var entry *Entry
		if err = errors.Join(err, state.LoadIntact(filepath.Join(g.dir, name), entryVersion, &entry)); entry != nil {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Compare(a.String(), b.String()) })
	return entries, err
}

func (g *Guest) note(entry *Entry) error {
	return state.Save(g.page(entry.Address), entryVersion, entry)
}

// Strike takes an object out of the ledger.
func (g *Guest) Strike(at Address) error { return os.RemoveAll(g.page(at)) }

// Content returns a copy of an object without what the API server and the object's controller keep up to date.
func Content(object *unstructured.Unstructured) *unstructured.Unstructured {
	content := object.DeepCopy()
	delete(content.Object, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
		unstructured.RemoveNestedField(content.Object, "metadata", field)
	}
	return content
}

// Alike reports whether two states of an object have the same Content.
func Alike(a, b *unstructured.Unstructured) bool { return reflect.DeepEqual(Content(a), Content(b)) }
