//go:build release

package divert

import (
	"bytes"
	"crypto/sha256"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The programs cannot run here, so Go's disassembler reads the jumps, and every page is checked against the signature.
func TestEveryPlatform(t *testing.T) {
	for _, platform := range []string{"darwin/arm64", "darwin/amd64", "linux/arm64", "linux/amd64"} {
		t.Run(platform, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			dir := t.TempDir()
			goos, goarch, _ := strings.Cut(platform, "/")
			run := func(args ...string) string {
				cmd := exec.CommandContext(t.Context(), "go", args...)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
				if args[0] == "build" {
					cmd.Env = append(cmd.Env, "GOOS="+goos, "GOARCH="+goarch)
				}
				output, err := cmd.CombinedOutput()
				if err != nil {
					t.Fatalf("%v: %s", err, output)
				}
				return string(output)
			}
			must(os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module m\n"), 0o600))
			must(os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nimport \"os\"\nfunc main() { name, _ := os.Hostname(); os.Open(name) }\n"), 0o600))
			overlay, err := Overlay(t.TempDir(), ".")
			must(err)
			path := filepath.Join(dir, "program")
			run("build", overlay, "-ldflags=-s -w", "-o", path)
			must(Apply(path))
			run("build", overlay, "-o", path)
			must(Apply(path))

			for from, to := range map[string]string{
				`^syscall\.ByteSliceFromString$`: "JMP main.ctrldevCString(SB)", `^os\.[Hh]ostname$`: "JMP main.ctrldevHostname(SB)",
				`^net\.\(\*TCPAddr\)\.sockaddr$`: "JMP main.ctrldevSockaddr(SB)",
			} {
				if lines := strings.Split(run("tool", "objdump", "-s", from, path), "\n"); len(lines) < 2 || !strings.Contains(lines[1], to) {
					t.Errorf("%s does not start with %s:\n%s", from, to, strings.Join(lines, "\n"))
				}
			}
			if literals := run("tool", "objdump", "-s", `^net\.init\.func`, path); strings.Count(literals, "JMP main.ctrldevLookupIP(SB)") != 1 {
				t.Errorf("look-ups are not diverted:\n%s", literals)
			}
			if platform != "darwin/arm64" {
				return
			}
			data, err := os.ReadFile(path)
			must(err)
			program, err := readProgram(bytes.NewReader(data))
			must(err)
			directory, offset, err := program.signature.directory(bytes.NewReader(data))
			must(err)
			code, hashes := data[:directory.CodeLimit], data[offset+int64(directory.HashOffset):]
			for page := 0; len(code) > 0; page++ {
				size := min(len(code), 1<<directory.PageSizeLog)
				if hash := sha256.Sum256(code[:size]); !bytes.HasPrefix(hashes, hash[:]) {
					t.Errorf("page %d does not match the signature", page)
				}
				code, hashes = code[size:], hashes[sha256.Size:]
			}
		})
	}
}
