package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
)

func TestMisuseAndFailure(t *testing.T) {
	const main = "package main\n\nimport ctrl \"sigs.k8s.io/controller-runtime\"\n\nfunc main() { ctrl.NewManager(nil, ctrl.Options{}) }\n"
	for _, test := range []struct {
		args, env, file string
		outside         bool
		code            int
		says            string
	}{
		{args: "upp", code: 2, says: "unknown command"},
		{args: "completion bsh", code: 2, says: "unknown command"},
		{args: "create apii", code: 2, says: "ctrldev create --help"},
		{args: "up --clustr kind", code: 2, says: "ctrldev up --help"},
		{args: "up stray", code: 2, says: "after --"},
		{args: "status -o xml", code: 2, says: "text or json"},
		{args: "-C nowhere status", code: 2, says: "nowhere"},
		{args: "up", outside: true, code: 1, says: "go.mod"},
		{args: "up --cluster local --run pod", code: 2, says: "needs a kind cluster"},
		{args: "up --base-image a --dockerfile b", code: 2, says: "only one of"},
		{args: "dev --run none", code: 2, says: "needs a manager"},
		{args: "logs --raw --level warn", code: 2, says: "--raw"},
		{args: "debug", env: "CTRLDEV_PORT=high", code: 2, says: "CTRLDEV_PORT"},
		{args: "kubectl -v 6 get pods", code: 1, says: "has no cluster"},
		{args: "env", code: 1, says: "ctrldev up"},

		// A flag beats a variable, which beats the file.
		{args: "up --run flag", env: "CTRLDEV_RUN=variable", file: "run: host", code: 2, says: `"flag"`},
		{args: "up", env: "CTRLDEV_RUN=variable", file: "run: host", code: 2, says: `"variable"`},
		{args: "up --cluster local", file: "run: pod", code: 2, says: "needs a kind cluster"},
	} {
		t.Run(test.args, func(t *testing.T) {
			dir := t.TempDir()
			t.Chdir(dir)
			t.Setenv("CTRLDEV_HOME", t.TempDir())
			if name, value, ok := strings.Cut(test.env, "="); ok {
				t.Setenv(name, value)
			}
			if !test.outside {
				for name, text := range map[string]string{"go.mod": "module example.com/op\n", "main.go": main, "ctrldev.yaml": "version: 1\n" + test.file} {
					if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
						t.Fatal(err)
					}
				}
			}
			var stdout, stderr strings.Builder
			code := Run(t.Context(), strings.Fields(test.args), &stdout, &stderr)
			if code != test.code || !strings.Contains(stderr.String(), test.says) || stdout.Len() > 0 {
				t.Errorf("status %d, stdout %q, stderr %q; want status %d and %q", code, &stdout, &stderr, test.code, test.says)
			}
		})
	}
}

func TestASignalEndsABlockedCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blocked := make(chan struct{})
		defer close(blocked)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err := execute(ctx, &cobra.Command{Run: func(*cobra.Command, []string) { <-blocked }}, []string{})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
