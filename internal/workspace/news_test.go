package workspace

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

func TestNewsTellsEachChangeOnce(t *testing.T) {
	for name, c := range map[string]struct{ verdicts, want string }{
		"ready":             {"progressing ready ready ready", "ready"},
		"a hasty Ready":     {"ready progressing progressing", ""},
		"ready again":       {"ready ready progressing ready ready", "ready ready"},
		"another port":      {"stuck:port=1 stuck:port=2 stuck:port=3", "stuck:port=2"},
		"causes take turns": {"stuck:a stuck:a stuck:b stuck:b stuck:a stuck:a", "stuck:a stuck:b"},
		"stuck again":       {"stuck:a stuck:a ready ready stuck:a stuck:a", "stuck:a ready stuck:a"},
	} {
		var output strings.Builder
		n := newNews(term.New(io.Discard, &output))
		for i, word := range strings.Fields(c.verdicts) {
			state, cause, _ := strings.Cut(word, ":")
			verdict := readiness.Verdict{State: readiness.State(state), Cause: cause, HasReadiness: true}
			n.tell([]Sample{{Ref: trace.Ref{Kind: "Database", Name: "db"}, Verdict: verdict}}, time.Unix(1_800_000_000+int64(i), 0))
		}
		var told []string
		for line := range strings.Lines(output.String()) {
			_, verdict, _ := strings.Cut(line, "Database db is ")
			told = append(told, strings.Join(strings.Fields(verdict), ""))
		}
		if got := strings.Join(told, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
