package check

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
)

// The defaults of --settle and --patience.
const (
	DefaultSettle   = "2s"
	DefaultPatience = "10s"
)

const (
	mostJobs   = 8
	mostCopies = 10000
	// coresPerJob is what the cases of one cluster keep busy, more or less.
	coresPerJob = 2
	// memoryPerJob is about three times what a cluster and a small manager take.
	memoryPerJob = 2 << 30
)

// settings are config.Check, parsed.
type settings struct {
	settleTime, patience time.Duration
	// jobs is 0 if the user has left it open.
	jobs    int
	assert  []string
	only    []selector
	waivers []waiver
	// upgradeFrom and scale each ask for another kind of check.
	upgradeFrom string
	scale       int
}

// selector is [KIND[/NAME]:][PROPERTY[/CASE]]. A part that is empty stands for all.
type selector struct {
	sample   string
	property Property
	name     string
}

func (s selector) String() string {
	return strings.TrimPrefix(s.sample+":"+strings.TrimSuffix(s.property.slug()+"/"+s.name, "/"), ":")
}

type waiver struct {
	selector
	reason string
}

func parseSettings(c config.Check) (s *settings, err error) {
	s = &settings{assert: c.Assert, jobs: c.Jobs, upgradeFrom: c.UpgradeFrom, scale: c.Scale}
	if c.Scale != 0 && (c.Scale < fraction || c.Scale > mostCopies) {
		return nil, failure.Usage("--scale is %d; it must be from %d to %d", c.Scale, fraction, mostCopies)
	} else if c.Scale != 0 && c.UpgradeFrom != "" {
		return nil, failure.Hint(failure.Usage("--scale and --upgrade-from are two checks"), "run them one after the other")
	}
	if c.Jobs < 0 || c.Jobs > mostJobs {
		return nil, failure.Usage("--jobs is %d; it must be from 1 to %d, or 0 to follow the machine", c.Jobs, mostJobs)
	}
	if s.settleTime, err = parseDuration("--settle", cmp.Or(c.Settle, DefaultSettle)); err != nil {
		return nil, err
	}
	if s.patience, err = parseDuration("--patience", cmp.Or(c.Patience, DefaultPatience)); err != nil {
		return nil, err
	}
	for _, text := range c.Only {
		chosen, err := parseSelector(text)
		if err != nil {
			return nil, err
		}
		if own := s.properties(); chosen.property != "" && !slices.Contains(own, chosen.property) {
			return nil, failure.Hint(failure.Usage("--only: %q belongs to another kind of check", chosen.property), "add or drop --upgrade-from or --scale, or use one of %s", strings.Join(slugsOf(own), ", "))
		}
		if chosen.sample != "" && s.upgradeFrom != "" && slices.Contains(wholeUpgradeProperties(), chosen.property) {
			return nil, failure.Hint(failure.Usage("--only: %q is about the whole upgrade", chosen.property), "leave out %s:", chosen.sample)
		}
		s.only = append(s.only, chosen)
	}
	for _, w := range c.Waive {
		property, err := parseProperty("check.waive", w.Property)
		if err != nil {
			return nil, err
		}
		if strings.TrimSpace(w.Reason) == "" {
			return nil, failure.Hint(failure.Usage("check.waive: the waiver of %q has no reason", property), "add `reason:`, which reports show in place of a result")
		}
		s.waivers = append(s.waivers, waiver{selector{sample: w.Sample, property: property}, strings.TrimSpace(w.Reason)})
	}
	return s, nil
}

// properties returns those of the kind of check that is asked for.
func (s *settings) properties() []Property {
	switch {
	case s.upgradeFrom != "":
		return append(wholeUpgradeProperties(), sampleUpgradeProperties()...)
	case s.scale > 0:
		return scaleProperties()
	default:
		return properties()
	}
}

// clusters is how many may run cases at once. Assertions, hooks and operands tell of state outside, which their managers would share.
func (s *settings) clusters(operator config.Operator, granted machine.Resources) int {
	switch {
	case s.jobs > 0:
		return s.jobs
	case len(s.assert)+len(operator.Hooks.BeforeUp)+len(operator.Hooks.BeforeSamples)+len(operator.Operands) > 0:
		return 1
	default:
		return max(1, min(granted.CPUs/coresPerJob, int(granted.Memory/memoryPerJob), mostJobs))
	}
}

func parseDuration(flag, text string) (time.Duration, error) {
	const shortest, longest = 100 * time.Millisecond, time.Hour
	duration, err := time.ParseDuration(text)
	if err != nil || duration < shortest || duration > longest {
		return 0, failure.Usage("%s is %q; it must be a duration from 100ms to 1h, such as 5s", flag, text)
	}
	return duration, nil
}

func parseSelector(text string) (s selector, err error) {
	if colon := strings.LastIndex(text, ":"); colon >= 0 {
		if s.sample, text = text[:colon], text[colon+1:]; text == "" {
			return s, nil
		}
	}
	text, s.name, _ = strings.Cut(text, "/")
	s.property, err = parseProperty("--only", text)
	return s, err
}

// checkSamplesNamed refuses a choice that would check nothing, and so pass.
func (s *settings) checkSamplesNamed(samples []*sample) error {
	for _, chosen := range s.only {
		if chosen.sample != "" && !slices.ContainsFunc(samples, func(sample *sample) bool { return sample.matches(chosen.sample) }) {
			return failure.Hint(failure.Usage("--only: no sample is %q", chosen.sample), "write KIND or KIND/NAME before the colon; `ctrldev inspect` lists the samples' files")
		}
	}
	return nil
}

// selects reports whether anything that fits is to be checked. An empty property or name fits all.
func (s *settings) selects(sample *sample, property Property, name string) bool {
	return len(s.only) == 0 || slices.ContainsFunc(s.only, func(chosen selector) bool {
		return sample.matches(chosen.sample) &&
			(property == "" || chosen.property == "" || chosen.property == property) &&
			(name == "" || chosen.name == "" || chosen.name == name)
	})
}

func (s *settings) waiver(property Property, sample *sample) (reason string, waived bool) {
	for _, w := range s.waivers {
		if w.property == property && sample.matches(w.sample) {
			return w.reason, true
		}
	}
	return "", false
}
