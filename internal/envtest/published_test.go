package envtest

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
)

func TestControllersOnAMac(t *testing.T) {
	name := "kube-controllers-1.36-" + build.Host().String() + ".tar.gz"
	archive := archiveWith(t, "1.36.5", ControllerManager)
	listed := fmt.Sprintf("%x  ctrldev-darwin-arm64.tar.gz\n%x  %s\n", sha256.Sum256(nil), sha256.Sum256(archive), name)
	const published, built = "Kubernetes v1.36.5", "kube-scheduler v1.36.2"
	for _, test := range []struct {
		name, mirror, checksums string
		archive                 []byte
		want                    string
	}{
		{"published", defaultMirror, listed, archive, published},
		{"not for this version", defaultMirror, fmt.Sprintf("%x  other\n", sha256.Sum256(archive)), archive, built},
		{"no release", defaultMirror, "", nil, built},
		{"downloads are off", Off, listed, archive, built},
		{"damaged", defaultMirror, listed, archive[1:], ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			site := newSite(t, "1.36.2")
			if test.archive != nil {
				site.serve("/"+ChecksumsName, []byte(test.checksums))
				site.serve("/"+name, test.archive)
			}
			s := site.store(t)
			s.system, s.opts.Mirror = "darwin", test.mirror
			serveModules(t, "1.36.2")
			if test.want == "" {
				_, err := s.Use(t.Context(), "1.36", Scheduler)
				wantError(t, err, name, "wrong checksum")
			} else if got := output(t, use(t, s, "1.36", "1.36.2", ControllerManager, Scheduler).Path(Scheduler)); got != test.want {
				t.Errorf("the scheduler says %q, want %q", got, test.want)
			}
		})
	}
}
