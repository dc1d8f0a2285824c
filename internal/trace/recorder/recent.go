package recorder

// recent is a map that forgets what has not been put in for longest. It holds up to twice its capacity.
type recent[K comparable, V any] struct {
	capacity int
	weigh    func(V) int

	young, old map[K]V
	weight     int
}

func newRecent[K comparable, V any](capacity int, weigh func(V) int) *recent[K, V] {
	return &recent[K, V]{capacity: capacity, weigh: weigh, young: map[K]V{}}
}

func (r *recent[K, V]) get(key K) V {
	if value, found := r.young[key]; found {
		return value
	}
	return r.old[key]
}

func (r *recent[K, V]) put(key K, value V) {
	r.remove(key)
	if r.weight+r.weigh(value) > r.capacity {
		r.young, r.old, r.weight = map[K]V{}, r.young, 0
	}
	r.young[key] = value
	r.weight += r.weigh(value)
}

func (r *recent[K, V]) remove(key K) {
	if value, found := r.young[key]; found {
		r.weight -= r.weigh(value)
	}
	delete(r.young, key)
	delete(r.old, key)
}
