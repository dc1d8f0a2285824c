package engine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/failure"
)

const (
	dockerAnswers = `echo '{"ServerVersion":"28.1.0","Architecture":"aarch64","CgroupVersion":"2"}'`
	podmanAnswers = `echo '{"host":{"arch":"amd64","cgroupVersion":"v2"},"version":{"Version":"5.4.0"}}'`
	daemonIsDown  = `echo 'Cannot connect to the daemon' >&2; exit 1`
)

// install makes the scripts the only programs on PATH.
func install(t *testing.T, scripts map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
}

func TestDetect(t *testing.T) {
	tests := []struct {
		name, provider string
		scripts        map[string]string
		want           string
		wantErr        error
		wantText       string
	}{
		{name: "docker comes first", scripts: map[string]string{Docker: dockerAnswers, Podman: podmanAnswers}, want: Docker},
		{name: "podman alone", scripts: map[string]string{Podman: podmanAnswers}, want: Podman},
		{name: "nerdctl alone", scripts: map[string]string{Nerdctl: dockerAnswers}, want: Nerdctl},
		{name: "a docker that is podman", scripts: map[string]string{Docker: podmanAnswers, Podman: podmanAnswers}, want: Podman},
		{name: "docker is down", scripts: map[string]string{Docker: daemonIsDown, Podman: podmanAnswers}, want: Podman},
		{name: "chosen", provider: Podman, scripts: map[string]string{Docker: dockerAnswers, Podman: podmanAnswers}, want: Podman},
		{name: "none", wantErr: ErrNotInstalled, wantText: "--cluster local"},
		{
			name: "all are down", scripts: map[string]string{Docker: daemonIsDown, Podman: daemonIsDown},
			wantErr: ErrDown, wantText: "docker does not answer: Cannot connect",
		},
		{
			name: "down with status 0", scripts: map[string]string{Docker: `echo '{"ServerErrors":["no socket"]}'`},
			wantErr: ErrDown, wantText: "no socket",
		},
		{
			name: "no access", scripts: map[string]string{Docker: `echo 'permission denied on the socket' >&2; exit 1`},
			wantErr: ErrDown, wantText: "joining its group",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			install(t, test.scripts)
			t.Setenv(ProviderVariable, test.provider)
			engine, err := Detect(t.Context())
			if !errors.Is(err, test.wantErr) {
				t.Fatalf("got the error %v, want %v", err, test.wantErr)
			}
			if err == nil && engine.Name != test.want {
				t.Errorf("got %s, want %s", engine.Name, test.want)
			}
			if err != nil && !strings.Contains(err.Error()+strings.Join(failure.Hints(err), ""), test.wantText) {
				t.Errorf("%q with the hints %q lacks %q", err, failure.Hints(err), test.wantText)
			}
		})
	}
}

func TestParseInfo(t *testing.T) {
	tests := map[string]Info{
		`{"Architecture":"x86_64","MemoryLimit":true,"PidsLimit":true,"CPUShares":false}`: {Arch: "amd64", Unlimited: true},
		`{"host":{"cgroupControllers":["memory","pids"]}}`:                                {Unlimited: true, podman: true},
		`{"host":{"cgroupControllers":["cpu","io","memory","pids"]}}`:                     {podman: true},
		`{"ServerVersion":"28.1.0","Architecture":"x86_64","CgroupVersion":"1","MemTotal":7,"DockerRootDir":"/d",
		  "SecurityOptions":["name=rootless"],"DriverStatus":[["driver-type","io.containerd.snapshotter.v1"]]}`: {
			Version: "28.1.0", Arch: "amd64", CgroupV1: true, Rootless: true, Memory: 7, DataDir: "/d", containerdStore: true,
		},
		`{"host":{"arch":"arm64","cgroupVersion":"v1","memTotal":7,"security":{"rootless":true}},
		  "store":{"graphRoot":"/p"},"version":{"Version":"5.4.0"}}`: {
			Version: "5.4.0", Arch: "arm64", CgroupV1: true, Rootless: true, Memory: 7, DataDir: "/p", podman: true,
		},
	}
	for text, want := range tests {
		if got, err := parseInfo([]byte(text)); got != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestMissingImageIsNotAStoppedEngine(t *testing.T) {
	install(t, map[string]string{Docker: `echo 'Error: No such image: a' >&2; exit 1`, Nerdctl: "", Podman: daemonIsDown})
	for _, name := range []string{Docker, Nerdctl} {
		if has, err := Named(name).HasImage(t.Context(), "a"); has || err != nil {
			t.Errorf("a missing image gave %v, %v on %s", has, err, name)
		}
	}
	if _, err := Named(Podman).HasImage(t.Context(), "a"); !errors.Is(err, ErrDown) {
		t.Errorf("a stopped engine gave %v", err)
	}
}

func TestSaveTakesOnePlatform(t *testing.T) {
	install(t, map[string]string{Docker: `case $1 in
info) echo '{"Architecture":"aarch64","DriverStatus":[["driver-type","io.containerd.snapshotter.v1"]]}' ;;
save) [ -p /dev/stdout ] && echo "$2 $3" ;;
esac`})
	path := filepath.Join(t.TempDir(), "image.tar")
	if err := Named(Docker).Save(t.Context(), "a:1", path); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != "--platform linux/arm64\n" {
		t.Errorf("saved with %q", got)
	}
}

func TestChildrenBuildForTheEnginesPlatform(t *testing.T) {
	install(t, map[string]string{Docker: `echo "$DOCKER_DEFAULT_PLATFORM,$BUILDX_NO_DEFAULT_ATTESTATIONS"`})
	t.Setenv("DOCKER_DEFAULT_PLATFORM", "linux/amd64")
	if out, err := Named(Docker).Output(t.Context(), "pull"); string(out) != ",1\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
