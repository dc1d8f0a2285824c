package host

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

type files = map[string]string

func testInputs(pod *corev1.Pod, read reader) volumeInputs {
	token := func(audience string, life time.Duration) (string, error) {
		return fmt.Sprint(audience, " for ", life), nil
	}
	return volumeInputs{pod: pod, read: read, token: token, account: contents{"/token": {"own", secretMode}}}
}

// visible returns the mode and the text of each file that a manager finds at path, following links.
func visible(t *testing.T, m *mounts, path string) files {
	t.Helper()
	at := filepath.Join(m.dir.tree(), path)
	info, err := os.Stat(at)
	if err != nil {
		t.Fatal(err)
	}
	if !info.IsDir() {
		text, _ := os.ReadFile(at)
		return files{path: fmt.Sprintf("%o %s", info.Mode().Perm(), text)}
	}
	found := files{}
	entries, _ := os.ReadDir(at)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "..") {
			maps.Copy(found, visible(t, m, filepath.Join(path, entry.Name())))
		}
	}
	return found
}

func TestVolumeFiles(t *testing.T) {
	for _, test := range []struct {
		name, mount, volume string
		want                files
		wantErr             string
	}{
		{name: "Secret", volume: `secret: {secretName: tls}`, want: files{"/m/tls.crt": "600 certificate", "/m/tls.key": "600 key"}},
		{name: "a Secret stays private", volume: `secret: {secretName: tls, defaultMode: 420}`, want: files{"/m/tls.crt": "600 certificate", "/m/tls.key": "600 key"}},
		{name: "items", volume: `configMap: {name: settings, items: [{key: LEVEL, path: a/b}]}`, want: files{"/m/a/b": "644 3"}},
		{
			name:   "modes",
			volume: `configMap: {name: settings, defaultMode: 0755, items: [{key: LEVEL, path: a}, {key: LEVEL, path: b, mode: 040}]}`,
			want:   files{"/m/a": "755 3", "/m/b": "440 3"},
		},
		{name: "an item stays in its mount", volume: `configMap: {name: settings, items: [{key: LEVEL, path: ../../b}]}`, want: files{"/m/b": "644 3"}},
		{name: "subPath of a file", mount: `subPath: LEVEL`, volume: `configMap: {name: settings}`, want: files{"/m": "644 3"}},
		{name: "subPath of nothing", mount: `subPath: absent`, volume: `configMap: {name: settings}`, want: files{}},
		{name: "subPathExpr of a directory", mount: `subPathExpr: "$(DIR)"`, volume: `configMap: {name: settings, items: [{key: LEVEL, path: a/b}, {key: LEVEL, path: ab}]}`, want: files{"/m/b": "644 3"}},
		{name: "emptyDir", volume: `emptyDir: {}`, want: files{}},
		{name: "a Secret that the manager will fill", volume: `secret: {secretName: empty}`, want: files{}},
		{name: "optional", volume: `secret: {secretName: absent, optional: true}`, want: files{}},
		{name: "missing", volume: `configMap: {name: absent}`, wantErr: "mount at /m: ConfigMap absent does not exist"},
		{
			name: "projected",
			volume: `projected: {sources: [{serviceAccountToken: {path: vault, audience: vault, expirationSeconds: 600}}, {serviceAccountToken: {path: api}},
  {secret: {name: tls, items: [{key: tls.key, path: key}]}}, {downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}]}`,
			want: files{"/m/vault": "600 vault for 10m0s", "/m/api": "600  for 1h0m0s", "/m/key": "600 key", "/m/labels": "644 app=\"manager\"\ntier=\"a \\\"b\\\"\""},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod := testPod(t, `{env: [{name: DIR, value: a}], volumeMounts: [{name: v, mountPath: /m, `+test.mount+`}]}`, `[{name: v, `+test.volume+`}]`)
			m := newMounts(dir(t.TempDir()))
			var got files
			err := m.update(testInputs(pod, testSources))
			if err == nil {
				got = visible(t, m, "/m")
			}
			check(t, got, err, test.want, test.wantErr)
		})
	}
}

