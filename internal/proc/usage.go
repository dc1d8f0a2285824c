package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// Usage is what a process takes of the machine.
type Usage struct {
	// Memory is resident, in bytes.
	Memory int64
	// CPU is the time since the process started.
	CPU time.Duration
}

// parsePS reads what `ps -o rss=,time=` prints: KiB, and [hours:]minutes:seconds.
func parsePS(output string) (usage Usage, err error) {
	var clock string
	if _, err := fmt.Sscan(output, &usage.Memory, &clock); err != nil {
		return Usage{}, fmt.Errorf("ps prints %q: %w", output, err)
	}
	var seconds float64
	for part := range strings.SplitSeq(clock, ":") {
		number, err := strconv.ParseFloat(part, 64)
		if err != nil {
			return Usage{}, fmt.Errorf("ps prints %q: %w", output, err)
		}
		seconds = 60*seconds + number
	}
	return Usage{usage.Memory << 10, time.Duration(seconds * float64(time.Second))}, nil
}

// parseStat reads /proc/PID/stat. The time includes that of the children which have ended.
func parseStat(stat string) (Usage, error) {
	// They are counted from the state, which follows the name. Linux reports ticks of 10 ms, whatever its clock.
	const firstTime, lastTime, pages, tick = 11, 14, 21, 10 * time.Millisecond
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= pages {
		return Usage{}, errors.New("it has exited")
	}
	resident, err := strconv.ParseInt(fields[pages], 10, 64)
	usage := Usage{Memory: resident * int64(os.Getpagesize())}
	for _, field := range fields[firstTime : lastTime+1] {
		ticks, tickErr := strconv.ParseInt(field, 10, 64)
		usage.CPU, err = usage.CPU+time.Duration(ticks)*tick, cmp.Or(err, tickErr)
	}
	return usage, err
}

// Usage fails if the process has ended.
func (id ID) Usage(ctx context.Context) (Usage, error) {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id.PID)); err == nil {
		return parseStat(string(stat))
	}
	output, err := Output(Command(ctx, "/bin/ps", "-o", "rss=", "-o", "time=", "-p", strconv.Itoa(id.PID)))
	if err != nil {
		return Usage{}, err
	}
	return parsePS(string(output))
}
