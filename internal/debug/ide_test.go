package debug_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const launchFile, runFile = ".vscode/launch.json", ".run/ctrldev.run.xml"

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := proc.Command(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	output, err := proc.Output(cmd)
	must(t, err)
	return string(output)
}

func writeFile(t *testing.T, root, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
	must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
}

func readFile(t *testing.T, root, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	must(t, err)
	return string(text)
}

func writeConfigs(t *testing.T, root string, opts debug.IDEOptions) debug.IDEResult {
	t.Helper()
	result, err := debug.WriteIDEConfigs(t.Context(), root, opts)
	must(t, err)
	return result
}

type configuration struct {
	Name, Mode     string
	Port           int
	SubstitutePath []struct{ From, To string }
}

func attachConfiguration(t *testing.T, root string) configuration {
	t.Helper()
	text, err := hujson.Standardize([]byte(strings.TrimPrefix(readFile(t, root, launchFile), "\ufeff")))
	must(t, err)
	var file struct{ Configurations []configuration }
	must(t, json.Unmarshal(text, &file))
	var ours []configuration
	for _, c := range file.Configurations {
		if c.Name == debug.ConfigurationName {
			ours = append(ours, c)
		}
	}
	equal(t, "attach configurations", len(ours), 1)
	return ours[0]
}

func TestLaunchFileKeepsWhatItHad(t *testing.T) {
	for name, before := range map[string]string{
		"empty":           "",
		"no list":         "{\n  // nothing yet\n}\n",
		"empty list":      `{"configurations":[]}`,
		"comments":        "// head\n{\n\t\"configurations\": [\n\t\t{\"name\": \"mine\"} // about mine\n\t\t/* end */\n\t],\n\t\"compounds\": []\n}\n",
		"trailing commas": "{\n  \"configurations\": [\n    {\"name\": \"mine\",}, // about mine\n  ],\n}",
		"Windows":         "\ufeff{\r\n  \"configurations\": [\r\n    {}\r\n  ]\r\n}\r\n",
		"ours, extended":  `{"configurations": [{"name": "Attach to ctrldev", /* why */ "stopOnEntry": true}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			writeFile(t, root, launchFile, before)
			equal(t, "notes", len(writeConfigs(t, root, debug.IDEOptions{Port: 1234}).Notes), 0)
			after := readFile(t, root, launchFile)
			equal(t, "the mode", attachConfiguration(t, root).Mode, "remote")
			rest := after
			for _, word := range strings.FieldsFunc(before, func(r rune) bool { return strings.ContainsRune(" \t\r\n,{}[]", r) }) {
				var found bool
				if _, rest, found = strings.Cut(rest, word); !found {
					t.Fatalf("%q is gone", word)
				}
			}
			equal(t, "files written again", len(writeConfigs(t, root, debug.IDEOptions{Port: 1234}).Written), 0)
			writeConfigs(t, root, debug.IDEOptions{Port: 4321})
			equal(t, "the file", readFile(t, root, launchFile), strings.Replace(after, "1234", "4321", 1))
		})
	}
}

func TestBrokenLaunchFileIsLeftAlone(t *testing.T) {
	for _, before := range []string{`{"configurations": [`, `[]`, `{"configurations": 3}`} {
		root := t.TempDir()
		writeFile(t, root, launchFile, before)
		result := writeConfigs(t, root, debug.IDEOptions{Port: 1234})
		equal(t, "the file", readFile(t, root, launchFile), before)
		equal(t, "the note has the configuration", strings.Contains(strings.Join(result.Notes, ""), `"port":1234`), true)
	}
}

func TestWorkspaceBehindALinkIsMapped(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	root, link := filepath.Join(dir, `real "root"`), filepath.Join(dir, "link")
	must(t, os.Mkdir(root, 0o755))
	must(t, os.Symlink(root, link))
	rules := func(from string) string {
		t.Chdir(from)
		writeConfigs(t, root, debug.IDEOptions{Port: 1})
		return fmt.Sprint(attachConfiguration(t, root).SubstitutePath)
	}
	withRules := func(list string) {
		writeFile(t, root, launchFile, `{"configurations": [{"name": "Attach to ctrldev", "substitutePath": `+list+`}]}`)
	}
	ours := "{${workspaceFolder} " + root + "}"

	equal(t, "without a link", rules(root), "[]")
	equal(t, "through the link", rules(link), "["+ours+"]")
	withRules(`[{"from": "${workspaceFolder}", "to": "/by/hand"}]`)
	equal(t, "the user's rule", rules(root), "[{${workspaceFolder} /by/hand}]")
	equal(t, "before the user's rule", rules(link), "["+ours+" {${workspaceFolder} /by/hand}]")
	withRules(`[{"from": "/a", "to": "/b"}]`)
	rules(link)
	equal(t, "beside the user's rule, twice", rules(link), "[{/a /b} "+ours+"]")
}

func TestGoLandConfiguration(t *testing.T) {
	root := t.TempDir()
	writeConfigs(t, root, debug.IDEOptions{Port: 1})
	writeFile(t, root, runFile, strings.Replace(readFile(t, root, runFile), debug.ConfigurationName, "renamed", 1))
	writeConfigs(t, root, debug.IDEOptions{Port: 2})
	var file struct {
		Configuration struct {
			Name string `xml:"name,attr"`
			Port int    `xml:"port,attr"`
		} `xml:"configuration"`
	}
	must(t, xml.Unmarshal([]byte(readFile(t, root, runFile)), &file))
	equal(t, "the name", file.Configuration.Name, "renamed")
	equal(t, "the port", file.Configuration.Port, 2)
}

func TestGitSeesNoChange(t *testing.T) {
	repository, worktree := t.TempDir(), filepath.Join(t.TempDir(), "worktree")
	const below = "operators/[a] *b"
	git(t, repository, "init")
	writeFile(t, repository, below+"/go.mod", "module b\n")
	writeFile(t, repository, "tracked/"+launchFile, "{}\n")
	writeFile(t, repository, ".git/info/exclude", "no final newline")
	git(t, repository, "add", ".")
	git(t, repository, "commit", "-m", "start")
	git(t, repository, "worktree", "add", worktree)

	for _, root := range []string{filepath.Join(worktree, below), repository, worktree} {
		equal(t, "files written", len(writeConfigs(t, root, debug.IDEOptions{Port: 1}).Written), 2)
		equal(t, "git status", git(t, root, "status", "--porcelain"), "")
	}
	equal(t, "lines of the exclude file", strings.Count(readFile(t, repository, ".git/info/exclude"), "\n"), 5)

	root := filepath.Join(repository, "tracked")
	notes := writeConfigs(t, root, debug.IDEOptions{Port: 1}).Notes
	equal(t, "the note names the flag", len(notes) == 1 && strings.Contains(notes[0], "--update-ide"), true)
	equal(t, "git status", git(t, root, "status", "--porcelain"), "")
	writeConfigs(t, root, debug.IDEOptions{Port: 1, UpdateTracked: true})
	equal(t, "the port", attachConfiguration(t, root).Port, 1)
	equal(t, "notes once it is up to date", len(writeConfigs(t, root, debug.IDEOptions{Port: 1}).Notes), 0)
}
