package envtest

import (
	"net/http"
	"testing"
)

func TestAMomentsFailureIsRetried(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	cutShort := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = w.Write([]byte("half"))
	}
	for name, test := range map[string]struct {
		path    string
		failure http.HandlerFunc
		retried bool
	}{
		"a busy index":            {indexPath, status(http.StatusTooManyRequests), true},
		"a gateway's time-out":    {archivePath("1.36.2"), status(http.StatusGatewayTimeout), true},
		"a listed file is absent": {archivePath("1.36.2"), status(http.StatusNotFound), true},
		"a download cut short":    {downloadPath("1.36.2", Scheduler), cutShort, true},
		"no index":                {indexPath, status(http.StatusNotFound), false},
		"no right to it":          {archivePath("1.36.2"), status(http.StatusForbidden), false},
	} {
		t.Run(name, func(t *testing.T) {
			site := newSite(t, "1.36.2")
			works := site.handlers[test.path]
			site.handle(test.path, func(w http.ResponseWriter, r *http.Request) {
				if site.requests(test.path) <= 2 {
					test.failure(w, r)
				} else {
					works(w, r)
				}
			})
			_, err := site.store(t).Use(t.Context(), "1.36", Scheduler)
			if (err == nil) != test.retried || !test.retried && site.requests(test.path) != 1 {
				t.Errorf("after %d requests: %v", site.requests(test.path), err)
			}
		})
	}
}

func TestPatchVersionThatTheIndexLacks(t *testing.T) {
	site, downloads := newSite(t, "1.34.1", "1.35.0"), newSite(t, "1.34.11")
	s := site.store(t)
	s.opts.Mirror = downloads.URL
	assets := use(t, s, "1.34.11", "1.34.11", Scheduler)
	for program, want := range map[Program]string{APIServer: "1.34.11", Scheduler: "1.34.11", Etcd: "1.34.1"} {
		if got := output(t, assets.Path(program)); got != "Kubernetes v"+want {
			t.Errorf("%s is of %s, want %s", program, got, want)
		}
	}
	_, err := s.Use(t.Context(), "1.34.99")
	wantError(t, err, "--k8s 1.34 would download its 1.34.1", "404")
	wantStored(t, s, "1.34.11")
}

func TestARepositorysMirrorSuppliesNoOtherProject(t *testing.T) {
	shared := newSite(t, "1.35.0").store(t)
	use(t, shared, "1.35", "1.35.0")
	apart := newSite(t, "1.36.2").store(t)
	apart.home, apart.opts.Apart = shared.home, true

	use(t, apart, "1.35", "1.35.0")
	use(t, apart, "1.36", "1.36.2")
	wantStored(t, shared, "1.35.0")
	must(t, apart.Remove(t.Context(), wantStored(t, apart, "1.36.2", "1.35.0")[:1]))
	wantStored(t, apart, "1.35.0")
}