func TestVolumeUpdates(t *testing.T) {
	pod := testPod(t, `volumeMounts: [{name: a, mountPath: /m}, {name: a, mountPath: /part, subPath: kept}, {name: b, mountPath: /m/inner}]`,
		`[{name: a, configMap: {name: a}}, {name: b, secret: {secretName: b}}]`)
	sources := map[string]map[string][]byte{"a": {"kept": []byte("old"), "dropped": nil}, "b": {"key": []byte("secret")}}
	in := testInputs(pod, func(from source) (map[string][]byte, error) { return sources[from.name], nil })
	m := newMounts(dir(t.TempDir()))
	check(t, nil, m.update(in), nil, "")
	link := filepath.Join(m.dir.tree(), "m", dataLink)
	first, err := filepath.EvalSymlinks(link)
	check(t, nil, err, nil, "")
	target, err := os.Readlink(filepath.Join(m.dir.tree(), "m", "kept"))
	check(t, target, err, "..data/kept", "")

	check(t, nil, m.update(in), nil, "")
	same, err := filepath.EvalSymlinks(link)
	check(t, same, err, first, "")

	// The Secret's loss leaves its files, and does not hold up the ConfigMap's.
	sources = map[string]map[string][]byte{"a": {"kept": []byte("new")}}
	check(t, nil, m.update(in), nil, "Secret b does not exist")
	check(t, visible(t, m, "/"), nil, files{"/m/kept": "644 new", "/part": "644 old", "/m/inner/key": "600 secret"}, "")
	_, err = os.Stat(first)
	check(t, nil, err, nil, "no such file")

	check(t, nil, m.rebind(), nil, "")
	check(t, visible(t, m, "/part"), nil, files{"/part": "644 new"}, "")
}

func TestScratchVolumes(t *testing.T) {
	pod := testPod(t, `volumeMounts: [{name: e, mountPath: /a, subPath: x}, {name: e, mountPath: /b}, {name: e, mountPath: /c}, {name: p, mountPath: /p}]`,
		`[{name: e, emptyDir: {}}, {name: p, persistentVolumeClaim: {claimName: data}}]`)
	d := dir(t.TempDir())
	m := newMounts(d)
	check(t, nil, m.update(testInputs(pod, testSources)), nil, "")
	for _, name := range []string{"a/file", "p/file"} {
		check(t, nil, os.WriteFile(filepath.Join(d.tree(), name), []byte("own"), 0o600), nil, "")
	}
	check(t, nil, m.update(testInputs(pod, testSources)), nil, "")
	check(t, visible(t, m, "/"), nil, files{"/a/file": "600 own", "/b/x/file": "600 own", "/c/x/file": "600 own", "/p/file": "600 own"}, "")

	check(t, nil, os.RemoveAll(d.tree()), nil, "")
	next := newMounts(d)
	check(t, nil, next.update(testInputs(pod, testSources)), nil, "")
	check(t, visible(t, next, "/"), nil, files{"/p/file": "600 own"}, "")
}

func TestMountAccount(t *testing.T) {
	token := files{serviceAccountDir + "/token": "600 own"}
	for _, test := range []struct {
		name         string
		pod, account *bool
		mounts       string
		want         files
	}{
		{name: "by default", want: token},
		{name: "the account declines", account: new(false), want: files{}},
		{name: "the pod overrules it", pod: new(true), account: new(false), want: token},
		{name: "the pod has its own", mounts: `, {name: e, mountPath: ` + serviceAccountDir + `}`, want: files{}},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod := testPod(t, `volumeMounts: [{name: e, mountPath: /e}`+test.mounts+`]`, `[{name: e, emptyDir: {}}]`)
			pod.Spec.AutomountServiceAccountToken = test.pod
			mountAccount(pod, &corev1.ServiceAccount{AutomountServiceAccountToken: test.account})
			m := newMounts(dir(t.TempDir()))
			err := m.update(testInputs(pod, testSources))
			check(t, visible(t, m, "/"), err, test.want, "")
		})
	}
}
