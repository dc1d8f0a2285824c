package project

import (
	"bytes"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"
	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/sdk"
)

// imageOnly matches the variables that describe an image's own files and user, or its Go toolchain.
var imageOnly = regexp.MustCompile(`^(PATH|HOME|USER(_?(NAME|U?ID))?|TMPDIR|SSL_CERT_\w+|LD_\w+|CGO_\w+|GO(OS|ARCH|PATH|ROOT|FLAGS|PROXY|CACHE|111MODULE|TOOLCHAIN))$`)

var bareImage = regexp.MustCompile(`^$|scratch|distroless|static|busybox|alpine|micro|minimal`)

var dockerfileName = regexp.MustCompile(`(?i)(^|[.-])(Docker|Container)file([._-]|$)`)

// dockerfile is what a Dockerfile says of the project's programs.
type dockerfile struct {
	name string
	text []byte
	// buildArgs are those that it was read with.
	buildArgs map[string]string
	// runs are those of every stage, and builds the go commands in them.
	runs   []script
	builds []goCommand
	stages []stage
	// stage is the one that makes the image: the last, unless that has only other programs.
	stage
}

// stage is what an image holds.
type stage struct {
	// equipped says that it builds on more than a bare system, or runs commands.
	equipped  bool
	stageName string
	// base is the image that it starts from.
	base            string
	entrypoint, cmd []string
	env             []corev1.EnvVar
	workDir         string
	copies          []copied
	// variables are its ENV and ARG, as its commands get them.
	variables map[string]string
}

// copied is a file's path where it comes from, and in the image.
type copied struct {
	source, path string
	fromStage    bool
	// dest is the directory that takes what a directory holds, and a file if intoDir is set.
	dest    string
	intoDir bool
}

func (p *Project) readDockerfile() dockerfile {
	named, buildArgs := p.skaffold.dockerBuild()
	for _, name := range []string{p.Config.Dockerfile, named, "Dockerfile", "Containerfile", "build/Dockerfile"} {
		if text, err := manifest.ReadFile(p.abs(name)); err == nil {
			return parseDockerfile(p.tree.Rel(p.abs(name)), manifest.UTF8(text), p.Module, buildArgs)
		}
	}
	return dockerfile{}
}

func (p *Project) readDockerfiles() (files []dockerfile) {
	for _, name := range p.tree.Files {
		if !dockerfileName.MatchString(path.Base(name)) || asidePath.MatchString(path.Dir(name)) {
			continue
		}
		if text, err := manifest.ReadFile(p.abs(name)); err == nil {
			files = append(files, parseDockerfile(name, manifest.UTF8(text), p.Module, nil))
		}
	}
	return files
}

// parseDockerfile knows nothing of a file that Docker would refuse.
func parseDockerfile(name string, text []byte, module string, buildArgs map[string]string) dockerfile {
	file := dockerfile{name: name, text: text, buildArgs: buildArgs}
	parsed, err := parser.Parse(bytes.NewReader(text))
	if err != nil {
		return file
	}
	stages, globals, err := instructions.Parse(parsed.AST, nil)
	if err != nil {
		return file
	}
	r := stageReader{file: &file, module: module, lexer: shell.NewLex(parsed.EscapeToken), args: map[string]string{}}
	for _, global := range globals {
		for _, arg := range global.Args {
			r.args[arg.Key] = r.expand(arg.ValueString(), r.args)
		}
	}
	r.given = buildArgs
	maps.Copy(r.args, buildArgs)
	named := map[string]stage{}
	for _, written := range stages {
		base, isStage := named[strings.ToLower(written.BaseName)]
		base.equipped = base.equipped || !isStage && !bareImage.MatchString(r.expand(written.BaseName, r.args))
		file.stage = base
		file.env, file.copies, file.variables = slices.Clone(base.env), slices.Clone(base.copies), map[string]string{}
		maps.Copy(file.variables, base.variables)
		if !isStage {
			file.startFrom(r.expand(written.BaseName, r.args))
		}
		for _, command := range written.Commands {
			r.read(command)
		}
		file.stageName = written.Name
		named[written.Name], file.stages = file.stage, append(file.stages, file.stage)
	}
	return file
}

// startFrom gives a stage what is known of its base image.
func (s *stage) startFrom(image string) {
	s.base = image
	if runtime, _ := sdk.OfImage(image); runtime != "" {
		s.workDir, s.variables["HOME"] = runtime.Home(), runtime.Home()
	}
}

