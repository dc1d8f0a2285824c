package manifest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// MaxFileSize is the most that a manifest may hold, and that its aliases may add to it.
const MaxFileSize = 32 << 20

// maxDepth is several times that of the largest CRDs.
const maxDepth = 300

// nodeWeight is what a value counts besides its text, so that a great many empty ones are refused too.
const nodeWeight = 32

var aliasPattern = regexp.MustCompile(`(^|[\s\[{,:])\*[\w-]`)

// ReadFile returns a file's content, or refuses it for its size or its type without reading it all.
func ReadFile(path string) ([]byte, error) {
	// Opening a named pipe would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, TooLarge(path)
	} else if err == nil && !info.Mode().IsRegular() && !info.IsDir() && !isStream(path) {
		return nil, failure.Hint(fmt.Errorf("%s is not a regular file", path), "put the text in an ordinary file, or leave it out")
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, TooLarge(path)
	}
	return data, err
}

// isStream reports whether path is what a shell hands over for a pipe, as with <(...).
func isStream(path string) bool {
	return path == os.DevNull || path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// ReadText is ReadFile for YAML or JSON, which it returns as UTF-8 however it was saved.
func ReadText(path string) ([]byte, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return CleanText(path, data)
}

// TooLarge refuses something for exceeding MaxFileSize.
func TooLarge(name string) error {
	return failure.Hint(fmt.Errorf("%s is larger than the limit of %d MiB for a manifest", name, MaxFileSize>>20), "split it, or leave it out")
}

// UTF8 returns text that starts with a byte order mark as UTF-8 without one, and any other as it is.
func UTF8(data []byte) []byte {
	if text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		return text
	}
	return data
}

// CleanText returns YAML or JSON as UTF-8 without a byte order mark, if it is within the limits.
func CleanText(name string, data []byte) ([]byte, error) {
	if len(data) > MaxFileSize {
		return nil, TooLarge(name)
	}
	data = UTF8(data)
	if !bytes.Contains(data, []byte("\n")) {
		// YAML allows a carriage return alone, but kustomize would read only the first document.
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	if err := CheckShape(name, data); err != nil {
		return nil, err
	}
	return data, nil
}

// CheckShape refuses short texts that would take long to work with.
func CheckShape(name string, data []byte) error {
	if tooDeep(data) {
		return failure.Hint(fmt.Errorf("%s is nested deeper than the limit of %d levels", name, maxDepth), "flatten it, or leave it out")
	}
	if explodes(data) {
		return failure.Hint(fmt.Errorf("%s: its YAML aliases expand beyond the limit of %d MiB", name, MaxFileSize>>20),
			"look for aliases that repeat other aliases")
	}
	return nil
}

// tooDeep parses only a text whose brackets or indentation could be that deep.
func tooDeep(data []byte) bool {
	var open, brackets, indent int
	for line := range bytes.Lines(data) {
		indent = max(indent, len(line)-len(bytes.TrimLeft(line, " -?")))
		for _, char := range line {
			switch char {
			case '[', '{':
				open++
				brackets = max(brackets, open)
			case ']', '}':
				open = max(open-1, 0)
			}
		}
	}
	if brackets+indent < maxDepth/2 {
		return false
	}
	var depth func(*yaml.Node) int
	depth = func(node *yaml.Node) (deepest int) {
		for _, child := range node.Content {
			deepest = max(deepest, 1+depth(child))
		}
		return deepest
	}
	return anyDocument(data, func(document *yaml.Node) bool { return depth(document.Content[0]) > maxDepth })
}

// anyDocument stops at broken YAML, which is left to its reader.
func anyDocument(data []byte, matches func(*yaml.Node) bool) bool {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil || matches(&document) {
			return err == nil
		}
	}
}

// explodes measures what aliases add without expanding them.
func explodes(data []byte) bool {
	if !bytes.Contains(data, []byte("&")) || !bytes.Contains(data, []byte("*")) || !aliasPattern.Match(data) {
		return false
	}
	anchored := map[*yaml.Node]int{}
	added := 0
	var measure func(*yaml.Node) int
	measure = func(node *yaml.Node) int {
		if node.Kind == yaml.AliasNode {
			size, complete := anchored[node.Alias]
			if !complete {
				// An alias inside its own anchor never ends.
				size = MaxFileSize + 1
			}
			added += size
			return size
		}
		size := nodeWeight + len(node.Value)
		for _, child := range node.Content {
			size = min(size+measure(child), MaxFileSize+1)
		}
		if node.Anchor != "" {
			anchored[node] = size
		}
		return size
	}
	return anyDocument(data, func(document *yaml.Node) bool {
		measure(document)
		return added > MaxFileSize
	})
}

// IsManifestName reports whether a file's name says that it is YAML or JSON.
func IsManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}
