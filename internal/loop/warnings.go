package loop

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/rbac"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// warnAgain is how long a warning is not repeated, as a manager retries all that it is refused.
const warnAgain = time.Minute

// warnOfTroubles tells of refusals and hot loops from now until stop is called.
func (s *session) warnOfTroubles(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	// Last spares the decoding of what came before.
	query := trace.Query{Since: time.Now(), Last: 1000, Follow: true}
	warned := map[string]time.Time{}
	var following sync.WaitGroup
	following.Go(func() {
		recording, err := s.Recording(ctx)
		if err == nil {
			err = recording.Read(ctx, query, func(e trace.Entry) error {
				if topic, warning := warningOf(e); warning != "" && e.Time.Sub(warned[topic]) > warnAgain {
					warned[topic] = e.Time
					s.UI.Warnf("%s", warning)
				}
				return nil
			})
		}
		if ctx.Err() == nil {
			s.UI.Warnf("Refusals and hot loops will go unnoticed: %v", err)
		}
	})
	return func() {
		cancel()
		following.Wait()
	}
}

// warningOf gives the same topic to entries that have the same cause in the code.
func warningOf(e trace.Entry) (topic, warning string) {
	const nameLimit = 300
	switch {
	case e.Request != nil && e.Request.Manager && len(e.Request.Missing) > 0:
		return fmt.Sprint(rbac.Markers(e.Request.Missing)), rbac.Warning(e.Request.Missing)
	case e.Notice != nil && e.Notice.Type == trace.HotLoop:
		object := term.Shorten(strings.ToLower(e.Object.Kind)+"/"+e.Object.Name, nameLimit)
		return fmt.Sprint(e.Object.Kind, e.Notice.Fields), e.Summary() + ". `ctrldev trace " + object + "` shows each write."
	default:
		return "", ""
	}
}