type stageReader struct {
	file   *dockerfile
	module string
	lexer  *shell.Lex
	// args are those from before the first stage, and given those of the build's command line.
	args, given map[string]string
}

func (r stageReader) expand(word string, variables map[string]string) string {
	expanded, _, err := r.lexer.ProcessWord(word, shell.EnvsFromSlice(environ(variables)))
	if err != nil {
		return word
	}
	return expanded
}

func (r stageReader) read(command instructions.Command) {
	f := r.file
	switch command := command.(type) {
	case *instructions.ArgCommand:
		for _, arg := range command.Args {
			value, known := r.args[arg.Key]
			if _, given := r.given[arg.Key]; arg.Value != nil && !given {
				value, known = r.expand(*arg.Value, f.variables), true
			}
			if known {
				f.variables[arg.Key] = value
			}
		}
	case *instructions.EnvCommand:
		for _, pair := range command.Env {
			value := r.expand(pair.Value, f.variables)
			f.variables[pair.Key] = value
			f.env = slices.DeleteFunc(f.env, func(old corev1.EnvVar) bool { return old.Name == pair.Key })
			if !imageOnly.MatchString(pair.Key) {
				f.env = append(f.env, corev1.EnvVar{Name: pair.Key, Value: value})
			}
		}
	case *instructions.RunCommand:
		f.equipped = true
		text := strings.Join(command.CmdLine, " ")
		if len(command.Files) > 0 {
			text = command.Files[0].Data
		}
		f.runs = append(f.runs, script{text: text, variables: maps.Clone(f.variables)})
		for _, line := range logicalLines(text) {
			f.builds = append(f.builds, goCommands(os.Expand(line, r.knownOrAsItIs), f.name, r.module)...)
		}
	case *instructions.WorkdirCommand:
		f.workDir = r.inImage(command.Path)
	case *instructions.CopyCommand:
		r.copy(command.SourcesAndDest, command.From != "")
	case *instructions.AddCommand:
		r.copy(command.SourcesAndDest, false)
	case *instructions.EntrypointCommand:
		f.entrypoint = commandWords(command.ShellDependantCmdLine)
	case *instructions.CmdCommand:
		f.cmd = commandWords(command.ShellDependantCmdLine)
	}
}

func (r stageReader) knownOrAsItIs(name string) string {
	if value, known := r.file.variables[name]; known {
		return value
	}
	return "${" + name + "}"
}

func (r stageReader) inImage(name string) string {
	if name = r.expand(name, r.file.variables); path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", r.file.workDir, name)
}

func (r stageReader) copy(files instructions.SourcesAndDest, fromStage bool) {
	for _, source := range files.SourcePaths {
		dest, intoDir := r.inImage(files.DestPath), files.DestPath == "." || strings.HasSuffix(files.DestPath, "/")
		target := dest
		if intoDir && !strings.HasSuffix(source, "/") && !strings.Contains(source, "*") {
			target = path.Join(target, path.Base(r.expand(source, r.file.variables)))
		}
		r.file.copies = append(r.file.copies, copied{r.expand(source, r.file.variables), target, fromStage, dest, intoDir})
	}
}

func commandWords(line instructions.ShellDependantCmdLine) []string {
	if line.PrependShell {
		return shellWords(strings.TrimPrefix(strings.Join(line.CmdLine, " "), "exec "))
	}
	return line.CmdLine
}

// args returns what the image passes to its program in a container that has no command. withCmd
// is for one that has no args either.
func (d dockerfile) args(withCmd bool) []string {
	words := d.entrypoint
	if withCmd {
		words = slices.Concat(words, d.cmd)
	}
	// Behind a shell or an init process, nobody can tell which words are the manager's.
	if len(words) == 0 || d.wrapped() || slices.Contains(words, "--help") {
		return nil
	}
	return words[1:]
}

// wrapped reports an image that starts its program through a shell or an init process.
func (d dockerfile) wrapped() bool {
	words := slices.Concat(d.entrypoint, d.cmd)
	return len(words) > 0 && (slices.Contains([]string{"sh", "bash", "tini", "dumb-init", "env"}, path.Base(words[0])) || strings.HasSuffix(words[0], ".sh"))
}
