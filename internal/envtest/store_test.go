package envtest

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/state"
)

func use(t *testing.T, s *Store, selector, want string, need ...Program) Assets {
	t.Helper()
	assets, err := s.Use(t.Context(), selector, need...)
	must(t, err)
	if assets.Version != want || !filepath.IsAbs(assets.Dir) || !assets.has(append(need, Etcd, APIServer)...) {
		t.Fatalf("Use(%q, %v) = %+v, want all of them at %s", selector, need, assets, want)
	}
	return assets
}

// wantError checks what the user would read.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	text := err.Error() + "\n" + strings.Join(failure.Hints(err), "\n")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("the error lacks %q:\n%s", part, text)
		}
	}
}

func wantStored(t *testing.T, s *Store, want ...string) []Entry {
	t.Helper()
	entries, err := s.List(t.Context(), "")
	must(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Version)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the store holds %q, want %q", got, want)
	}
	return entries
}

func TestSelectors(t *testing.T) {
	site := newSite(t, "1.35.0", "1.36.2", "1.36.10", "1.37.0", "1.38.0-alpha.1")
	for selector, want := range map[string]string{
		"": "1.37.0", "latest": "1.37.0", "1.36": "1.36.10", "v1.36.2": "1.36.2", "1.36.x": "1.36.10", "<1.36": "1.35.0",
	} {
		use(t, site.store(t), selector, want)
	}
	for _, selector := range []string{"1", "one", "1.36.2.1", "../1.36", "1.99999999999999999999"} {
		if _, err := site.store(t).Use(t.Context(), selector); failure.ExitCode(err) != failure.ExitMisuse {
			t.Errorf("Use(%q) = %v, want misuse", selector, err)
		}
	}
}

func TestStoreComesBeforeTheNetwork(t *testing.T) {
	site := newSite(t, "1.36.1", "1.36.2")
	s := site.store(t)
	use(t, s, "1.36.1", "1.36.1", Kubectl)
	use(t, s, "1.36", "1.36.1", Scheduler)
	use(t, s, "1.36", "1.36.1", Scheduler)
	for path, want := range map[string]int{indexPath: 1, downloadPath("1.36.1", Scheduler): 1, downloadPath("1.36.1", ControllerManager): 0} {
		if got := site.requests(path); got != want {
			t.Errorf("%s was fetched %d times, want %d", path, got, want)
		}
	}
	use(t, s, "1.36!", "1.36.2")
}

func TestSharesSetupEnvtestsDirectory(t *testing.T) {
	s := newSite(t, "1.36.2").store(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_DATA_HOME", "")
	s.home.Moved = false
	if dir := use(t, s, "1.36", "1.36.2").Dir; !strings.HasPrefix(dir, home) || !strings.Contains(dir, "envtest/k8s/1.36.2-") {
		t.Errorf("the programs are in %s", dir)
	}
}

func TestFragileSources(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for name, tt := range map[string]struct {
		path    string
		handler http.HandlerFunc
		want    string
	}{
		"401":        {indexPath, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }, "401 Unauthorized"},
		"hang":       {indexPath, hang, "no answer in time"},
		"login page": {indexPath, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }, "not an envtest release index"},
		"stall": {archivePath("1.36.2"), func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			hang(w, r)
		}, "no answer in time"},
		"cut short": {archivePath("1.36.2"), func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") }, "unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			site := newSite(t, "1.36.2")
			site.handle(tt.path, tt.handler)
			s := site.store(t)
			s.opts.Index = strings.Replace(s.opts.Index, "//", "//user:secret@", 1)
			switch name {
			case "hang":
				s.answerLimit = 50 * time.Millisecond
			case "stall":
				s.stallLimit = time.Second
			}
			_, err := s.Use(t.Context(), "1.36")
			wantError(t, err, site.Listener.Addr().String()+tt.path, tt.want, "Go modules:", "--assets")
			if strings.Contains(err.Error(), "secret") {
				t.Errorf("the error shows the password: %v", err)
			}
			wantStored(t, s)
		})
	}
}

func TestWrongChecksumEndsTheSearch(t *testing.T) {
	for _, path := range []string{archivePath("1.36.2"), downloadPath("1.36.2", Scheduler)} {
		site := newSite(t, "1.36.2")
		site.serve(path, archiveOf(t, "6.6.6"))
		s := site.store(t)
		serveModules(t, "1.36.2")
		_, err := s.Use(t.Context(), "1.36", Scheduler)
		wantError(t, err, path, "wrong checksum")
		entries, err := s.List(t.Context(), "")
		must(t, err)
		if len(entries) > 0 && (path == archivePath("1.36.2") || slices.Contains(entries[0].Programs, Scheduler)) {
			t.Errorf("after a wrong checksum of %s the store holds %+v", path, entries)
		}
	}
}

func TestThreeAtOnce(t *testing.T) {
	site := newSite(t, "1.36.2")
	s := site.store(t)
	var group errgroup.Group
	for range 3 {
		group.Go(func() error {
			_, err := New(s.home, s.ui, s.opts).Use(t.Context(), "1.36", AllPrograms()...)
			return err
		})
	}
	must(t, group.Wait())
	if got := site.requests(archivePath("1.36.2")); got != 1 {
		t.Errorf("the archive was fetched %d times", got)
	}
}

