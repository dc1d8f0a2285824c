package web

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/mask"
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
	mu   sync.Mutex
	// items is nil until the first list. An item is replaced, never changed.
	items map[types.UID]*object
	// secrets are kept only to mask them in what others say.
	secrets mask.Collector
}

// track makes kinds the only ones that have a shelf.
func (o *objects) track(kinds []kind) {
	o.mu.Lock()
	defer o.mu.Unlock()
	shelves := map[kind]*shelf{}
	for _, k := range kinds {
		shelves[k] = cmp.Or(o.shelves[k], &shelf{kind: k})
	}
	o.shelves = shelves
}

func (o *objects) shelfOf(k kind) *shelf {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.shelves[k]
}

func (o *objects) allShelves() []*shelf {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.shelves))
}

func (s *shelf) Add(item any) error { return s.Update(item) }

func (s *shelf) Update(item any) error {
	summary, err := s.summarize(item)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.items[summary.UID] = summary
	}
	return err
}

func (s *shelf) Delete(item any) error {
	summary, err := s.summarize(item)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.secrets.Remove(summary.UID)
		delete(s.items, summary.UID)
	}
	return err
}

func (s *shelf) Replace(list []any, _ string) error {
	items := make(map[types.UID]*object, len(list))
	for _, item := range list {
		summary, err := s.summarize(item)
		if err != nil {
			return err
		}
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

func (s *shelf) listed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.items != nil
}

func (s *shelf) snapshot() (items []*object, listed bool) {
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
