package workspace

import (
	"regexp"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

// figures are what differs between two tellings of one cause: ports, counts, times and generated names.
var figures = regexp.MustCompile(`\S*\d\S*`)

// news tells the user when a sample becomes ready or stuck, or is stuck for another reason.
type news struct {
	ui      *term.UI
	samples map[trace.Ref]*story
}

type story struct {
	// gist is the latest verdict, which has held since then, and told the last one that was printed.
	gist, told string
	since      time.Time
	// complaints has when each cause was printed, so that two which take turns are not repeated.
	complaints map[string]time.Time
}

func newNews(ui *term.UI) *news { return &news{ui: ui, samples: map[trace.Ref]*story{}} }

func (n *news) tell(samples []Sample, now time.Time) {
	for _, sample := range samples {
		s := n.samples[sample.Ref]
		if s == nil {
			s = &story{complaints: map[string]time.Time{}}
			n.samples[sample.Ref] = s
		}
		if gist := string(sample.State) + figures.ReplaceAllString(sample.Cause, ""); gist != s.gist {
			s.gist, s.since = gist, now
		}
		switch {
		// Of one that is absent, the user was warned as it was applied.
		case s.gist == s.told || sample.absent:
		case sample.State == readiness.Progressing:
			s.told = ""
		case now.Sub(s.since) < steadyFor/2:
		case sample.State == readiness.Ready:
			s.told = s.gist
			clear(s.complaints)
			n.ui.Successf("%s", sample)
		case now.Sub(s.complaints[s.gist]) > warnAgain:
			s.told, s.complaints[s.gist] = s.gist, now
			n.ui.Warnf("%s", strings.ReplaceAll(sample.Report(), "\n", "\n  "))
		}
	}
}
