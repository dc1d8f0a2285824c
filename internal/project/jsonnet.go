package project

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// jsonnetFile lists a directory's libraries for jsonnet-bundler.
const jsonnetFile = "jsonnetfile.json"

var (
	jsonnetImport   = regexp.MustCompile(`\bimport\s*['"]([^'"]+)['"]`)
	jsonnetWorkload = regexp.MustCompile(`kind['"]?\s*:\s*['"](Deployment|StatefulSet)['"]|\b([dD]eployment|[sS]tatefulSet)(\.new)?\(`)
	// jsonnetAside matches other projects' Jsonnet, and that which makes dashboards and alerts.
	jsonnetAside   = regexp.MustCompile(`(^|/)vendor[^/]*/|mixin`)
	jsonnetCommand = regexp.MustCompile(`(?i)(jsonnet|kubecfg)\S*\s+[^|;&>]*`)
	jsonnetEntry   = regexp.MustCompile(`(^|[/-])(main|manager|operator|controller)\.jsonnet$`)
)

// searchJsonnet goes by the files' text and not by what they give, so that a broken program is reported and not passed over.
func (p *Project) searchJsonnet() (programs []string) {
	homes := p.dirsWith(func(name string) bool { return path.Base(name) == jsonnetFile })
	imported := map[string]bool{}
	for _, name := range p.tree.Files {
		if path.Ext(name) != ".jsonnet" || jsonnetAside.MatchString(name) || asidePath.MatchString(name) ||
			!slices.ContainsFunc(homes, func(home string) bool { return isBelow(name, home) }) {
			continue
		}
		reached := map[string]bool{}
		if p.reachesWorkload(p.abs(name), p.jsonnetLibraries(p.abs(name)), reached) {
			programs = append(programs, name)
			for file := range reached {
				// A variant, such as controller-metrics.jsonnet, does not make controller.jsonnet a mere part.
				imported[file] = imported[file] || !strings.HasPrefix(p.abs(name), strings.TrimSuffix(file, ".jsonnet"))
			}
		}
	}
	return prefer(programs, func(name string) bool { return !imported[p.abs(name)] })
}

// reachesWorkload follows a file's imports among the project's own files, and adds them to reached.
func (p *Project) reachesWorkload(file string, libraries []string, reached map[string]bool) (found bool) {
	file = resolveLinks(file)
	if reached[file] || jsonnetAside.MatchString(p.tree.Rel(file)) {
		return false
	}
	data, err := manifest.ReadFile(file)
	if err != nil {
		return false
	}
	reached[file], data = true, manifest.UTF8(data)
	for _, match := range jsonnetImport.FindAllSubmatch(data, -1) {
		for _, dir := range append(slices.Clone(libraries), filepath.Dir(file)) {
			found = p.reachesWorkload(filepath.Join(dir, string(match[1])), libraries, reached) || found
		}
	}
	return found || jsonnetWorkload.Match(data)
}

// jsonnetOrigin returns the project's Jsonnet, or else plain. Plain YAML gives way only if it may have been made from that.
func (p *Project) jsonnetOrigin(plain origin) (origin, error) {
	programs := p.jsonnetPrograms()
	if len(programs) == 0 {
		return plain, nil
	}
	chosen := prefer(prefer(programs, func(name string) bool { return developmentName.MatchString(path.Dir(name)) }), jsonnetEntry.MatchString)[0]
	home := p.jsonnetHome(p.abs(chosen))
	if len(plain.paths) > 0 && (!isBelow(plain.paths[0], home) || lacksLibraries(home)) {
		return plain, nil
	}
	program, err := p.jsonnet(p.abs(chosen))
	return origin{jsonnet: program, evidence: "there is a " + jsonnetFile + ", and this leads to a Deployment", rivals: without(programs, chosen)}, err
}

func lacksLibraries(home string) bool {
	var listed struct{ Dependencies []json.RawMessage }
	data, _ := manifest.ReadText(filepath.Join(home, jsonnetFile))
	return json.Unmarshal(data, &listed) == nil && len(listed.Dependencies) > 0 && !exists(filepath.Join(home, "vendor"))
}

// jsonnetHome returns the nearest directory of the project that is above a file and has a jsonnetFile, or "".
func (p *Project) jsonnetHome(file string) string {
	for dir := filepath.Dir(file); ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, jsonnetFile)) {
			return dir
		} else if dir == p.Root || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// jsonnetLibraries returns the directories that need no flag, the weakest first.
func (p *Project) jsonnetLibraries(file string) []string {
	libraries := filepath.SplitList(os.Getenv("JSONNET_PATH"))
	slices.Reverse(libraries)
	for i, dir := range libraries {
		libraries[i] = p.abs(dir)
	}
	if home := p.jsonnetHome(file); home != "" {
		libraries = append(libraries, filepath.Join(home, "vendor"), filepath.Join(home, "lib"))
	}
	return libraries
}

// jsonnet gives a file what the Makefile does, and above that what the settings do.
func (p *Project) jsonnet(file string) (*render.Jsonnet, error) {
	if info, err := os.Stat(file); err != nil || info.IsDir() {
		return nil, failure.Hint(failure.Usage("there is no Jsonnet file at %s", file), "name the file that gives the operator's objects, such as main.jsonnet")
	}
	program := &render.Jsonnet{File: file, Libraries: p.jsonnetLibraries(file), Variables: map[string]string{}, Arguments: map[string]string{}}
	for _, target := range slices.Sorted(maps.Keys(p.makefile.rules)) {
		for _, line := range p.makefile.recipe(target) {
			for _, command := range jsonnetCommand.FindAllString(line, -1) {
				if named := strings.Contains(command, p.tree.Rel(file)); named || strings.Contains(command, "$<") {
					p.followJsonnetCommand(program, shellWords(command), named)
				}
			}
		}
	}
	program.Libraries = append(program.Libraries, p.Config.JPath...)
	if err := assign(program.Variables, "--ext-str", p.Config.ExtStr); err != nil {
		return nil, err
	}
	return program, assign(program.Arguments, "--tla-str", p.Config.TLAStr)
}

// followJsonnetCommand takes arguments only from a command that names the program: any other would refuse them.
func (p *Project) followJsonnetCommand(program *render.Jsonnet, words []string, named bool) {
	for i, flag := range words {
		var value string
		if long, joined, found := strings.Cut(flag, "="); found && strings.HasPrefix(flag, "--") {
			flag, value = long, joined
		} else if i+1 < len(words) {
			value = words[i+1]
		}
		switch name, text, assigned := strings.Cut(value, "="); {
		case strings.Contains(value, "$"):
			// Only make or the shell knows it.
		case flag == "-J" || flag == "--jpath":
			program.Libraries = append(program.Libraries, p.abs(value))
		case assigned && (flag == "-V" || flag == "--ext-str"):
			program.Variables[name] = text
		case assigned && named && (flag == "-A" || flag == "--tla-str"):
			program.Arguments[name] = text
		}
	}
}

func assign(values map[string]string, flag string, settings []string) error {
	for _, setting := range settings {
		name, value, given := strings.Cut(setting, "=")
		if !given {
			value, given = os.LookupEnv(name)
		}
		if name == "" || !given {
			return failure.Hint(failure.Usage("%s %s has no name or no value", flag, name), "write NAME=VALUE, or the NAME of a variable that is set")
		}
		values[name] = value
	}
	return nil
}