func TestInterruptedDownload(t *testing.T) {
	site := newSite(t, "1.36.2")
	s := site.store(t)
	archive := archiveOf(t, "1.36.2")
	ctx, cancel := context.WithCancel(t.Context())
	site.handle(archivePath("1.36.2"), func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(archive[:len(archive)/2])
		_ = http.NewResponseController(w).Flush()
		cancel()
		<-r.Context().Done()
	})
	if _, err := s.Use(ctx, "1.36"); !errors.Is(err, context.Canceled) {
		t.Fatalf("Use = %v, want an interruption", err)
	}
	wantStored(t, s)

	// A process that is killed leaves its scratch files too.
	root, err := s.root()
	must(t, err)
	writePrograms(t, root.scratch("staged"), "6.6.6", Scheduler)
	site.serve(archivePath("1.36.2"), archive)
	if got := output(t, use(t, s, "1.36", "1.36.2", Scheduler).Path(Scheduler)); got != "Kubernetes v1.36.2" {
		t.Errorf("the scheduler is %q", got)
	}
}

func TestVersionLeftHalfUnpacked(t *testing.T) {
	s := newSite(t, "1.36.2").store(t)
	must(t, os.Remove(use(t, s, "1.36", "1.36.2").Path(APIServer)))
	use(t, s, "1.36", "1.36.2")
}

func TestReadOnlyVersionDirectory(t *testing.T) {
	s := newSite(t, "1.35.0", "1.36.2").store(t)
	use(t, s, "1.35", "1.35.0")
	dir := use(t, s, "1.36", "1.36.2").Dir
	must(t, os.Chmod(dir, 0o555))
	use(t, s, "1.36", "1.36.2", ControllerManager)
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o555 {
		t.Errorf("the directory is no longer read-only: %v, %v", info, err)
	}
	must(t, s.Remove(t.Context(), wantStored(t, s, "1.36.2", "1.35.0")[:1]))
	wantStored(t, s, "1.35.0")
}

func TestUnwritableHome(t *testing.T) {
	s := newSite(t, "1.36.2").store(t)
	// Permissions would not stop root.
	s.home = state.HomeAt(os.DevNull)
	_, err := s.Use(t.Context(), "1.36")
	wantError(t, err, state.HomeVariable)
}

func TestExplicitDirectory(t *testing.T) {
	site := newSite(t, "1.34.1", "1.36.2")
	s := site.store(t)
	t.Chdir(t.TempDir())
	t.Setenv(AssetsVariable, "bin")
	s = New(s.home, s.ui, s.opts)

	writePrograms(t, "bin", "1.34.3", Etcd)
	_, err := s.Use(t.Context(), "1.36")
	wantError(t, err, "bin has no executable kube-apiserver", AssetsVariable)

	counting := "#!/bin/sh\necho >>calls\necho Kubernetes v1.34.3+vendor\n"
	must(t, os.WriteFile("bin/kube-apiserver", []byte(counting), 0o755))
	use(t, s, "1.36", "1.34.3", Kubectl)
	if got := site.requests(indexPath); got != 0 {
		t.Errorf("the index was fetched %d times", got)
	}
	if got := output(t, use(t, s, "1.36", "1.34.3", Scheduler).Path(Scheduler)); got != "Kubernetes v1.34.1" {
		t.Errorf("the scheduler beside an API server 1.34.3 is %q", got)
	}
	if calls, _ := os.ReadFile("calls"); len(calls) != 1 {
		t.Errorf("the API server was asked for its version %d times", len(calls))
	}

	must(t, os.WriteFile("bin/kube-apiserver", script("1.35.0"), 0o755))
	use(t, s, "1.36", "1.35.0")
}

func TestBuildFromModules(t *testing.T) {
	s := newSite(t, "1.36.2").store(t)
	proxy := serveModules(t, "1.37.1", "1.37.2", "1.37.3", "1.38.0-rc.0")
	// A module cache lists a version whose go.mod alone was ever needed.
	must(t, os.Remove(filepath.Join(proxy, kubernetesModule, "@v", "v1.37.3.zip")))

	assets := use(t, s, "1.37", "1.37.2", Kubectl)
	if got := output(t, assets.Path(APIServer)); got != "kube-apiserver v1.37.2" {
		t.Errorf("the API server is %q", got)
	}
	if assets.has(Scheduler) {
		t.Error("the scheduler was built though it was not needed")
	}
	if got := output(t, use(t, s, "1.37", "1.37.2", Scheduler).Path(Scheduler)); got != "kube-scheduler v1.37.2" {
		t.Errorf("the scheduler is %q", got)
	}

	_, err := s.Use(t.Context(), "1.99")
	wantError(t, err, "Kubernetes 1.99", "its newest is 1.36.2", "its newest is 1.37.3", "--k8s")
	_, err = s.Use(t.Context(), "1.37.99")
	wantError(t, err, "Kubernetes 1.37.99", "--k8s")
	wantStored(t, s, "1.37.2")
}
