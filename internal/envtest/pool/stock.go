package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc/machine"
)

const (
	// planeMemory is a generous figure for an unused etcd and API server.
	planeMemory = 400 << 20
	// headStart is how long a suite that ctrldev did not start may run before its plane is replaced.
	// A boot slows it, and a small suite is over by then.
	headStart = 2 * time.Second
)

// limits bound the planes that nobody has asked for yet.
type limits struct {
	// spare is the most that are kept between runs, and ahead the most that are booted ahead of a run's suites.
	spare, ahead int
	// boots is the most that boot at once during a run.
	boots int
}

// limitsFor leaves three quarters of the memory, and half of the CPUs, to the compiler and the tests.
func limitsFor(granted machine.Resources) limits {
	spare := max(1, min(2*granted.CPUs, int(granted.Memory/4/planeMemory), 8))
	return limits{spare: spare, ahead: min(spare, granted.CPUs), boots: max(1, granted.CPUs/2)}
}

// stock keeps the planes that demand predicts.
type stock struct {
	limits limits
	// refill says whether to keep planes between runs.
	refill bool
	// launch starts a plane, and calls changed when it has booted or failed to.
	launch func(r recipe, changed func(*plane)) *plane

	mu      sync.Mutex
	demand  *demand
	spare   []*plane
	booting int
	inUse   int
	// lastTaken is when a suite last asked for a plane.
	lastTaken time.Time
	// broken has the recipes that failed to boot since the latest run began.
	broken map[string]error
	closed bool
}

// update changes the demand, and boots or destroys planes to suit it.
func (s *stock) update(change func(*demand)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.demand)
	s.balance()
}

// forgive lets recipes that failed be tried again.
func (s *stock) forgive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.broken)
}

// take returns a plane that nobody has used, waiting for one to boot if need be. The caller passes it to release.
// record tells the demand.
func (s *stock) take(ctx context.Context, r recipe, record func(*demand)) (p *plane, waited bool, err error) {
	if p, err = s.reserve(r, record); err != nil {
		return nil, false, err
	}
	waited = p.booting()
	select {
	case <-p.booted:
		err = p.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		s.release(p)
		return nil, waited, err
	}
	return p, waited, nil
}

func (s *stock) reserve(r recipe, record func(*demand)) (*plane, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the pool is stopping")
	}
	defer s.balance()
	record(s.demand)
	if err := s.broken[r.key()]; err != nil {
		return nil, err
	}
	s.dropDead()
	s.inUse++
	s.lastTaken = time.Now()
	time.AfterFunc(headStart, func() { s.update(func(*demand) {}) })
	// The oldest comes first, and is the furthest along.
	i := slices.IndexFunc(s.spare, func(p *plane) bool { return p.recipe.key() == r.key() })
	if i < 0 {
		return s.boot(r), nil
	}
	p := s.spare[i]
	s.spare = slices.Delete(s.spare, i, i+1)
	return p, nil
}

func (s *stock) release(p *plane) {
	p.destroy()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inUse--
	s.balance()
}

func (s *stock) boot(r recipe) *plane {
	s.booting++
	return s.launch(r, func(p *plane) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.booting--
		if p.err != nil && !errors.Is(p.err, context.Canceled) {
			s.broken[r.key()] = p.err
		}
		s.balance()
	})
}

func (s *stock) dropDead() {
	s.spare = slices.DeleteFunc(s.spare, func(p *plane) bool {
		dead := !p.booting() && !p.ready()
		if dead {
			p.destroy()
		}
		return dead
	})
}

func (s *stock) balance() {
	s.dropDead()
	running := s.demand.running()
	count, boots := s.limits.ahead, s.limits.boots
	if !running {
		count, boots = s.limits.spare, 1
	}
	if s.closed || !running && (!s.refill || s.inUse > 0 && time.Since(s.lastTaken) < headStart) {
		return
	}

	unwanted := slices.Clone(s.spare)
	var missing []recipe
	for _, r := range s.demand.next(count) {
		if i := slices.IndexFunc(unwanted, func(p *plane) bool { return p.recipe.key() == r.key() }); i >= 0 {
			unwanted = slices.Delete(unwanted, i, i+1)
		} else if s.broken[r.key()] == nil {
			missing = append(missing, r)
		}
	}
	for _, r := range missing {
		if s.booting >= boots {
			return
		}
		// A plane that is not wanted now may be later, so it goes only to make room.
		if len(s.spare) >= s.limits.spare {
			victim := unwanted[0]
			unwanted = unwanted[1:]
			s.spare = slices.DeleteFunc(s.spare, func(p *plane) bool { return p == victim })
			victim.destroy()
		}
		s.spare = append(s.spare, s.boot(r))
	}
}

// close stops the booting of planes. Those that exist end with the context that launch gave them.
func (s *stock) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

func (s *stock) status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{Running: true, InUse: s.inUse, Limit: s.limits.spare}
	for _, p := range s.spare {
		if p.ready() {
			status.Ready++
		} else if p.booting() {
			status.Booting++
		}
	}
	return status
}
