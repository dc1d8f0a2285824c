package host

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return &value
}

// testPod returns a pod with this container and these volumes, both in YAML.
func testPod(t *testing.T, container, volumes string) *corev1.Pod {
	t.Helper()
	pod := decode[corev1.Pod](t, `
metadata: {name: manager-host, namespace: system, labels: {app: manager, tier: "a \"b\""}, annotations: {example.com/team: blue}}
spec: {serviceAccountName: robot}`)
	pod.Spec.Containers = []corev1.Container{*decode[corev1.Container](t, container)}
	pod.Spec.Volumes = *decode[[]corev1.Volume](t, volumes)
	return pod
}

func testSources(from source) (map[string][]byte, error) {
	return map[source]map[string][]byte{
		{secretKind, "tls"}:         {"tls.crt": []byte("certificate"), "tls.key": []byte("key")},
		{secretKind, "empty"}:       {},
		{configMapKind, "settings"}: {"LEVEL": []byte("3"), "config.yaml": []byte("a: $(LEVEL)")},
	}[from], nil
}

// check compares a result with want, or an error with wantErr if that is not empty.
func check(t *testing.T, got any, err error, want any, wantErr string) {
	t.Helper()
	switch {
	case wantErr != "":
		if err == nil || !strings.Contains(err.Error(), wantErr) {
			t.Errorf("got error %v, want one with %q", err, wantErr)
		}
	case err != nil:
		t.Error(err)
	case !reflect.DeepEqual(got, want):
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}
