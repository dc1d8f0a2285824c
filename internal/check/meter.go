package check

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/check/proxy"
)

// meter stands in for the observer at scale. It counts the manager's requests, and keeps no object.
type meter struct {
	observer *observer

	mu sync.Mutex
	// revisions has the last that a write has left of each object, which tells one that changes nothing.
	revisions map[types.UID]string
	// events counts the signs of work in all stretches, for the clock.
	events int
	stretch
}

// stretch is the time since the last call of begin.
type stretch struct {
	copies int
	// heartbeats says that the manager never stops changing objects, so that only a first request is a sign of work.
	heartbeats bool
	costs      map[string]*Cost
	// asked counts the requests of each kind for each object.
	asked map[proxy.Request]int
	// firsts are the requests that are not repeats, and changes the writes that have changed something.
	firsts, changes int
	// repeats counts the requests since the last first.
	repeats         int
	began, lastWork time.Time
}

func newMeter(o *observer) *meter {
	m := &meter{observer: o, revisions: map[types.UID]string{}}
	m.begin(0, false)
	return m
}

func (m *meter) begin(copies int, heartbeats bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stretch = stretch{copies: copies, heartbeats: heartbeats, costs: map[string]*Cost{}, asked: map[proxy.Request]int{}, began: time.Now(), lastWork: time.Now()}
}

// Write is the proxy's question of what becomes of a write.
func (m *meter) Write(request proxy.Request, send func() *proxy.Answer) *proxy.Answer {
	answer := send()
	m.observer.noteAccess(entryOf(request, answer))
	if answer == nil {
		return nil
	}
	written := answer.Metadata()
	m.mu.Lock()
	defer m.mu.Unlock()
	cost := m.count(request)
	cost.Write, cost.Bytes = true, cost.Bytes+int64(answer.Size())
	altered := written.UID != "" && m.revisions[written.UID] != written.ResourceVersion
	if altered {
		m.revisions[written.UID] = written.ResourceVersion
		m.changes++
	}
	switch {
	case answer.Code == http.StatusCreated:
		m.first()
	case altered && !m.heartbeats:
		m.work()
	}
	return answer
}

// Other is the proxy's report of a request that is no write.
func (m *meter) Other(request proxy.Request, answer *proxy.Answer) {
	m.observer.Other(request, answer)
	if request.Verb == "watch" || request.Path != "" || request.IsReview() || request.Resource.Group == coordinationv1.GroupName {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	cost := m.count(request)
	answer.Weigh(func(bytes int) {
		m.mu.Lock()
		defer m.mu.Unlock()
		cost.Bytes += int64(bytes)
	})
}

// count takes a repeated request for no sign of work, so that a manager which polls can settle. It is called under the lock.
func (m *meter) count(request proxy.Request) *Cost {
	name := request.Verb + " " + strings.TrimSuffix(request.Resource.Resource+"/"+request.Subresource, "/")
	if m.costs[name] == nil {
		m.costs[name] = &Cost{Request: name}
	}
	m.costs[name].Count++
	m.asked[request]++
	// One that names no object, as a list, may be for any of the copies.
	if first := m.asked[request] == 1 || request.Name == "" && m.asked[request] <= m.copies; first && request.Resource.Resource != "events" {
		m.first()
	} else {
		m.repeats++
	}
	return m.costs[name]
}

func (m *meter) first() {
	m.firsts, m.repeats = m.firsts+1, 0
	m.work()
}

// polling reports whether the manager has been round all copies again, and has asked for nothing new.
func (m *meter) polling() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.repeats > (1+m.copies)*len(m.costs)
}

func (m *meter) work() { m.events, m.lastWork = m.events+1, time.Now() }

// sawWork is for a sign that is no request.
func (m *meter) sawWork() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.work()
}

// activity is 0 for a nil meter.
func (m *meter) activity() int {
	if m == nil {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.events
}

func (m *meter) progress() (firsts, changes int, lastWork time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.firsts, m.changes, m.lastWork
}

// load returns the requests of this stretch, the most frequent first.
func (m *meter) load(took time.Duration) Load {
	m.mu.Lock()
	defer m.mu.Unlock()
	load := Load{Seconds: seconds(took), Costs: []Cost{}, counted: time.Since(m.began)}
	for _, cost := range m.costs {
		load.Costs = append(load.Costs, *cost)
		if load.Requests, load.Bytes = load.Requests+cost.Count, load.Bytes+cost.Bytes; cost.Write {
			load.Writes += cost.Count
		}
	}
	slices.SortFunc(load.Costs, func(a, b Cost) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Request, b.Request)) })
	return load
}
