package project

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// fieldTemplate matches the plain fields of ko's and Skaffold's templates.
var fieldTemplate = regexp.MustCompile(`\{\{-? *\.([\w.]+) *-?\}\}`)

// koBuild is how ko is to build a main package, by .ko.yaml or by an artifact of skaffold.yaml.
type koBuild struct {
	Dir, Main      string
	Flags, Ldflags koWords
}

// koWords is a list, which may be written as one text.
type koWords []string

func (w *koWords) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*w = strings.Fields(node.Value)
		return nil
	}
	return node.Decode((*[]string)(w))
}

// koBuilds returns what ko would build the package in dir with, the most specific first.
func (p *Project) koBuilds(dir string) (builds []koBuild) {
	for _, artifact := range p.skaffold.artifacts {
		if artifact.Ko != nil && artifact.koDir(p.Module) == dir {
			builds = append(builds, *artifact.Ko)
		}
	}
	text, err := manifest.ReadFile(p.abs(".ko.yaml"))
	if err != nil {
		return builds
	}
	var settings struct {
		DefaultFlags   koWords `yaml:"defaultFlags"`
		DefaultLdflags koWords `yaml:"defaultLdflags"`
		Builds         []koBuild
	}
	// ko reports a broken file.
	_ = yaml.Unmarshal(text, &settings)
	for _, build := range settings.Builds {
		if path.Join(build.Dir, packageDir(build.Main, p.Module)) == dir {
			builds = append(builds, build)
		}
	}
	return append(builds, koBuild{Flags: settings.DefaultFlags, Ldflags: settings.DefaultLdflags})
}

// koCommands are those builds as far as their tags go.
func (p *Project) koCommands(dir string) (commands []goCommand) {
	for _, build := range p.koBuilds(dir) {
		commands = append(commands, build.command(dir, "ko", p.Module))
	}
	return commands
}

func (b koBuild) command(dir, where, module string) goCommand {
	command := goCommands("go build "+strings.Join(b.Flags, " "), where, module)[0]
	command.dirs = []string{dir}
	return command
}

// koScripts writes those of the builds that set variables as go commands.
func (p *Project) koScripts(dir string) (scripts []script) {
	inShell := map[string]string{
		"Date": "$(date -u +%Y-%m-%dT%H:%M:%SZ)", "Timestamp": "$(date +%s)", "Git.Tag": "$(git describe --tags --abbrev=0)",
		"Git.ShortCommit": "$(git rev-parse --short HEAD)", "Git.FullCommit": "$(git rev-parse HEAD)", "Git.Branch": "$(git rev-parse --abbrev-ref HEAD)",
	}
	for _, build := range p.koBuilds(dir) {
		flags := slices.Concat(build.Ldflags, call{words: build.Flags}.values("ldflags"))
		variables := map[string]string{}
		text := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(strings.Join(flags, " "))
		text = fieldTemplate.ReplaceAllStringFunc(text, func(template string) string {
			field := fieldTemplate.FindStringSubmatch(template)[1]
			name := strings.TrimPrefix(field, "Env.")
			if variables[name] = os.Getenv(name); strings.Contains(name, ".") || inShell[field] != "" {
				return inShell[field]
			}
			return "${" + name + "}"
		})
		if setsVariable.MatchString(text) {
			scripts = append(scripts, script{`go build -ldflags "` + text + `" ./` + dir, variables})
		}
	}
	return scripts
}
