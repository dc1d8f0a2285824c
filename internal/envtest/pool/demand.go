package pool

import "slices"

// suiteKey names a test package on one Kubernetes version.
type suiteKey struct{ programs, dir string }

// habit is the planes that a package took when it last ran.
type habit struct {
	suiteKey
	// process is the test process that took them, or 0 while they are a guess.
	process int
	recipes []recipe
}

// demand predicts which planes will be asked for next. It is not safe for concurrent use.
type demand struct {
	// habits has the latest first.
	habits []*habit
	// pending has, for each run, the packages that have not finished.
	pending map[string][]suiteKey
	// taken has, for each run, the number of planes that each package has taken.
	taken map[string]map[suiteKey]int
}

func newDemand() *demand {
	return &demand{pending: map[string][]suiteKey{}, taken: map[string]map[suiteKey]int{}}
}

// expect replaces the packages that a run has yet to finish. One that has never run is expected to take one usual plane.
func (d *demand) expect(run string, dirs []string, usual recipe) {
	d.pending[run] = nil
	if d.taken[run] == nil {
		d.taken[run] = map[suiteKey]int{}
	}
	for _, dir := range dirs {
		key := suiteKey{usual.programs, dir}
		d.pending[run] = append(d.pending[run], key)
		if d.find(key) == nil {
			d.habits = append(d.habits, &habit{suiteKey: key, recipes: []recipe{usual}})
		}
	}
}

func (d *demand) forget(run string) {
	delete(d.pending, run)
	delete(d.taken, run)
}

// record notes that a test process started a control plane: one of the pool's if it gives a recipe, or else a cold one.
func (d *demand) record(run string, key suiteKey, process int, took ...recipe) {
	h := d.find(key)
	if h == nil || h.process != process {
		h = &habit{suiteKey: key, process: process, recipes: nil}
	}
	h.recipes = append(h.recipes, took...)
	// The guess for "some package" has now been used.
	d.habits = slices.DeleteFunc(d.habits, func(other *habit) bool { return other.suiteKey == key || other.dir == "" })
	d.habits = slices.Insert(d.habits, 0, h)
	if d.taken[run] != nil {
		d.taken[run][key] += len(took)
	}
}

func (d *demand) find(key suiteKey) *habit {
	for _, h := range d.habits {
		if h.suiteKey == key {
			return h
		}
	}
	return nil
}

func (d *demand) running() bool { return len(d.pending) > 0 }

// next returns up to limit planes: those that the runs still need or, between runs, those of the latest packages.
func (d *demand) next(limit int) []recipe {
	var recipes []recipe
	for run, keys := range d.pending {
		for _, key := range keys {
			if h := d.find(key); h != nil {
				recipes = append(recipes, h.recipes[min(d.taken[run][key], len(h.recipes)):]...)
			}
		}
	}
	if !d.running() {
		for _, h := range d.habits {
			recipes = append(recipes, h.recipes...)
		}
	}
	return recipes[:min(len(recipes), limit)]
}
