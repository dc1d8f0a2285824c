package host

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestRepoint(t *testing.T) {
	container := decode[corev1.Container](t, `volumeMounts:
- {mountPath: /var/run/secrets/kubernetes.io/serviceaccount}
- {mountPath: /config}
- {mountPath: /settings.yaml, subPath: settings.yaml}
- {mountPath: /etc/certs/tls.crt, subPath: tls.crt}`)
	for text, want := range map[string]string{
		"/config":                         "/T/config",
		"--file=/config/a.yaml":           "--file=/T/config/a.yaml",
		"/config/a,/other/b:/config/":     "/T/config/a,/other/b:/T/config/",
		"file:///config/a":                "file:///T/config/a",
		"--file=settings.yaml":            "--file=/T/settings.yaml",
		"--file=./config/a":               "--file=/T/config/a",
		"--cert-dir=/etc/certs":           "--cert-dir=/T/etc/certs",
		serviceAccountDir + "/token":      "/T" + serviceAccountDir + "/token",
		"/configuration":                  "/configuration",
		"/etc/certs/other.crt":            "/etc/certs/other.crt",
		"--mode=config":                   "--mode=config",
		"https://config/config":           "https://config/config",
		"https://example.com:8443/config": "https://example.com:8443/config",
	} {
		check(t, repoint(text, container, "/T"), nil, want, "")
	}
}

func TestFixedPaths(t *testing.T) {
	mounts := []string{"/tmp/certs", "/data/cache", "/tmp", "/data-2", "/data", "/home"}
	got := fixedPaths(mounts, []string{"/tmp/sockets", "/home/me/operator"})
	check(t, got, nil, []string{"/data", "/data-2", "/tmp/certs"}, "")
}

func TestWithMissingParents(t *testing.T) {
	dir := t.TempDir()
	check(t, withMissingParents([]string{dir, dir + "/a", dir + "/b/c/d"}), nil, []string{dir, dir + "/a", dir + "/b"}, "")
}

func TestResolvedNames(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(err, os.Mkdir(dir+"/private", 0o700), os.Symlink("private", dir+"/etc")); err != nil {
		t.Fatal(err)
	}
	got := resolvedNames([]string{dir + "/plain", dir + "/etc/operator", dir + "/etc/code"}, []string{dir + "/private/code/project"})
	check(t, got, nil, map[string]string{dir + "/private/operator": dir + "/etc/operator"}, "")
}
