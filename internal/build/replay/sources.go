package replay

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// otherSource matches the files besides Go that the go command looks for in a package's directory.
var otherSource = regexp.MustCompile(`\.([cfFhmsS]|cc|cpp|cxx|hh|hpp|hxx|for|f90|sx|swig|swigcxx|syso|pgo)$|^go\.mod$`)

// sources are the digests of a package's files. One that cannot be read counts as empty.
type sources struct {
	// outline is of all that the go command reads to choose its commands, and code of what it leaves to the compiler.
	outline, code string
}

func readSources(dir string, embedPatterns []string) sources {
	outline, code := sha256.New(), sha256.New()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name[0] == '.' || name[0] == '_' || strings.HasSuffix(name, "_test.go"):
		case strings.HasSuffix(name, ".go"):
			text, _ := os.ReadFile(filepath.Join(dir, name))
			add(outline, name, outlineOf(text))
			add(code, name, text)
		case otherSource.MatchString(name):
			addFiles(outline, filepath.Join(dir, name))
		}
	}
	for _, pattern := range embedPatterns {
		tree := os.DirFS(dir)
		matches, _ := fs.Glob(tree, strings.TrimPrefix(pattern, "all:"))
		for _, match := range matches {
			_ = fs.WalkDir(tree, match, func(name string, _ fs.DirEntry, _ error) error {
				addFiles(outline, filepath.Join(dir, name))
				return nil
			})
		}
	}
	return sources{string(outline.Sum(nil)), string(code.Sum(nil))}
}

// outlineOf returns a Go file up to the end of its imports, which takes in its constraints, and its lines that embed files.
func outlineOf(text []byte) []byte {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly|parser.SkipObjectResolution)
	if err != nil {
		return text
	}
	end := file.Name.End()
	if len(file.Decls) > 0 {
		end = file.Decls[len(file.Decls)-1].End()
	}
	head := text[:end-file.FileStart]
	outline := bytes.Clone(head)
	for line := range bytes.Lines(text[len(head):]) {
		if bytes.Contains(line, []byte("//go:embed")) || bytes.Contains(line, []byte("//go:debug")) {
			outline = append(outline, line...)
		}
	}
	return outline
}

func addFiles(to io.Writer, paths ...string) {
	for _, path := range paths {
		var text []byte
		// Reading a named pipe would never end.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			text, _ = os.ReadFile(path)
		}
		add(to, path, text)
	}
}

func add(to io.Writer, name string, text []byte) {
	_, _ = fmt.Fprintf(to, "%q %d\n", name, len(text))
	_, _ = to.Write(text)
}
