package hostrun

import (
	"os"
	"path/filepath"
	"testing"
)

func TestVolumeFiles(t *testing.T) {
	type files = map[string]string
	for _, test := range []struct {
		name, mount, volume string
		want                files
		wantErr             string
	}{
		{name: "Secret", volume: `secret: {secretName: tls}`, want: files{"/m/": "", "/m/tls.crt": "certificate", "/m/tls.key": "key"}},
		{name: "items", volume: `configMap: {name: settings, items: [{key: LEVEL, path: a/b}]}`, want: files{"/m/": "", "/m/a/b": "3"}},
		{name: "an item stays in its mount", volume: `configMap: {name: settings, items: [{key: LEVEL, path: ../../b}]}`, want: files{"/m/": "", "/m/b": "3"}},
		{name: "subPath of a file", mount: `subPath: LEVEL`, volume: `configMap: {name: settings}`, want: files{"/m": "3"}},
		{name: "subPathExpr of a directory", mount: `subPathExpr: "$(DIR)"`, volume: `configMap: {name: settings, items: [{key: LEVEL, path: a/b}, {key: LEVEL, path: ab}]}`, want: files{"/m/": "", "/m/b": "3"}},
		{name: "emptyDir", volume: `emptyDir: {}`, want: files{"/m/": ""}},
		{name: "a Secret that the manager will fill", volume: `secret: {secretName: empty}`, want: files{"/m/": ""}},
		{name: "optional", volume: `secret: {secretName: absent, optional: true}`, want: files{"/m/": ""}},
		{name: "missing", volume: `configMap: {name: absent}`, wantErr: "mount at /m: ConfigMap absent does not exist"},
		{
			name: "projected",
			volume: `projected: {sources: [{serviceAccountToken: {path: vault, audience: vault}}, {secret: {name: tls, items: [{key: tls.key, path: key}]}},
  {downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}]}`,
			want: files{"/m/": "", "/m/vault": "token:vault", "/m/key": "key", "/m/labels": "app=\"manager\"\ntier=\"a \\\"b\\\"\""},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod := testPod(t, `{env: [{name: DIR, value: a}], volumeMounts: [{name: v, mountPath: /m, `+test.mount+`}]}`, `[{name: v, `+test.volume+`}]`)
			token := func(audience string) ([]byte, error) { return []byte("token:" + audience), nil }
			all, err := volumeInputs{pod: pod, read: testSources, token: token}.files()
			got := files{}
			for name, data := range all {
				if !within(name, serviceAccountDir) {
					got[name] = string(data)
				}
			}
			check(t, got, err, test.want, test.wantErr)
		})
	}
}

func TestWriteChangesKeepsTheManagersOwnFiles(t *testing.T) {
	tree := t.TempDir()
	before := contents{"/m/": nil, "/m/changed": []byte("old"), "/m/dropped": nil}
	if err := writeChanges(tree, nil, before); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(tree, "m", "own"), []byte("own"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := writeChanges(tree, before, contents{"/m/": nil, "/m/changed": []byte("new")}); err != nil {
		t.Fatal(err)
	}
	entries, err := os.ReadDir(filepath.Join(tree, "m"))
	got := map[string]string{}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(tree, "m", entry.Name()))
		got[entry.Name()] = string(data)
	}
	check(t, got, err, map[string]string{"changed": "new", "own": "own"}, "")
}
