package sdk

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if text == "" && err != nil || text != "" && (err == nil || !strings.Contains(err.Error(), text)) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestOfImage(t *testing.T) {
	for image, want := range map[string]string{
		"quay.io/operator-framework/helm-operator:v1.42.0":                 "helm v1.42.0",
		"quay.io/operator-framework/ansible-operator:v1.34.1@sha256:0a1b":  "ansible v1.34.1",
		"mirror:5000/ansible-operator:v1.40.0-arm64":                       "ansible v1.40.0",
		"quay.io/operator-framework/helm-operator:v0.19.4":                 "helm ",
		"quay.io/operator-framework/helm-operator:main":                    "helm ",
		"registry.example.com/openshift4/ose-ansible-rhel9-operator:v4.18": "ansible ",
		"example.com/helm-operator-docs:v1.42.0":                           " ",
		"python:3.13":                                                      " ",
	} {
		if runtime, version := OfImage(image); string(runtime)+" "+version != want {
			t.Errorf("%s is %q at %q, want %s", image, runtime, version, want)
		}
	}
}

const siteWatch = "- {group: example.com, version: v1, kind: Site, "

func ansibleFiles(t *testing.T, texts map[string]string) Files {
	t.Helper()
	root := t.TempDir()
	must(t, state.WriteFile(filepath.Join(root, "src/site/tasks/main.yml"), []byte("- debug: {msg: !unsafe '{{'}"), 0o644))
	for name, text := range texts {
		must(t, state.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	files, err := Operator{Ansible, root, Ansible.Home(), []Copy{{WatchesFile, WatchesFile}, {"src", "roles"}, {"play.yml", "play.yml"}}}.Read()
	must(t, err)
	return files
}

func TestStageRefusesWhatCannotRun(t *testing.T) {
	for _, test := range []struct{ watches, file, text, want string }{
		{watches: siteWatch + "role: site}"},
		{watches: "\ufeff# none yet\r\n"},
		{watches: siteWatch + "role: acme.web.site}"},
		{watches: siteWatch + "role: site}", file: "src/site/templates/page.yml", text: "{% if %}: ["},
		{watches: siteWatch + "role: galaxy}", file: RequirementsFile, text: "roles: [galaxy]"},
		{watches: siteWatch + "role: sight}", want: "watches.yaml:1: the role sight is not among"},
		{watches: siteWatch + "role: site,\n  finalizer: {playbook: end.yml}}", want: "watches.yaml:2: the playbook end.yml"},
		{watches: siteWatch + "playbook: /opt/ansible/play.yml}", file: "play.yml", text: "a: [", want: "play.yml: yaml: line 1"},
		{watches: siteWatch + "role: site}", file: "src/site/vars/main.yml", text: "a: 1\n\tb: 2", want: "src/site/vars/main.yml: yaml: line 2"},
		{watches: siteWatch + "role: site}\n" + siteWatch + "role: site}", want: "watches.yaml:2: Site is watched twice"},
		{watches: siteWatch + "}", want: "nothing reconciles Site"},
		{watches: "- role: site", want: "lacks a version or a kind"},
		{watches: "role: site", want: "it must be a list"},
		{watches: "- [", want: "watches.yaml: yaml:"},
	} {
		texts := map[string]string{WatchesFile: test.watches}
		if test.file != "" {
			texts[test.file] = test.text
		}
		_, err := ansibleFiles(t, texts).Stage(t.Context(), t.TempDir())
		wantError(t, err, test.want)
	}
}

func TestPathsOfTheImageFollowTheFiles(t *testing.T) {
	files := ansibleFiles(t, map[string]string{WatchesFile: siteWatch + "role: /opt/ansible/roles/site, vars: {home: /opt/ansible/roles/site}}"})
	dir, err := files.Stage(t.Context(), t.TempDir())
	must(t, err)
	staged, err := os.ReadFile(filepath.Join(dir, WatchesFile))
	must(t, err)
	if text := string(staged); !strings.Contains(text, "role: "+dir+"/roles/site,") || !strings.Contains(text, "home: /opt/ansible/roles/site") {
		t.Errorf("the staged watches are %s", text)
	}

	packed, err := files.Archive("/volume")
	must(t, err)
	var listing string
	for archive := tar.NewReader(bytes.NewReader(packed)); ; {
		header, err := archive.Next()
		if err != nil {
			break
		}
		content, _ := io.ReadAll(archive)
		listing += header.Name + " " + string(content)
	}
	if !strings.HasPrefix(listing, "roles/site/tasks/main.yml - debug") || !strings.Contains(listing, "role: /volume/roles/site,") {
		t.Errorf("the archive has %s", listing)
	}
}

func TestProgram(t *testing.T) {
	// Without Go, nothing is built.
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	const program = "the program"
	asset, served := "ansible-operator_"+build.Host().OS+"_"+build.Host().Arch, program
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/ansible-operator-plugins/releases/download/v1.40.0/") {
		case "ansible-operator-plugins_1.40.0_checksums.txt":
			_, _ = fmt.Fprintf(w, "%064d  another\n%x  %s\n", 0, sha256.Sum256([]byte(program)), asset)
		case asset:
			_, _ = io.WriteString(w, served)
		default:
			http.NotFound(w, r)
		}
	}))
	defer site.Close()
	store, release := Store{Home: state.HomeAt(t.TempDir()), UI: term.Discard(), Mirror: site.URL + "/", Root: t.TempDir()}, Release{Ansible, "v1.40.0"}

	served = "something else"
	_, err := store.Program(t.Context(), release)
	wantError(t, err, "the wrong checksum")
	_, err = store.Program(t.Context(), Release{Ansible, "v1.31.0"})
	wantError(t, err, "/operator-sdk/releases/download/v1.31.0/checksums.txt cannot be fetched: 404")
	wantError(t, err, "there is no go command")

	served = program
	path, err := store.Program(t.Context(), release)
	must(t, err)
	site.Close()
	if again, err := store.Program(t.Context(), release); again != path || err != nil {
		t.Errorf("offline, it is at %q (%v), and not at %s", again, err, path)
	}
	if content, _ := os.ReadFile(path); string(content) != program {
		t.Errorf("it holds %q", content)
	}

	store.Mirror = off
	_, err = store.Program(t.Context(), release)
	wantError(t, err, "neither downloaded nor built")
	own := filepath.Join(bin, Ansible.Program())
	must(t, os.WriteFile(own, []byte("#!/bin/sh\necho 'ansible-operator version: \"v1.39.0\", commit'\n"), 0o755))
	if path, err := store.Program(t.Context(), release); path != own || err != nil {
		t.Errorf("got %q (%v) in place of the user's other version", path, err)
	}
}
