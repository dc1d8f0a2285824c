package web

import (
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

// objects holds a summary of every object in the cluster.
type objects struct {
	trouble
	mu sync.Mutex
	// shelves is nil until the kinds are known.
	shelves map[kind]*shelf
}

// shelf holds the objects of one kind. It is a cache.ReflectorStore.
type shelf struct {
	trouble
	kind kind
	stop func()
	mu   sync.Mutex
	// items is nil until the first list. An item is replaced, never changed.
	items map[types.UID]*readiness.Object
	// secrets are kept only to mask them in what others say.
	secrets mask.Collector
}

// track makes kinds the only ones that have a shelf. fill is called for each new one.
func (o *objects) track(kinds []kind, fill func(*shelf) (stop func())) {
	o.mu.Lock()
	defer o.mu.Unlock()
	old := o.shelves
	o.shelves = map[kind]*shelf{}
	for _, k := range kinds {
		if o.shelves[k] = old[k]; old[k] == nil {
			o.shelves[k] = &shelf{kind: k}
			o.shelves[k].stop = fill(o.shelves[k])
		}
		delete(old, k)
	}
	for _, s := range old {
		s.stop()
	}
}

func (o *objects) allShelves() []*shelf {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.shelves))
}

func (s *shelf) Add(item any) error { return s.Update(item) }

func (s *shelf) Update(item any) error {
	summary := s.summarize(item)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items[summary.UID] = summary
	return nil
}

func (s *shelf) Delete(item any) error {
	uid := s.summarize(item).UID
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secrets.Remove(uid)
	delete(s.items, uid)
	return nil
}

func (s *shelf) Replace(list []any, _ string) error {
	items := make(map[types.UID]*readiness.Object, len(list))
	for _, item := range list {
		summary := s.summarize(item)
		items[summary.UID] = summary
	}
	s.report(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	for uid := range s.items {
		if items[uid] == nil {
			s.secrets.Remove(uid)
		}
	}
	s.items = items
	return nil
}

func (s *shelf) Resync() error { return nil }

// summarize returns all that the page learns of an object: no spec, data, labels or annotations.
func (s *shelf) summarize(item any) *readiness.Object {
	if whole, ok := item.(*unstructured.Unstructured); ok {
		s.secrets.AddObject(whole)
	}
	return s.kind.Read(item.(metav1.Object))
}

func (s *shelf) listed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.items != nil
}

func (s *shelf) snapshot() (items []*readiness.Object, listed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.items)), s.items != nil
}

// masker knows the values of the cluster's Secrets. It is nil until they have been listed.
func (o *objects) masker() *mask.Masker {
	for _, s := range o.allShelves() {
		if s.kind.isSecret() && s.listed() {
			return s.secrets.Masker()
		}
	}
	return nil
}

// conceal masks the values of Secrets in text, and holds it back while they are about to be known.
func (o *objects) conceal(text string) string {
	if masker := o.masker(); masker != nil {
		return masker.Known(text)
	} else if o.problem() == nil {
		return "…"
	}
	return text
}
