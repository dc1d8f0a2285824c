package project_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
)

const managerMain = `-- cmd/main.go --
package main

import ctrl "sigs.k8s.io/controller-runtime"

func main() { ctrl.NewManager(nil, ctrl.Options{}) }
`

func load(t *testing.T, dir, files string, settings config.Operator) *project.Project {
	t.Helper()
	p, err := project.Load(t.Context(), extract(t, txtar.Parse([]byte(managerMain+files)), dir), settings)
	must(t, err)
	return p
}

func TestLinkerFlags(t *testing.T) {
	for name, c := range map[string]struct{ files, goFlags, setting, want string }{
		"none": {files: "-- Dockerfile --\nFROM golang\nRUN go build -ldflags='-s -w' ./cmd\n"},
		"make's functions and conditions": {
			files: "-- Makefile --\nV := $(shell echo 1.2)\nifeq ($(V),1.2)\nF += -X main.version=v$(V)\nendif\n" +
				"build: setup\n\tgo build -ldflags \"-s $(F) -X 'main.motto=a b'\" -o bin/m cmd/main.go\nsetup:\n\t+touch ran\n",
			want: "-X 'main.version=v1.2' -X 'main.motto=a b'",
		},
		"another program's": {files: "-- Makefile --\nbuild:\n\tgo build -ldflags=-X=main.a=1 ./cmd\n\tgo build -ldflags=-X=main.b=2 ./tool\n", want: "-X 'main.a=1'"},
		"a Dockerfile's arguments and shell": {
			files: "-- VERSION --\n3\n-- Dockerfile --\nARG A=1\nFROM golang\nARG A\nARG B=2\nRUN <<EOF\nexport C=$(cat VERSION)\n" +
				"go build -ldflags \"-X main.a=$A -X main.b=${B} -X main.c=$C -X main.d=$(touch ran)\" ./cmd\nEOF\n",
			want: "-X 'main.a=1' -X 'main.b=2' -X 'main.c=3'",
		},
		"build arguments from make": {
			files: "-- Dockerfile --\nFROM golang\nARG LDFLAGS\nRUN go build -ldflags \"$LDFLAGS\" cmd/main.go\n" +
				"-- Makefile --\nF = -X main.version=4\ndocker-build:\n\tdocker build --build-arg \"LDFLAGS=$(F)\" .\n",
			want: "-X 'main.version=4'",
		},
		"ko": {files: "-- .ko.yaml --\nbuilds:\n- main: ./cmd\n  ldflags: [-s, '-X main.version={{.Env.RELEASE}}']\n", want: "-X 'main.version=5'"},
		"ko's one text, flags and defaults": {
			files: "-- .ko.yaml --\ndefaultLdflags: -X main.c=3\nbuilds:\n- {dir: cmd, ldflags: -s -X main.a=1, flags: [-ldflags, -X main.b=2]}\n",
			want:  "-X 'main.a=1' -X 'main.b=2' -X 'main.c=3'",
		},
		"Skaffold's ko": {files: "-- skaffold.yaml --\nbuild: {artifacts: [{image: m, ko: {main: ./cmd, ldflags: ['-X main.a={{.RELEASE}}']}}]}\n", want: "-X 'main.a=5'"},
		"Skaffold's Dockerfile and arguments": {
			files: "-- hack/Image --\nFROM golang\nARG F RELEASE\nRUN go build -ldflags \"$F$RELEASE\" ./cmd\n" +
				"-- skaffold.yaml --\nbuild: {artifacts: [{image: m, docker: {dockerfile: hack/Image, buildArgs: {F: '-X main.a={{.RELEASE}}.', RELEASE: null}}}]}\n",
			want: "-X 'main.a=5.5'",
		},
		"GOFLAGS comes last": {
			files: "-- Makefile --\nbuild:\n\tgo build -ldflags=-X=main.a=1 ./cmd\n", goFlags: "-mod=mod '-ldflags=-X main.a=2'", want: "-X 'main.a=1' -X 'main.a=2'",
		},
		"the setting": {files: "-- Makefile --\nbuild:\n\tgo build -ldflags=-X=main.a=1 ./cmd\n", setting: "-X main.b=2", want: "-X main.b=2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GOFLAGS", c.goFlags)
			t.Setenv("RELEASE", "5")
			p := load(t, t.TempDir(), c.files, config.Operator{Ldflags: c.setting})
			if got := p.LinkerFlags(t.Context()); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if _, err := os.Stat(filepath.Join(p.Root, "ran")); err == nil {
				t.Error("a command of the build was run")
			}
		})
	}
}

