package existing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestHowImagesReachTheNodes(t *testing.T) {
	const amd, arm = `{status: {nodeInfo: {architecture: amd64}}}`, `{status: {nodeInfo: {architecture: arm64}}}`
	for text, want := range map[string]nodes{
		`{spec: {providerID: "kind://podman/a-b/a-b-worker"}}`:                                          {Way: byKind, Name: "a-b"},
		`{metadata: {name: k3d-my-dev-server-0}}`:                                                       {Way: byK3d, Name: "my-dev"},
		`{metadata: {labels: {minikube.k8s.io/name: second}}}`:                                          {Way: byMinikube, Name: "second"},
		`{metadata: {name: orbstack}, status: {nodeInfo: {containerRuntimeVersion: "docker://27"}}}`:    {Way: byEngine},
		`{metadata: {name: colima}, status: {nodeInfo: {containerRuntimeVersion: "containerd://1.7"}}}`: {},
		amd + "," + arm + "," + arm:                                                                     {Arch: "arm64"},
	} {
		if got := describeNodes(decode[[]corev1.Node](t, "["+text+"]")); got != want {
			t.Errorf("%s gives %+v, want %+v", text, got, want)
		}
	}
}

func TestIdentity(t *testing.T) {
	const here, moved, far = "https://127.0.0.1:1", "https://127.0.0.1:2", "https://far.test"
	for _, test := range []struct {
		was, now identity
		same     bool
	}{
		{identity{here, "ca", "a"}, identity{far, "renewed", "a"}, true},
		{identity{here, "ca", "a"}, identity{here, "ca", "b"}, false},
		{identity{here, "ca", ""}, identity{moved, "ca", "a"}, true},
		{identity{here, "ca", ""}, identity{here, "other", ""}, false},
		{identity{far + "/one", "gateway", ""}, identity{far + "/two", "gateway", ""}, false},
		{identity{here, "", ""}, identity{moved, "", ""}, false},
	} {
		if test.was.is(test.now) != test.same {
			t.Errorf("%v and %v: want %t", test.was, test.now, test.same)
		}
	}
}

func TestAContextThatWouldWriteIsRefused(t *testing.T) {
	for user, want := range map[string]string{"{auth-provider: {name: oidc}}": "auth-provider oidc", "{token: a}": "<nil>"} {
		file := filepath.Join(t.TempDir(), "config")
		text := "clusters: [{name: a, cluster: {server: 'https://far.test'}}]\ncontexts: [{name: a, context: {cluster: a, user: a}}]\nusers: [{name: a, user: " + user + "}]"
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readContext([]string{file}, "a"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", user, err)
		}
	}
}

func TestLosses(t *testing.T) {
	const installed = `{spec: {conversion: {strategy: Webhook}, versions: [
	  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {used: {type: string}, unused: {type: string}}}}}}},
	  {name: v2, served: true, storage: false}]}, status: {storedVersions: [v2, v1]}}`
	crd := func(text string) *definition { return new(decode[definition](t, strings.ReplaceAll(text, "\t", ""))) }
	objects := decode[[]unstructured.Unstructured](t, `[{apiVersion: a/v1, kind: A, metadata: {name: theirs}, spec: {used: x}}]`)
	for _, test := range []struct {
		edits []string
		want  string
	}{
		{[]string{"unused", "renamed"}, ""},
		{[]string{"{used", "{renamed"}, "would drop the stored field spec.used of theirs"},
		{[]string{"v2, served: true", "v2, served: false"}, "would drop the version v2"},
		{[]string{"storage: true", "storage: false", "storage: false", "storage: true"}, "would store objects as v2"},
		{[]string{"Webhook", "None"}, "would lose its conversion webhook"},
	} {
		got := losses(crd(installed), crd(strings.NewReplacer(test.edits...).Replace(installed)), objects)
		if len(got) != min(len(test.want), 1) || !strings.HasPrefix(strings.Join(got, ""), test.want) {
			t.Errorf("%q gives %q, want %q", test.edits, got, test.want)
		}
	}
}
