package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/state"
)

// yard is a stock whose planes boot when the test says so.
type yard struct {
	*stock
	boots     []func(error)
	destroyed int
}

func newYard(refill bool) *yard {
	y := &yard{stock: &stock{limits: limits{spare: 3, ahead: 2, boots: 1}, refill: refill, demand: newDemand(), broken: map[string]error{}}}
	y.launch = func(r recipe, booted func(*plane)) *plane {
		p := &plane{recipe: r, booted: make(chan struct{}), destroy: func() { y.destroyed++ }, etcd: &etcd{process: &process{}}, apiServer: &process{}}
		y.boots = append(y.boots, func(err error) {
			p.err = err
			close(p.booted)
			booted(p)
		})
		return p
	}
	return y
}

// settle ends every boot, and those that follow from it, with err. It returns their number.
func (y *yard) settle(err error) (boots int) {
	for {
		// The stock's timers begin boots too.
		y.mu.Lock()
		begun := y.boots
		y.boots = nil
		y.mu.Unlock()
		if len(begun) == 0 {
			return boots
		}
		for _, boot := range begun {
			boot(err)
		}
		boots += len(begun)
	}
}

func (y *yard) expect(dirs ...string) { y.update(func(d *demand) { d.expect("run", dirs, recipe{}) }) }

func (y *yard) endRun() { y.update(func(d *demand) { d.forget("run") }) }

// use has the package in dir take a plane and give it back.
func (y *yard) use(t *testing.T, dir string, r recipe) *plane {
	t.Helper()
	p, err := y.reserve(r, func(d *demand) { d.record("run", suiteKey{dir: dir}, 1, r) })
	if err != nil {
		t.Fatal(err)
	}
	y.settle(nil)
	y.release(p)
	return p
}

func TestStockIsBoundedAndUsesEachPlaneOnce(t *testing.T) {
	for _, refill := range []bool{false, true} {
		y := newYard(refill)
		var dirs []string
		for i := range 40 {
			dirs = append(dirs, fmt.Sprint(i))
		}
		used := map[*plane]bool{}
		for i, dir := range dirs {
			y.expect(dirs[i:]...)
			if y.settle(nil); len(y.spare) != min(2, len(dirs)-i) {
				t.Fatalf("with %d packages to go there are %d spare planes", len(dirs)-i, len(y.spare))
			}
			used[y.use(t, dir, recipe{})] = true
		}
		if len(used) != 40 || y.destroyed != 40 {
			t.Errorf("%d planes were used and %d destroyed", len(used), y.destroyed)
		}
		y.endRun()
		if want := map[bool]int{true: 3}[refill]; y.settle(nil) != want {
			t.Errorf("refill %v: want %d planes booted after the run, got %+v", refill, want, y.status())
		}
	}
}

func TestStockRemembersWhatAPackageTook(t *testing.T) {
	y := newYard(true)
	custom := recipe{flags: []string{"--feature-gates=A=true"}}
	y.expect("custom", "cold")
	y.settle(nil)
	y.use(t, "custom", custom)
	y.use(t, "custom", custom)
	y.update(func(d *demand) { d.record("run", suiteKey{dir: "cold"}, 2) })
	y.endRun()
	y.settle(nil)
	var keys []string
	for _, p := range y.spare {
		keys = append(keys, p.recipe.key())
	}
	if want := []string{recipe{}.key(), custom.key(), custom.key()}; !slices.Equal(keys, want) {
		t.Errorf("got %q, want %q", keys, want)
	}
}

func TestStockGivesASuiteAHeadStartOnItsReplacement(t *testing.T) {
	for name, end := range map[string]func(*yard, *plane){
		"a short suite": func(y *yard, p *plane) { y.release(p) },
		"a long suite":  func(*yard, *plane) { time.Sleep(headStart) },
	} {
		synctest.Test(t, func(t *testing.T) {
			y := newYard(true)
			p, err := y.reserve(recipe{}, func(d *demand) { d.record("", suiteKey{dir: "a"}, 1, recipe{}) })
			if err != nil {
				t.Fatal(err)
			}
			if boots := y.settle(nil); boots != 1 {
				t.Errorf("%s: %d boots as it starts, want its own alone", name, boots)
			}
			end(y, p)
			if synctest.Wait(); y.settle(nil) != 1 {
				t.Errorf("%s: its plane was not replaced: %+v", name, y.status())
			}
		})
	}
}

func TestStockDoesNotRepeatAFailedBoot(t *testing.T) {
	y := newYard(true)
	y.expect("a", "b")
	if boots := y.settle(errors.New("broken")); boots != 1 {
		t.Errorf("%d boots", boots)
	}
	if _, _, err := y.take(t.Context(), recipe{}, func(*demand) {}); err == nil {
		t.Error("a plane was taken")
	}
}

func TestLimitsFor(t *testing.T) {
	for granted, want := range map[machine.Resources]limits{
		{CPUs: 1, Memory: 1 << 30}:    {spare: 1, ahead: 1, boots: 1},
		{CPUs: 2, Memory: 24 << 30}:   {spare: 4, ahead: 2, boots: 1},
		{CPUs: 16, Memory: 4 << 30}:   {spare: 2, ahead: 2, boots: 8},
		{CPUs: 64, Memory: 256 << 30}: {spare: 8, ahead: 8, boots: 32},
	} {
		if got := limitsFor(granted); got != want {
			t.Errorf("%+v: got %+v, want %+v", granted, got, want)
		}
	}
}

func TestServerEndsWhenIdleButNotDuringARun(t *testing.T) {
	pool := At(state.HomeAt(t.TempDir()), t.TempDir())
	s, err := newServer(pool.shared(), pool.Logs(), true)
	if err != nil {
		t.Fatal(err)
	}
	// It stands for a client that connected before the first look at the clock.
	s.countClient(1)
	ctx, ended := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		defer ended()
		s.serve(t.Context(), 10*time.Millisecond)
	}()
	session, err := join(pool.shared())
	if err != nil {
		t.Fatal(err)
	}
	s.countClient(-1)
	if time.Sleep(100 * time.Millisecond); ctx.Err() != nil {
		t.Fatal("it ended during a run")
	}
	session.Close()
	if <-ctx.Done(); errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.Error("it did not end")
	}
}
