package manifest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// MaxFileSize is the most that a manifest may hold, and that its aliases may add to it.
const MaxFileSize = 32 << 20

// nodeWeight is what a value counts besides its text, so that a great many empty ones are refused too.
const nodeWeight = 32

var aliasPattern = regexp.MustCompile(`(^|[\s\[{,:])\*[\w-]`)

// ReadFile returns a file's content, or refuses it for its size without reading it all.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, tooLarge(path)
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, tooLarge(path)
	}
	return data, err
}

func tooLarge(name string) error {
	return failure.Hint(fmt.Errorf("%s is larger than the limit of %d MiB for a manifest", name, MaxFileSize>>20), "split it, or leave it out")
}

// cleanText returns YAML or JSON as UTF-8 without a byte order mark, if it is within the limits.
func cleanText(name string, data []byte) ([]byte, error) {
	if len(data) > MaxFileSize {
		return nil, tooLarge(name)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if !bytes.Contains(data, []byte("\n")) {
		// YAML allows a carriage return alone, but kustomize would read only the first document.
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	if explodes(data) {
		return nil, failure.Hint(fmt.Errorf("%s: its YAML aliases expand beyond the limit of %d MiB", name, MaxFileSize>>20),
			"look for aliases that repeat other aliases")
	}
	return data, nil
}

// explodes measures what aliases add without expanding them. Broken YAML is left to its reader.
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
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); added <= MaxFileSize; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return false
		}
		measure(&document)
	}
	return true
}
