// Package replay builds programs again after an edit by running the compiler and the linker as the go command would,
// without its half second of loading and checking every package.
//
// The commands are go's own, from `go build -n`. They hold for as long as nothing changes but the part of Go files that
// only the compiler reads. For anything else Run fails, and the caller must turn to go build.
package replay

import (
	"errors"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// command is a call of the compiler or the linker. $WORK in it is still to be filled in.
type command struct {
	env, args []string
	// files are those that go writes for it, by path.
	files map[string]string
}

// recipe is what go does for a package. A command is nil if there is none, or if it takes more than that one.
type recipe struct{ compile, link *command }

var (
	heading = regexp.MustCompile(`(?m)^#\n# (\S+)\n#\n`)
	// document matches the writing of a file, whose last line may lack its end.
	document = regexp.MustCompile(`(?ms)^cat >(\S+) << 'EOF'[^\n]*\n(.*?)EOF\n`)
	variable = regexp.MustCompile(`^(\w+)='([^']*)' `)
	// housekeeping matches the lines that have no bearing on the code.
	housekeeping = regexp.MustCompile(`^(mkdir -p |cd |mv |rm |echo '# import config'|go tool buildid |\S*/buildid |$)`)
)

// parseScript returns the recipes in the output of `go build -a -n`, by import path.
func parseScript(script string) map[string]recipe {
	recipes := map[string]recipe{}
	sections := heading.Split(script, -1)[1:]
	for i, name := range heading.FindAllStringSubmatch(script, -1) {
		recipes[name[1]] = parseSection(sections[i])
	}
	return recipes
}

func parseSection(section string) (r recipe) {
	files := map[string]string{}
	for _, match := range document.FindAllStringSubmatch(section, -1) {
		files[match[1]] = match[2]
	}
	plain := true
	for line := range strings.SplitSeq(document.ReplaceAllString(section, ""), "\n") {
		if housekeeping.MatchString(line) {
			continue
		}
		c, err := parseCommand(line)
		switch c.files = files; {
		case err == nil && filepath.Base(c.args[0]) == "compile" && r.compile == nil:
			r.compile = &c
		case err == nil && filepath.Base(c.args[0]) == "link" && r.link == nil:
			r.link = &c
		default:
			plain = false
		}
	}
	if !plain {
		r.compile = nil
	}
	return r
}

// parseCommand reads words that are quoted as in Go, after variables that are quoted as in a shell.
func parseCommand(line string) (c command, err error) {
	for match := variable.FindStringSubmatch(line); match != nil; match = variable.FindStringSubmatch(line) {
		c.env, line = append(c.env, match[1]+"="+match[2]), line[len(match[0]):]
	}
	for line != "" {
		word, rest, _ := strings.Cut(line, " ")
		if line[0] == '"' {
			if word, err = strconv.QuotedPrefix(line); err != nil {
				return c, err
			}
			rest = strings.TrimPrefix(line[len(word):], " ")
			word, _ = strconv.Unquote(word)
		}
		c.args, line = append(c.args, word), rest
	}
	if len(c.args) < 3 || c.args[1] != "-o" {
		return c, errors.New("it is no call of the compiler or the linker")
	}
	return c, nil
}

func (c *command) output() string { return c.args[2] }
