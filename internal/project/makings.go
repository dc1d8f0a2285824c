package project

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build/fileset"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/sdk"
)

// Makings is what a Foreign is made from, by its Dockerfile as that was at one moment.
type Makings struct {
	*Foreign
	file dockerfile
}

// Read takes a Dockerfile that cannot be read for an empty one: building the image says what is wrong with it.
func (f *Foreign) Read() Makings {
	text, _ := manifest.ReadFile(f.Dockerfile)
	return Makings{f, parseDockerfile(filepath.Base(f.Dockerfile), manifest.UTF8(text), "", f.buildArgs)}
}

// Version is that of the Runtime to run on the host.
func (m Makings) Version() (version, evidence string) {
	if _, version := sdk.OfImage(m.file.base); version != "" {
		return version, m.file.name + " starts from it"
	} else if m.file.base == "" {
		return m.Runtime.DefaultVersion(), "the default, since no Dockerfile names one"
	}
	return m.Runtime.DefaultVersion(), fmt.Sprintf("the default, since %s names no release that runs on the host", m.file.base)
}

// Env returns the variables that the Dockerfile sets, but for those that lead to the image's own files.
func (m Makings) Env() (env []string) {
	for _, variable := range m.file.env {
		if !strings.HasPrefix(strings.TrimLeft(variable.Value, ":"), "/") {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	return env
}

// Flags returns those that the Dockerfile gives the Runtime. hasArgs says that the container's take the place of CMD.
func (m Makings) Flags(hasArgs bool) []string {
	words := m.file.entrypoint
	if !hasArgs {
		words = slices.Concat(words, m.file.cmd)
	}
	return m.FlagsIn(words)
}

// FlagsIn returns the end of a command line, from the first flag that is for the manager itself.
func (f *Foreign) FlagsIn(words []string) []string {
	if f.Runtime != "" {
		words = words[slices.Index(words, "run")+1:]
	}
	if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }); i >= 0 {
		return words[i:]
	}
	return nil
}

// Operator says which files the Runtime reads.
func (m Makings) Operator() sdk.Operator {
	o := sdk.Operator{Runtime: m.Runtime, Root: m.root, Dir: m.Runtime.Home()}
	placed, handlers := m.placed(), sdk.Handlers(m.root)
	if i := slices.IndexFunc(placed, func(c sdk.Copy) bool { return path.Base(c.To) == sdk.WatchesFile }); i >= 0 {
		o.Dir = path.Dir(placed[i].To)
		for _, c := range placed {
			switch name, _ := filepath.Rel(o.Dir, c.To); {
			case c.From == "." || strings.HasPrefix(name, "requirements"):
			case filepath.IsLocal(name):
				o.Copies = append(o.Copies, sdk.Copy{From: c.From, To: name})
			case slices.ContainsFunc(handlers, func(at string) bool { return isBelow(at+"/", c.To) }):
				o.Copies = append(o.Copies, sdk.Copy{From: c.From, To: path.Join(sdk.Elsewhere, c.To)})
			}
		}
		return o
	}
	for _, name := range slices.Concat(m.Runtime.UsualFiles(), handlers) {
		if name = path.Clean(strings.TrimPrefix(name, o.Dir+"/")); filepath.IsLocal(name) {
			o.Copies = append(o.Copies, sdk.Copy{From: name, To: name})
		}
	}
	return o
}

// placed returns the project's files and directories that the image has, with their paths there.
func (m Makings) placed() (placed []sdk.Copy) {
	for _, c := range m.file.copies {
		if c.fromStage {
			continue
		}
		sources := []string{path.Clean(strings.TrimPrefix(c.source, "/"))}
		if strings.ContainsAny(c.source, "*?[") {
			sources, _ = fs.Glob(os.DirFS(m.root), sources[0])
		}
		for _, source := range sources {
			target := c.dest
			if isFile(filepath.Join(m.root, source)) && (c.intoDir || target == m.Runtime.Home()) {
				target = path.Join(target, path.Base(source))
			}
			placed = append(placed, sdk.Copy{From: source, To: target})
		}
	}
	return placed
}

// Watched returns the files whose change restarts the manager. For a Runtime, that takes no new image.
func (m Makings) Watched() (*fileset.Set, error) {
	if m.Runtime == "" {
		return m.ImageFiles()
	}
	patterns := slices.Clone(m.watch)
	for _, c := range m.Operator().Copies {
		patterns = append(patterns, c.From)
	}
	return fileset.New(m.root, patterns...)
}

// ImageFiles returns those whose change calls for a new image.
func (m Makings) ImageFiles() (*fileset.Set, error) {
	if m.Runtime == "" && slices.ContainsFunc(m.watch, func(pattern string) bool { return !strings.HasPrefix(pattern, "!") }) {
		return fileset.New(m.root, m.watch...)
	}
	var patterns []string
	for _, s := range m.file.stages {
		for _, c := range s.copies {
			if !c.fromStage && !strings.Contains(c.source, "://") {
				patterns = append(patterns, path.Clean(strings.TrimPrefix(c.source, "/")))
			}
		}
	}
	if m.Runtime != "" {
		// The operator finds a collection only where the image has it.
		delivered := slices.DeleteFunc(m.Operator().Copies, func(c sdk.Copy) bool { return strings.HasPrefix(c.To, ".ansible") })
		patterns = slices.DeleteFunc(patterns, func(pattern string) bool {
			return pattern == "." || slices.ContainsFunc(delivered, func(c sdk.Copy) bool {
				matched, _ := path.Match(pattern, c.From)
				return matched
			})
		})
		if slices.ContainsFunc(m.placed(), func(c sdk.Copy) bool { return c.From == "." && strings.Contains(c.To, "/.ansible/") }) {
			patterns = append(patterns, "roles", "playbooks", "plugins", "meta", "galaxy.yml")
		}
		return fileset.New(m.root, append(patterns, sdk.RequirementsFile)...)
	}
	if len(patterns) == 0 || slices.Contains(patterns, ".") {
		patterns = append(patterns, wholeProject(patterns)...)
		// A script that it starts is an input wherever it is.
		for word := range strings.FieldsSeq(strings.Join(slices.Concat(m.Command, m.file.entrypoint, m.file.cmd), " ")) {
			if filepath.IsLocal(word) && isFile(filepath.Join(m.root, word)) {
				patterns = append(patterns, word)
			}
		}
	}
	return fileset.New(m.root, append(patterns, m.watch...)...)
}

// wholeProject leaves out manifests, which are applied and restart nothing, and what a build or the manager itself may write.
// It spares the directories that are copied by name.
func wholeProject(copied []string) []string {
	patterns := []string{".", "!*.yaml", "!*.yml", "!**/*.md", "!**/*.log", "!**/*.pyc", "!**/*.egg-info"}
	for dir := range strings.FieldsSeq("bin build dist obj target venv vendor docs") {
		patterns = append(patterns, "!"+dir)
	}
	for dir := range strings.FieldsSeq("config deploy manifests k8s kubernetes crds charts examples samples") {
		patterns = append(patterns, "!"+dir+"/**/*.yaml", "!"+dir+"/**/*.yml")
	}
	return slices.DeleteFunc(patterns, func(pattern string) bool {
		dir, _, _ := strings.Cut(pattern, "/")
		return slices.ContainsFunc(copied, func(source string) bool { return strings.HasPrefix("!"+source+"/", dir+"/") })
	})
}
