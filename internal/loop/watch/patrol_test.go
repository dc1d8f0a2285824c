package watch

import (
	"testing"
	"time"
)

func TestPatrolFindsEditsThatLeftNoEvent(t *testing.T) {
	d := newTree(t, map[string]string{"p/a.go": "a", "p/same.go": "same", "p/gone.go": "gone"})
	w, err := start(Set{Paths: []string{d.path("p")}}, time.Tick(2*burstQuiet))
	d.must(err)
	t.Cleanup(func() { d.must(w.Close()) })
	deafen := func() {
		for _, dir := range w.scan.notify.WatchList() {
			d.must(w.scan.notify.Remove(dir))
		}
	}
	whileHeld(w, func() {
		deafen()
		d.write("p/a.go", "edited")
		d.write("p/new.go", "new")
		d.remove("p/gone.go")
	})
	d.expect(w, "p/a.go", "p/new.go", "p/gone.go")
}
