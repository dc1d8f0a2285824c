package kindcluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
)

const configHeader = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// checkError wants an error that contains text, or none if text is empty.
func checkError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func writeConfig(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kind.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestNodeImage(t *testing.T) {
	const published = "docker.io/kindest/node:"
	configured := writeConfig(t, configHeader+"nodes: [{image: 'mine:v1.35.1'}]")
	tests := []struct {
		name          string
		options       Options
		cgroupV1      bool
		want, wantErr string
	}{
		{name: "the newest", want: published + "v1.37.0"},
		{name: "the project's", options: Options{DefaultK8s: "1.33.0"}, want: published + "v1.33.12"},
		{name: "an old project", options: Options{DefaultK8s: "1.19"}, want: published + "v1.29.14"},
		{name: "a project ahead of kind", options: Options{DefaultK8s: "1.99"}, want: published + "v1.37.0"},
		{name: "a default that the host can run", options: Options{DefaultK8s: "1.37"}, cgroupV1: true, want: published + "v1.34.11"},
		{name: "a minor version", options: Options{K8s: "v1.31", DefaultK8s: "1.37"}, want: published + "v1.31.14"},
		{name: "envtest's spelling", options: Options{K8s: "1.31.x"}, want: published + "v1.31.14"},
		{name: "another patch", options: Options{K8s: "1.34.3"}, want: published + "v1.34.3"},
		{name: "the configuration's", options: Options{KindConfig: configured}, want: "mine:v1.35.1"},
		{name: "a flag before the configuration", options: Options{KindConfig: configured, NodeImage: "other"}, want: "other"},
		{name: "an image of an unknown version", options: Options{K8s: "1.99", NodeImage: "mine:v1.99.1"}, want: "mine:v1.99.1"},
		{name: "an unknown version", options: Options{K8s: "1.99"}, wantErr: "no kind node image is known for Kubernetes 1.99"},
		{name: "not a version", options: Options{K8s: "1.034"}, wantErr: "must be a version"},
		{name: "not an image", options: Options{NodeImage: "--privileged"}, wantErr: "--node-image is"},
		{name: "flags that disagree", options: Options{K8s: "1.33", NodeImage: "mine:v1.34.3"}, wantErr: "holds 1.34.3"},
		{name: "a version against cgroups", options: Options{K8s: "1.35"}, cgroupV1: true, wantErr: "needs cgroup v2"},
		{name: "an image against cgroups", options: Options{KindConfig: configured}, cgroupV1: true, wantErr: "1.35.1 needs cgroup v2"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got, err := NodeImage(test.options, engine.Info{CgroupV1: test.cgroupV1})
			if checkError(t, err, test.wantErr); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestCompareWithExistingCluster(t *testing.T) {
	_, digest, err := readConfig(writeConfig(t, configHeader+"featureGates: {A: true}"), "/")
	must(t, err)
	existing := record{Image: imagePrefix + publishedImages[3], Version: "v1.34.11", Config: digest}
	tests := []struct {
		name    string
		options Options
		wantErr string
	}{
		{name: "no wish"},
		{name: "another default", options: Options{DefaultK8s: "1.37"}},
		{name: "the same minor version", options: Options{K8s: "1.34"}},
		{name: "the same image, spelled short", options: Options{NodeImage: "kindest/node:v1.34.11"}},
		{name: "the same configuration, saved otherwise", options: Options{
			KindConfig: writeConfig(t, "\ufeff# A comment\r\n"+configHeader+"featureGates:\r\n  A: true\r\n"),
		}},
		{name: "another version", options: Options{K8s: "1.33"}, wantErr: "Kubernetes 1.34.11, not 1.33"},
		{name: "another patch", options: Options{K8s: "1.34.1"}, wantErr: "not 1.34.1"},
		{name: "another image", options: Options{NodeImage: "mine"}, wantErr: "not mine"},
		{name: "another configuration", options: Options{KindConfig: writeConfig(t, configHeader)}, wantErr: "was not created from"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			want, err := test.options.read("/")
			must(t, err)
			checkError(t, want.compare(existing), test.wantErr)
		})
	}
}

func TestBadConfigIsMisuse(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "has `kind: Cluster`",
		"kind: Deployment\nspec: {}":            "has `kind: Cluster`",
		configHeader + "nodes: [":               "line 3",
		configHeader + "node: []":               "line 3: field node not found",
		configHeader + "nodes: [{role: chief}]": `"chief"`,
		strings.Repeat("#\n", maxConfigSize):    "1 MiB",
	} {
		_, _, err := readConfig(writeConfig(t, text), "/")
		if checkError(t, err, want); failure.ExitCode(err) != failure.ExitMisuse {
			t.Errorf("%v is not misuse", err)
		}
	}
}
