package project

import (
	"encoding/json"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	goCommandPattern = regexp.MustCompile(`(?:\bgo|\$[({]GO\w*[)}])\s+(build|run|install)\s+([^;&|]*)`)
	shellWord        = regexp.MustCompile(`(?:[^\s"']+|"[^"]*"|'[^']*')+`)
	tagPattern       = regexp.MustCompile(`^[\w.]+$`)
)

// goCommand is a `go build` or `go run` in a Dockerfile or a Makefile.
type goCommand struct {
	// where names the file for evidence.
	where string
	// dirs are the words that could name a package, as directories from the root.
	dirs []string
	tags []string
	// args are what `go run` passes to the program.
	args []string
}

// goCommands reads a line of shell loosely: it may still hold variables.
func goCommands(line, where, module string) (commands []goCommand) {
	for _, match := range goCommandPattern.FindAllStringSubmatch(line, -1) {
		command := goCommand{where: where}
		words := shellWords(match[2])
		for i := 0; i < len(words); i++ {
			flag, value, joined := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
			if !strings.HasPrefix(words[i], "-") {
				command.dirs = append(command.dirs, packageDir(words[i], module))
				if match[1] == "run" && !strings.HasPrefix(words[i], "$") {
					command.args = words[i+1:]
					break
				}
				continue
			}
			if !joined && i+1 < len(words) && slices.Contains([]string{"o", "tags", "ldflags", "gcflags", "asmflags", "mod", "installsuffix"}, flag) {
				i++
				value = words[i]
			}
			if flag == "tags" {
				command.tags = slices.DeleteFunc(strings.Fields(strings.ReplaceAll(value, ",", " ")), func(tag string) bool { return !tagPattern.MatchString(tag) })
			}
		}
		if len(command.dirs) == 0 {
			command.dirs = []string{"."}
		}
		commands = append(commands, command)
	}
	return commands
}

func shellWords(text string) []string {
	words := shellWord.FindAllString(text, -1)
	for i, word := range words {
		words[i] = strings.NewReplacer(`"`, "", "'", "").Replace(word)
	}
	return words
}

func packageDir(word, module string) string {
	if strings.HasSuffix(word, ".go") {
		word = path.Dir(word)
	}
	if word == module || strings.HasPrefix(word, module+"/") {
		word = "." + word[len(module):]
	}
	return path.Clean(word)
}

// dockerfile is what a Dockerfile says of the manager.
type dockerfile struct {
	name            string
	builds          []goCommand
	entrypoint, cmd []string
}

func (p *Project) readDockerfile() dockerfile {
	for _, name := range []string{p.Config.Dockerfile, "Dockerfile", "Containerfile", "build/Dockerfile"} {
		if data, err := os.ReadFile(p.abs(name)); err == nil {
			return p.parseDockerfile(p.tree.Rel(p.abs(name)), string(data))
		}
	}
	return dockerfile{}
}

func (p *Project) parseDockerfile(name, text string) dockerfile {
	file := dockerfile{name: name}
	defaults := map[string]string{}
	for _, line := range logicalLines(text) {
		instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch strings.ToUpper(instruction) {
		case "FROM":
			file.entrypoint, file.cmd = nil, nil
		case "ARG", "ENV":
			for _, word := range shellWords(rest) {
				if key, value, ok := strings.Cut(word, "="); ok {
					defaults[key] = value
				}
			}
		case "RUN":
			rest = os.Expand(rest, func(key string) string {
				if value, ok := defaults[key]; ok {
					return value
				}
				return "${" + key + "}"
			})
			file.builds = append(file.builds, goCommands(rest, name, p.Module)...)
		case "ENTRYPOINT":
			file.entrypoint = commandWords(rest)
		case "CMD":
			file.cmd = commandWords(rest)
		}
	}
	return file
}

func commandWords(text string) (words []string) {
	if json.Unmarshal([]byte(text), &words) != nil {
		return shellWords(strings.TrimPrefix(strings.TrimSpace(text), "exec "))
	}
	return words
}

// args returns what the image passes to its program in a container that has no command. withCmd
// is for one that has no args either.
func (d dockerfile) args(withCmd bool) []string {
	words := d.entrypoint
	if withCmd {
		words = slices.Concat(words, d.cmd)
	}
	// Behind a shell or an init process, nobody can tell which words are the manager's.
	if len(words) == 0 || slices.Contains([]string{"sh", "bash", "tini", "dumb-init", "env"}, path.Base(words[0])) ||
		strings.HasSuffix(words[0], ".sh") || slices.Contains(words, "--help") {
		return nil
	}
	return words[1:]
}
