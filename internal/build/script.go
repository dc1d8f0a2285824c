package build

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"mvdan.cc/sh/v3/syntax"

	"github.com/ctrldev/ctrldev/internal/state"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Script stands for the binary of a manager on the host that is not compiled.
type Script struct {
	// Line is for the shell. The manager's arguments follow a simple command; any other line has them as "$@".
	Line string
	// Dir is where it starts, if not where a manager usually does.
	Dir string
	// Defaults, as NAME=VALUE, are for the variables that the manager's container does not set. The first of a name counts.
	Defaults []string
	// Made is a digest of the files that it runs, so that the script changes with them.
	Made string
}

// Write saves it at path, with the user's toolchains.
func (s Script) Write(path string) (Binary, error) {
	var text strings.Builder
	_, _ = fmt.Fprintf(&text, "#!/bin/sh\n# %s\nexport PATH=%s\n", s.Made, shellescape.Quote(os.Getenv("PATH")))
	for _, variable := range append(s.Defaults, toolchains()...) {
		if name, value, _ := strings.Cut(variable, "="); variableName.MatchString(name) {
			_, _ = fmt.Fprintf(&text, "[ -n \"${%s+set}\" ] || export %[1]s=%s\n", name, shellescape.Quote(value))
		}
	}
	if s.Dir != "" {
		_, _ = fmt.Fprintf(&text, "cd %s || exit\n", shellescape.Quote(s.Dir))
	}
	_, _ = fmt.Fprintln(&text, withArguments(strings.TrimSpace(s.Line)))
	return Save(path, []byte(text.String()))
}

// withArguments adds "$@" to a simple command that lacks it. After anything else, the arguments could reach the wrong program, or be run.
func withArguments(line string) string {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return line
	}
	call, simple := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !simple || len(call.Args) == 0 {
		return line
	}
	placed := false
	syntax.Walk(call, func(node syntax.Node) bool {
		parameter, is := node.(*syntax.ParamExp)
		placed = placed || is && parameter.Param.Value == "@"
		return !placed
	})
	if placed {
		return line
	}
	end := call.End().Offset()
	return line[:end] + ` "$@"` + line[end:]
}

// Save makes a Binary of what no compiler has made.
func Save(path string, content []byte) (Binary, error) {
	if err := state.WriteFile(path, content, 0o700); err != nil {
		return Binary{}, err
	}
	return Identify(path)
}

// toolchains returns the variables by which interpreters and build tools find what the user has installed.
// A manager has a HOME of its own, so that it cannot come upon the user's clusters and accounts.
func toolchains() (env []string) {
	for name := range strings.FieldsSeq(`LANG LC_ALL LC_CTYPE VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYTHONHOME JAVA_HOME CLASSPATH NODE_PATH
		GEM_HOME GEM_PATH DOTNET_ROOT LD_LIBRARY_PATH PYENV_VERSION`) {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	home, _ := os.UserHomeDir()
	for _, usual := range [][2]string{
		{"PYTHONUSERBASE", ".local"}, {"PYENV_ROOT", ".pyenv"}, {"UV_CACHE_DIR", ".cache/uv"}, {"CARGO_HOME", ".cargo"}, {"RUSTUP_HOME", ".rustup"},
		{"GRADLE_USER_HOME", ".gradle"}, {"NUGET_PACKAGES", ".nuget/packages"}, {"ASDF_DATA_DIR", ".asdf"}, {"MISE_DATA_DIR", ".local/share/mise"},
	} {
		name, dir := usual[0], filepath.Join(home, usual[1])
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		} else if _, err := os.Stat(dir); err == nil && home != "" {
			env = append(env, name+"="+dir)
		}
	}
	// Python would hold its log back, and take a file that is saved twice in a second for unchanged.
	return append(env, "PYTHONUNBUFFERED=1", "PYTHONDONTWRITEBYTECODE=1")
}
