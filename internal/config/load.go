package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Version is the newest format of the settings file that this ctrldev reads.
const Version = 1

const maxFileSize = 1 << 20

// File returns the path of the settings file in root, or "" if there is none.
func File(root string) string {
	if names := fileNames(root); len(names) > 0 {
		return filepath.Join(root, names[0])
	}
	return ""
}

// fileNames heeds no case, so that a project reads the same on every file system.
func fileNames(root string) (names []string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if name := strings.ToLower(entry.Name()); name == FileName || name == "ctrldev.yml" {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Load reads the settings file in root, and makes its paths absolute. With no file, every setting is empty.
func Load(root string) (Config, error) {
	names := fileNames(root)
	if len(names) == 0 {
		return Config{}, nil
	} else if len(names) > 1 {
		return Config{}, failure.Hint(failure.Usage("%s has both %s and %s", root, names[0], names[1]), "keep one of them")
	}
	name, path := names[0], filepath.Join(root, names[0])
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Config{}, failure.Hint(failure.Usage("%s is not a regular file", path), "put the settings in an ordinary file, or remove it")
	}
	file, err := os.Open(path)
	if err != nil {
		return Config{}, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return Config{}, err
	}
	if len(data) > maxFileSize {
		return Config{}, failure.Hint(failure.Usage("%s is larger than the limit of 1 MiB", name), "keep only settings in it")
	}
	config, err := parse(name, data)
	if err != nil {
		return Config{}, err
	}
	config.ResolvePaths(root)
	return config, nil
}

func parse(name string, data []byte) (Config, error) {
	var config Config
	document, err := onlyDocument(data)
	if err != nil {
		return config, failure.Hint(failure.Usage("%s: %w", name, err), "correct the YAML")
	}
	if document == nil {
		return config, nil
	}
	// The version comes first: a newer file may well have keys that this ctrldev does not know.
	var header struct{ Version int }
	if document.Decode(&header) == nil && (header.Version > Version || header.Version < 0) {
		return config, failure.Hint(failure.Usage("%s has version %d, and this ctrldev reads version %d", name, header.Version, Version),
			"upgrade ctrldev, or write `version: %d`", Version)
	}
	if err := (&checker{file: name}).section(document, reflect.TypeFor[Config](), ""); err != nil {
		return config, err
	}
	if err := document.Decode(&config); err != nil {
		return config, failure.Hint(failure.Usage("%s: %w", name, err), "correct the YAML")
	}
	return config, config.checkPrograms(name)
}

// onlyDocument returns the one document that is not empty, if there is one.
func onlyDocument(data []byte) (only *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return only, nil
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case only != nil:
			return nil, fmt.Errorf("line %d: a second document, but settings take only one", document.Line)
		default:
			only = document.Content[0]
		}
	}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
