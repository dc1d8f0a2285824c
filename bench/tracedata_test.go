//go:build bench

package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

// The size of a busy cluster's trace. Its MarkdownViews are default/book-0 and so on.
const (
	tracedViews     = 1000
	requestsPerView = 100
)

func upForTracing(t *testing.T) *harness.Project {
	p := harness.Sample(t, "traced")
	p.Setenv("KUBEBUILDER_ASSETS", harness.Assets(t))
	p.Run(t, "up", "--cluster", "local")
	return p
}

func filesOf(p *harness.Project) *state.Files { return state.HomeAt(p.Home).Project(p.Dir) }

// replayForEachView edits the sample until it has caused requestsPerView writes, and then appends those lines of the
// audit log again for each view, all views at once. The API server would need many minutes to write them itself.
// It returns when the recorder has stored them.
func replayForEachView(t *testing.T, p *harness.Project) {
	auditLog, cluster := filesOf(p).Path("local", "audit.log"), p.Cluster(t)
	var lines []string
	for edit, requests := 0, 0; requests < requestsPerView; edit++ {
		patch := fmt.Appendf(nil, `{"spec": {"replicas": %d, "markdowns": {"welcome.md": "Edit %d"}}}`, 1+edit%2, edit)
		_, err := cluster.Views().Patch(t.Context(), "sample", types.MergePatchType, patch, metav1.PatchOptions{})
		harness.Must(t, err)
		cluster.AwaitAvailable(t, "sample")
		lines, requests = writesOfSample(t, p.Read(t, auditLog))
	}

	file, err := os.OpenFile(auditLog, os.O_WRONLY|os.O_APPEND, 0)
	harness.Must(t, err)
	uuid := regexp.MustCompile(`"[0-9a-f]{8}(-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")`)
	received := regexp.MustCompile(`"requestReceivedTimestamp":"[^"]*"`)
	for _, line := range lines {
		line = received.ReplaceAllString(uuid.ReplaceAllString(line, `"<id>$1`), `"requestReceivedTimestamp":"<now>"`)
		for view := range tracedViews {
			// One write for each line, as the API server appends to the same file.
			_, err := file.WriteString(strings.NewReplacer(
				"sample", fmt.Sprint("book-", view), "<id>", fmt.Sprintf("%08x", view), "<now>", time.Now().UTC().Format(time.RFC3339Nano),
			).Replace(line))
			harness.Must(t, err)
		}
	}
	harness.Must(t, file.Close())
	harness.EventuallyWithin(t, 10*time.Minute, func() error {
		if result := p.Run(t, "trace", "--last", "1"); result.Stderr != "" {
			return errors.New(result.Stderr)
		}
		return nil
	})
}

// writesOfSample also counts those that are not of Events.
func writesOfSample(t *testing.T, log string) (lines []string, requests int) {
	for line := range strings.Lines(log) {
		var event struct {
			Level      string
			RequestURI string
			ObjectRef  struct{ Resource, Namespace string }
		}
		if !strings.Contains(line, "sample") || !strings.HasSuffix(line, "\n") {
			continue
		}
		harness.Must(t, json.Unmarshal([]byte(line), &event))
		if event.Level == "RequestResponse" && event.ObjectRef.Namespace == metav1.NamespaceDefault && !strings.Contains(event.RequestURI, "dryRun") {
			if lines = append(lines, line); event.ObjectRef.Resource != "events" {
				requests++
			}
		}
	}
	return lines, requests
}
