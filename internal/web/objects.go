package web

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/mask"
)

// formerValues is how many values that no Secret holds any longer are still masked.
const formerValues = 1000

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
	// former has the values that Secrets had, which a condition may go on quoting. The latest is last.
	former []string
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
	summary, err := summarize(s.kind, item)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.retire(s.items[summary.UID], summary)
		s.items[summary.UID] = summary
	}
	return err
}

func (s *shelf) Delete(item any) error {
	summary, err := summarize(s.kind, item)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.retire(s.items[summary.UID], nil)
		delete(s.items, summary.UID)
	}
	return err
}

func (s *shelf) Replace(list []any, _ string) error {
	items := make(map[types.UID]*object, len(list))
	for _, item := range list {
		summary, err := summarize(s.kind, item)
		if err != nil {
			return err
		}
		items[summary.UID] = summary
	}
	s.report(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	for uid, old := range s.items {
		s.retire(old, items[uid])
	}
	s.items = items
	return nil
}

// retire keeps the values of old that its successor lacks. Either may be nil.
func (s *shelf) retire(old, successor *object) {
	if old == nil {
		return
	}
	for _, value := range old.values {
		if successor == nil || !slices.Contains(successor.values, value) {
			s.former = append(s.former[max(0, len(s.former)+1-formerValues):], value)
		}
	}
}

func (s *shelf) secretValues() (values []string, listed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range s.items {
		values = append(values, secret.values...)
	}
	return append(values, s.former...), s.items != nil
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
		if !s.kind.isSecret() {
			continue
		}
		if values, listed := s.secretValues(); listed {
			return mask.New(values)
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
