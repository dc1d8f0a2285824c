package deploy

import (
	"maps"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	inventoryFile    = "inventory.json"
	inventoryVersion = 1
)

// inventory is what ctrldev has applied, or was about to when it was interrupted.
type inventory struct {
	Prerequisites records `json:"prerequisites"`
	Overlay       records `json:"overlay"`
	Samples       records `json:"samples"`
	// Addons are found by their names.
	Addons map[string]*addonRecord `json:"addons,omitempty"`
}

type addonRecord struct {
	Objects records `json:"objects"`
	// Answered says that its webhooks have answered since it last changed.
	Answered bool `json:"answered,omitempty"`
}

// records are found by address.key.
type records map[string]*record

// address says where an object is.
type address struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version"`
	Resource  string `json:"resource"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// key leaves out the version, which is only a view of the object.
func (a address) key() string { return path.Join(a.Resource+"."+a.Group, a.Namespace, a.Name) }

func (a address) String() string { return a.Kind + " " + a.Name }

func (a address) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: a.Group, Version: a.Version, Resource: a.Resource}
}

type record struct {
	address
	// Digest, UID and Fields describe the last apply, and are empty until it has succeeded.
	Digest string    `json:"digest,omitempty"`
	UID    types.UID `json:"uid,omitempty"`
	Fields string    `json:"fields,omitempty"`
	// Foreign objects existed before ctrldev applied to them.
	Foreign bool `json:"foreign,omitempty"`
	// Converts marks a CRD with a conversion webhook.
	Converts bool `json:"converts,omitempty"`
}

func loadInventory(project *state.Files) (*inventory, error) {
	loaded := &inventory{Prerequisites: records{}, Overlay: records{}, Samples: records{}, Addons: map[string]*addonRecord{}}
	return loaded, state.Load(project.Path(inventoryFile), inventoryVersion, loaded)
}

func (i *inventory) save(project *state.Files) error {
	return state.Save(project.Path(inventoryFile), inventoryVersion, i)
}

// CustomResources returns the resources of the CRDs that a project has installed.
func CustomResources(project *state.Files) ([]schema.GroupResource, error) {
	installed, err := loadInventory(project)
	if err != nil {
		return nil, err
	}
	var resources []schema.GroupResource
	for _, crd := range installed.Overlay.where(func(old *record) bool { return old.Kind == manifest.KindCRD }) {
		resources = append(resources, schema.ParseGroupResource(crd.Name))
	}
	// A guest may have found them installed.
	for _, kind := range guest.Of(project.Dir).Terms().Kinds {
		if !slices.Contains(resources, kind.GroupResource()) {
			resources = append(resources, kind.GroupResource())
		}
	}
	return resources, nil
}

// where returns the records that match, in a stable order.
func (r records) where(match func(*record) bool) []*record {
	var found []*record
	for _, key := range slices.Sorted(maps.Keys(r)) {
		if match(r[key]) {
			found = append(found, r[key])
		}
	}
	return found
}

// ownedFields digests which fields of an object are as owner applied them, and is empty if none is.
// Whoever changes or removes a field takes it from owner, so this reveals edits without reading
// the object, and is blind to its status and to what others add.
func ownedFields(live metav1.Object, owner string) string {
	for _, entry := range live.GetManagedFields() {
		if entry.Manager == owner && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			return state.Digest(entry.FieldsV1.String())
		}
	}
	return ""
}

// installed reports whether an object comes from the overlay or the dependencies.
func (i *inventory) installed(at address) bool {
	return i.Overlay[at.key()] != nil || i.dependency(at)
}

// dependency reports whether an object comes from the prerequisites, or from an add-on that is not leaving.
func (i *inventory) dependency(at address, leaving ...string) bool {
	for name, addon := range i.Addons {
		if addon.Objects[at.key()] != nil && !slices.Contains(leaving, name) {
			return true
		}
	}
	return i.Prerequisites[at.key()] != nil
}
