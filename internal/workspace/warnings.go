package workspace

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
)

// warnAgain is how long a warning is not repeated, as a manager retries all that it is refused.
const warnAgain = time.Minute

// warnOfTroubles tells of the refusals and hot loops since a time, until ctx ends.
func (w *Workspace) warnOfTroubles(ctx context.Context, since time.Time) {
	warned, style := map[string]time.Time{}, RBACStyle(w.Files)
	recording, err := w.Recording(ctx)
	if err == nil {
		// Last spares the decoding of what came before.
		err = recording.Read(ctx, trace.Query{Since: since, Last: 1000, Follow: true}, func(e trace.Entry) error {
			if topic, warning := warningOf(e, style); warning != "" && e.Time.Sub(warned[topic]) > warnAgain {
				warned[topic] = e.Time
				w.UI.Warnf("%s", warning)
			}
			return nil
		})
	}
	if ctx.Err() == nil {
		w.UI.Warnf("Refusals and hot loops will go unnoticed: %v", err)
	}
}

// warningOf gives the same topic to entries that have the same cause in the code.
func warningOf(e trace.Entry, style rbac.Style) (topic, warning string) {
	const nameLimit = 300
	switch {
	case e.Request != nil && e.Request.Manager && len(e.Request.Missing) > 0:
		return fmt.Sprint(rbac.Markers(e.Request.Missing)), style.Warning(e.Request.Missing)
	case e.Notice != nil && e.Notice.Type == trace.HotLoop:
		object := term.Shorten(strings.ToLower(e.Object.Kind)+"/"+e.Object.Name, nameLimit)
		return fmt.Sprint(e.Object.Kind, e.Notice.Fields), e.Summary() + ". `ctrldev trace " + object + "` shows each write."
	default:
		return "", ""
	}
}
