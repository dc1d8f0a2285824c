package check

import (
	"slices"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// journal is the record of one case, and holds the fault that it has yet to meet.
type journal struct {
	mu      sync.Mutex
	entries []trace.Entry
	// total counts the manager's writes in all cases.
	total int
	phase
}

// phase is the part of a case since the last call of begin or nextPhase.
type phase struct {
	writes    []write
	perSite   map[site]int
	perObject map[trace.Ref]int
	// busiest is the object that the manager has written most.
	busiest trace.Ref
	armed   fault
	struck  bool
}

func newJournal() *journal {
	j := &journal{}
	j.begin()
	return j
}

func (j *journal) begin() {
	j.nextPhase()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = nil
}

// nextPhase counts writes from 1 again and drops the fault. It returns the writes that changed something.
func (j *journal) nextPhase() []write {
	j.mu.Lock()
	defer j.mu.Unlock()
	writes := j.writes
	j.phase = phase{perSite: map[site]int{}, perObject: map[trace.Ref]int{}}
	return writes
}

func (j *journal) add(entry trace.Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *journal) addWrite(at site, entry trace.Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
	j.total++
	if j.perObject[entry.Object.Ref]++; j.perObject[entry.Object.Ref] > j.perObject[j.busiest] {
		j.busiest = entry.Object.Ref
	}
	if entry.Request.Outcome.Altered() {
		j.perSite[at]++
		j.writes = append(j.writes, write{at, j.perSite[at]})
	}
}

// note records what check does to the manager.
func (j *journal) note(message string) {
	j.add(trace.Entry{Time: time.Now(), Notice: &trace.Notice{Type: faultNotice, Message: message}})
}

func (j *journal) arm(f fault) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.armed = f
}

// takeFault returns the fault if a write at this site is its turn, and to one caller only.
func (j *journal) takeFault(at site) (fault, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	due := j.armed
	if due.at.site != at || j.perSite[at] < due.at.nth-1 {
		return fault{}, false
	}
	j.armed = fault{}
	return due, true
}

// strike records that the fault has happened.
func (j *journal) strike(message string) {
	j.note(message)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.struck = true
}

func (j *journal) hasStruck() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.struck
}

func (j *journal) all() []trace.Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

func (j *journal) activity() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.total
}

// mostWritten returns the busiest object of this phase, how often it was written, and how many objects were.
func (j *journal) mostWritten() (object trace.Ref, times, objects int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.busiest, j.perObject[j.busiest], len(j.perObject)
}
