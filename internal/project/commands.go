package project

import (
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
	// output is the value of -o.
	output string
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
			switch flag {
			case "o":
				command.output = value
			case "tags":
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