func TestTagsOfKo(t *testing.T) {
	p := load(t, t.TempDir(), "-- .ko.yaml --\nbuilds: [{main: ./cmd, flags: [-tags, fips]}]\n", config.Operator{})
	if got := strings.Join(p.Main.Tags, ","); got != "fips" {
		t.Errorf("the tags are %q", got)
	}
}

func TestLinkerFlagsStayTheSame(t *testing.T) {
	dir, cache := t.TempDir(), t.TempDir()
	flags := func(variable string) string {
		p := load(t, dir, "-- Makefile --\nbuild:\n\tgo build -ldflags=-X=main."+variable+"=$(shell echo $$$$) ./cmd\n", config.Operator{})
		p.CacheDir = cache
		return p.LinkerFlags(t.Context())
	}
	if first, second := flags("pid"), flags("pid"); first != second || !strings.Contains(first, "main.pid=") {
		t.Errorf("first %s, then %s", first, second)
	}
	if edited := flags("other"); !strings.Contains(edited, "main.other=") {
		t.Errorf("after an edit: %s", edited)
	}
}

const managerDeployment = `-- deploy/manager.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: m}
spec:
  template:
    spec:
      containers:
        - name: manager
          args: ["--strict=${STRICT:=false}", "--zone=${ZONE}", "--tier=${TIER:-free}", "--pod=$(POD)", "--home=$HOME"]
          env: [{name: MODE, value: own}]
`

func TestWhatTheDeployStepAndTheImageProvide(t *testing.T) {
	for name, c := range map[string]struct{ files, args, env, note string }{
		"defaults alone": {args: "--strict=false --zone=${ZONE} --tier=free --pod=$(POD) --home=$HOME", env: "MODE=own"},
		"envsubst": {
			files: "-- Makefile --\nexport ZONE ?= eu\nSTRICT = unexported\ndeploy:\n\tcat deploy/*.yaml | TIER=gold $(ENVSUBST) | kubectl apply -f -\n",
			args:  "--strict=false --zone=eu --tier=gold --pod=$(POD) --home=$HOME", env: "MODE=own",
		},
		"an unset variable": {
			files: "-- Makefile --\ndeploy:\n\tenvsubst < deploy/manager.yaml | kubectl apply -f -\n",
			args:  "--strict=false --zone=${ZONE} --tier=free --pod=$(POD) --home=$HOME", env: "MODE=own", note: "placeholders for ZONE",
		},
		"the image's variables": {
			files: "-- Dockerfile --\nFROM golang AS build\nENV BUILD=1\nFROM scratch AS base\nENV DIR=/data PATH=/bin\nFROM base\nENV MODE=image CHARTS=$DIR/charts\n",
			args:  "--strict=false --zone=${ZONE} --tier=free --pod=$(POD) --home=$HOME", env: "MODE=own DIR=/data CHARTS=/data/charts",
		},
	} {
		t.Run(name, func(t *testing.T) {
			rendered, err := load(t, t.TempDir(), managerDeployment+c.files, config.Operator{}).Render(t.Context())
			must(t, err)
			deployment, err := manifest.Decode[appsv1.Deployment](rendered.Objects.Find("Deployment", "", "m"))
			must(t, err)
			container := deployment.Spec.Template.Spec.Containers[0]
			var env []string
			for _, variable := range container.Env {
				env = append(env, variable.Name+"="+variable.Value)
			}
			if args, env := strings.Join(container.Args, " "), strings.Join(env, " "); args != c.args || env != c.env {
				t.Errorf("got %s and %s", args, env)
			}
			if notes := strings.Join(rendered.Notes, "\n"); !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("the notes are %q", notes)
			}
		})
	}
}

