package check

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
)

// Measurement is what a number of copies of a sample cost.
type Measurement struct {
	Copies int `json:"copies"`
	// Ready counts those that became ready, or have nothing to say that they are not.
	Ready int `json:"ready"`
	// Create lasts from the first copy to the manager's last sign of work, and Restart from its death to the same.
	Create  Load `json:"create"`
	Idle    Load `json:"idle"`
	Restart Load `json:"restart"`
	// MemoryBytes is what the managers have resident at the end of Create, and CPUSeconds what they took for it.
	MemoryBytes int64   `json:"memoryBytes"`
	CPUSeconds  float64 `json:"cpuSeconds"`
}

// Load is the manager's requests in a stretch of time, without watches, Leases, reviews and discovery.
type Load struct {
	Seconds  float64 `json:"seconds"`
	Requests int     `json:"requests"`
	Writes   int     `json:"writes"`
	// Bytes are those of the answers.
	Bytes int64  `json:"bytes"`
	Costs []Cost `json:"byRequest"`

	// counted is Seconds and the wait that showed the work to be over.
	counted time.Duration
}

// Cost is that of one kind of request, such as "list pods".
type Cost struct {
	Request string `json:"request"`
	Write   bool   `json:"write,omitempty"`
	Count   int    `json:"count"`
	Bytes   int64  `json:"bytes"`
}

const (
	// noticeableRequests, for each copy, is more than the order of events accounts for.
	noticeableRequests = 5
	// regular is how often, for each copy, a request must be sent to count as part of a reconcile.
	regular = 0.5
	// noticeableCPU is in seconds.
	noticeableCPU = 1
)

// outgrowth names the costs that grow faster than the count. Cost for each copy stays level if they are in step, and
// grows with the count if it is quadratic: the line is drawn at the square root. Times vary too much to fail anything.
func outgrowth(small, large Measurement) (faults, warnings []string) {
	line := math.Sqrt(float64(large.Copies) / float64(small.Copies))
	named := map[string]bool{}
	for _, stretch := range []struct {
		when         string
		small, large Load
	}{{"", small.Create, large.Create}, {"after a restart ", small.Restart, large.Restart}} {
		for _, now := range stretch.large.Costs {
			var before Cost
			if i := slices.IndexFunc(stretch.small.Costs, func(c Cost) bool { return c.Request == now.Request }); i >= 0 {
				before = stretch.small.Costs[i]
			}
			was, is := each(before.Count, small.Copies), each(now.Count, large.Copies)
			// What a timer sends adds up with the time, whatever the cause of that.
			prompted := is - each(large.Idle.rateOf(now.Request)*stretch.large.counted.Seconds(), large.Copies)
			sent := fmt.Sprintf("%sthe manager sends `%s` %.1f times for each of %d copies", stretch.when, now.Request, is, large.Copies)
			switch {
			case named[now.Request] || is < regular:
				continue
			case prompted > was*line && prompted-was >= noticeableRequests:
				faults = append(faults, fmt.Sprintf("%s, and %.1f times for each of %d", sent, was, small.Copies))
			case before.Bytes > 0 && each(now.Bytes, now.Count) > each(before.Bytes, before.Count)*line:
				faults = append(faults, fmt.Sprintf("%s, and the answer has grown from %s to %s", sent, size(each(before.Bytes, before.Count)), size(each(now.Bytes, now.Count))))
			case strings.HasPrefix(now.Request, "list "):
				warnings = append(warnings, sent+"; to answer a list that bypasses the cache, the API server goes through all objects of the kind")
			default:
				continue
			}
			named[now.Request] = true
		}
	}
	if was, is := each(small.CPUSeconds, small.Copies), each(large.CPUSeconds, large.Copies); was > 0 && is > was*line && large.CPUSeconds > noticeableCPU {
		warnings = append(warnings, fmt.Sprintf("the manager's CPU time for each copy grows from %.1fms to %.1fms, as when each reconcile lists its cache without an index", 1000*was, 1000*is))
	}
	return faults, warnings
}

func each[T int | int64 | float64](total T, count int) float64 {
	return float64(total) / float64(count)
}

func size(bytes float64) string {
	if bytes >= 1e6 {
		return fmt.Sprintf("%.1f MB", bytes/1e6)
	}
	return fmt.Sprintf("%.1f kB", bytes/1e3)
}

// scaleText has a column for each measurement.
func scaleText(measurements []Measurement) string {
	if len(measurements) == 0 {
		return ""
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := func(name string, cell func(Measurement) string) {
		for _, m := range measurements {
			name += "\t" + cell(m)
		}
		_, _ = fmt.Fprintln(table, name)
	}
	took := func(seconds float64) string { return term.Duration(time.Duration(seconds * float64(time.Second))) }
	perCopy := func(total int, m Measurement) string { return fmt.Sprintf("%.1f", each(total, m.Copies)) }
	row("copies", func(m Measurement) string { return strconv.Itoa(m.Copies) })
	row("time to settle", func(m Measurement) string { return took(m.Create.Seconds) })
	row("requests for each", func(m Measurement) string { return perCopy(m.Create.Requests, m) })
	const shownRequests = 3
	for _, cost := range measurements[len(measurements)-1].Create.most(shownRequests) {
		row("  "+cost.Request, func(m Measurement) string { return perCopy(m.Create.countOf(cost.Request), m) })
	}
	row("writes for each", func(m Measurement) string { return perCopy(m.Create.Writes, m) })
	row("answers for each", func(m Measurement) string { return size(each(m.Create.Bytes, m.Copies)) })
	row("idle requests a minute", func(m Measurement) string { return fmt.Sprintf("%.0f", 60*float64(m.Idle.Requests)/m.Idle.Seconds) })
	for _, cost := range measurements[len(measurements)-1].Idle.most(1) {
		row("  "+cost.Request, func(m Measurement) string {
			return fmt.Sprintf("%.0f", 60*m.Idle.rateOf(cost.Request))
		})
	}
	row("time after a restart", func(m Measurement) string { return took(m.Restart.Seconds) })
	row("  requests for each", func(m Measurement) string { return perCopy(m.Restart.Requests, m) })
	row("manager's memory", func(m Measurement) string { return size(float64(m.MemoryBytes)) })
	row("manager's CPU time", func(m Measurement) string { return took(m.CPUSeconds) })
	_ = table.Flush() // a Builder takes everything
	return out.String()
}

func (l Load) most(count int) []Cost { return l.Costs[:min(count, len(l.Costs))] }

// rateOf is for each second.
func (l Load) rateOf(request string) float64 {
	return float64(l.countOf(request)) / max(l.Seconds, time.Millisecond.Seconds())
}

func (l Load) countOf(request string) int {
	if i := slices.IndexFunc(l.Costs, func(c Cost) bool { return c.Request == request }); i >= 0 {
		return l.Costs[i].Count
	}
	return 0
}
