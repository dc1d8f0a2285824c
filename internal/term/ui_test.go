package term

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
)

func TestPlainOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stdout, stderr strings.Builder
		ui := New(&stdout, &stderr)
		ui.Step("Quick").Close()
		slow := ui.Step("Fetching")
		slow.Progress(1, 4)
		slow.Update("etcd")
		time.Sleep(30 * time.Second)
		slow.Done("Fetched")
		ui.Debugf("hidden")
		ui.Printf("result\n")
		ui.Error(failure.Hint(errors.New("broken"), "mend it"))

		want := "• Fetching 25%: etcd\n✓ Fetched (30.0s)\nerror: broken\nnext: mend it\n"
		if stderr.String() != want || stdout.String() != "result\n" {
			t.Errorf("stdout is %q and stderr %q, want %q", &stdout, &stderr, want)
		}
	})
}