func TestGaps(t *testing.T) {
	const image = "-- Dockerfile --\nFROM scratch\nWORKDIR /app\nCOPY templates/ templates/\nCOPY --from=build /out/manager .\n"
	for name, c := range map[string]struct{ files, output, want string }{
		"a copied file":     {image, "open templates/a.yaml: no such file or directory", "puts /app/templates in the image"},
		"another file":      {image, "templates: loaded\nopen /etc/x: no such file or directory", ""},
		"a relative path":   {image, "open conf/a.yaml: no such file or directory", "starts the manager in /app"},
		"an entrypoint":     {image + `ENTRYPOINT ["/start.sh"]`, "", "through /start.sh"},
		"sed":               {"-- Makefile --\ndeploy:\n\tkustomize build x | sed s/A/b/ | kubectl apply -f -\n", "", "with sed"},
		"kodata":            {"-- cmd/kodata/a --\n", "", "KO_DATA_PATH="},
		"a profile's build": {"-- skaffold.yaml --\nprofiles: [{name: a}, {name: b, build: {}}, {name: c, patches: [{path: /build/x}]}]\n", "", ") change the build"},
		"Skaffold's values": {"-- skaffold.yaml --\nbuild: {artifacts: [{image: m}]}\ndeploy: {helm: {releases: [{chartPath: c, setValues: {mode: x}, setValueTemplates: {zone: z}}]}}\n", "", "setValues of skaffold.yaml (mode, zone)"},
		"Skaffold profiles": {"-- skaffold.yaml --\nbuild: {artifacts: [{image: controller}]}\nprofiles: [{name: dev}]\n", "", "skaffold.yaml (dev)"},
	} {
		got := strings.Join(load(t, t.TempDir(), c.files, config.Operator{}).Gaps(c.output), "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAWholeInstallerIsOffered(t *testing.T) {
	for use, offered := range map[string]bool{
		"      volumes: [{name: c, configMap: {name: settings}}]":                                       true,
		"      volumes: [{name: c, projected: {sources: [{configMap: {name: settings}}]}}]":             true,
		"          envFrom: [{configMapRef: {name: settings}}]":                                         true,
		"        - {name: b, env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]}": true,
		"          envFrom: [{configMapRef: {name: settings, optional: true}}]":                         false,
	} {
		rendered, err := load(t, t.TempDir(), managerDeployment+use+"\n-- charts/m/Chart.yaml --\nname: m\n", config.Operator{Container: "manager"}).Render(t.Context())
		must(t, err)
		if notes := strings.Join(rendered.Notes, "\n"); offered != (strings.Contains(notes, "ConfigMap settings") && strings.Contains(notes, "--chart charts/m")) {
			t.Errorf("%s: the notes are %q", use, notes)
		}
	}
}

func TestWhatTheImageGivesAContainerWithMountsAndEnvFrom(t *testing.T) {
	const image = "\n-- Dockerfile --\nFROM scratch\nENV USER=me USER_AGENT=m\nWORKDIR /etc/m/conf\n"
	for container, want := range map[string]struct{ dir, note string }{
		"          volumeMounts: [{name: c, mountPath: /etc/m/}]":     {dir: "/etc/m/conf"},
		"          volumeMounts: [{name: c, mountPath: /etc/m/co}]":   {},
		"          envFrom: [{secretRef: {name: s, optional: true}}]": {note: "Dockerfile sets USER_AGENT, which"},
	} {
		rendered, err := load(t, t.TempDir(), managerDeployment+container+image, config.Operator{}).Render(t.Context())
		must(t, err)
		deployment, err := manifest.Decode[appsv1.Deployment](rendered.Objects.Find("Deployment", "", "m"))
		must(t, err)
		dir, notes := deployment.Spec.Template.Spec.Containers[0].WorkingDir, strings.Join(rendered.Notes, "\n")
		if dir != want.dir || !strings.Contains(notes, want.note) {
			t.Errorf("%s: the directory is %q, and the notes are %q", container, dir, notes)
		}
	}
}

func TestBuildArgsStayTheSame(t *testing.T) {
	p := load(t, t.TempDir(), "-- Makefile --\ndocker-build:\n\tdocker build --build-arg 'MOTTO=a b' --build-arg RUN=$(shell echo $$$$) .\n", config.Operator{})
	p.CacheDir = t.TempDir()
	first, second := p.BuildArgs(t.Context()), p.BuildArgs(t.Context())
	if first["MOTTO"] != "a b" || first["RUN"] == "" || !maps.Equal(first, second) {
		t.Errorf("got %v, and then %v", first, second)
	}
}
