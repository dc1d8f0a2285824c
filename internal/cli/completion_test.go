package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/scaffold"
)

const projectFile = `layout: [go.kubebuilder.io/v4]
resources:
- {api: {}, group: ship, kind: Frigate, version: v1}
- {api: {}, group: ship, kind: Frigate, version: v2}
- {api: {}, group: ship, kind: Sloop, version: v2}
`

func TestCompletionWithoutACluster(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	t.Setenv("CTRLDEV_HOME", home)
	t.Chdir(dir)
	for _, err := range []error{
		os.MkdirAll(filepath.Join(home, "cache", "envtest", "k8s", "1.31.4-"+build.Host().String()), 0o755),
		os.MkdirAll(filepath.Join(dir, "op"), 0o755),
		os.WriteFile(filepath.Join(dir, "op", "go.mod"), []byte("module example.com/op\n"), 0o644),
		os.WriteFile(filepath.Join(dir, "op", "PROJECT"), []byte(projectFile), 0o644),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	const words, dirs, files = cobra.ShellCompDirectiveNoFileComp, cobra.ShellCompDirectiveFilterDirs, cobra.ShellCompDirectiveDefault
	for _, test := range []struct {
		line, want string
		directive  cobra.ShellCompDirective
	}{
		{"init --template ", strings.Join(scaffold.Templates(), " "), words},
		{"init --module ", "", words},
		{"init ", "", dirs},
		{"init demo ", "", words},
		{"up --cluster ", "auto kind local existing", words},
		{"check --addon c", "cert-manager", words},
		{"dev --run=h", "host", words},
		{"debug --webhooks i", "ignore", words},
		{"logs --level w", "warn", words},
		{"status -o j", "json", words},
		{"up --k8s 1.31", "1.31 1.31.4", words},
		{"test --k8s 1.31,1.31", "1.31,1.31.4", words},
		{"test --controllers gc,na", "gc,namespace", words},
		{"envtest use l", "latest", words},
		{"envtest prune ", "1.31.4", words},
		{"envtest prune 1.31.4 ", "", words},
		{"up -C ", "", dirs},
		{"test --junit ", "", files},
		{"up --env ", "", words},
		{"down ", "", words},
		{"check --only settles,s", "settles,survives-crashes settles,survives-api-errors settles,scales", words},
		{"check ", "", files},
		{"create webhook --kind ", "", words},
		{"-C op create webhook --kind ", "Frigate Sloop", words},
		{"create webhook -C op --kind Sloop --version ", "v2", words},
		{"trace ", "", words},
		{"-C op trace ", "", words},
		{"-C op logs --object ", "", words},
		{"kubectl get ", "", words},
		{"-C op kubectl get ", "", words},
		{"-C nowhere kubectl get ", "", words},
	} {
		t.Run(test.line, func(t *testing.T) {
			t.Chdir(dir)
			var stdout, stderr strings.Builder
			code := Run(t.Context(), append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Split(test.line, " ")...), &stdout, &stderr)
			offers, directive := parseCompletions(stdout.String())
			if code != 0 || !slices.Equal(offers, strings.Fields(test.want)) || directive != test.directive || strings.Count(stderr.String(), "\n") != 1 {
				t.Errorf("status %d, stdout %q, stderr %q; want %q and the directive %d", code, &stdout, &stderr, test.want, test.directive)
			}
		})
	}
}

func TestCompletionScripts(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish"} {
		var stdout, stderr strings.Builder
		if code := Run(t.Context(), []string{"completion", shell}, &stdout, &stderr); code != 0 || !strings.Contains(stdout.String(), cobra.ShellCompRequestCmd) {
			t.Errorf("%s: status %d, stdout %q, stderr %q", shell, code, &stdout, &stderr)
		}
	}
}
