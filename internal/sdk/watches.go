package sdk

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// The keys of a watch that name a file or a directory.
const chartKey, roleKey, playbookKey = "chart", "role", "playbook"

var handlerKey = regexp.MustCompile(`(?m)^[^#\n]*?\b(chart|role|playbook)["']?\s*:`)

// OfWatches tells the runtime from the watches file in root, even while that is broken.
func OfWatches(root string) Runtime {
	text, _ := manifest.ReadText(filepath.Join(root, WatchesFile))
	switch match := handlerKey.FindSubmatch(text); {
	case match == nil:
		return ""
	case string(match[1]) == chartKey:
		return Helm
	}
	return Ansible
}

// opensList matches YAML whose first line of substance starts a list.
var opensList = regexp.MustCompile(`\A(?:\s|#.*\n|---)*(?:-\s|\[)`)

// HasWatches tells Operator SDK's file in root from another of that name, even while it is broken.
func HasWatches(root string) bool {
	text, _ := manifest.ReadText(filepath.Join(root, WatchesFile))
	return opensList.Match(text) && handlerKey.Match(text) && bytes.Contains(text, []byte("kind"))
}

// Handlers returns the charts, playbooks and roles that the watches file in root names, as it writes them.
func Handlers(root string) (names []string) {
	text, _ := manifest.ReadText(filepath.Join(root, WatchesFile))
	_, handlers, _ := parseWatches(text)
	for _, h := range handlers {
		names = append(names, h.Value)
	}
	return names
}

// handler is the value of a key that says what reconciles a kind, or finalizes it.
type handler struct {
	key string
	*yaml.Node
}

// parseWatches refuses what both runtimes would exit on.
func parseWatches(text []byte) (document *yaml.Node, handlers []handler, err error) {
	refuse := func(line int, format string, args ...any) error {
		return failure.Hint(fmt.Errorf("%s:%d: %s", WatchesFile, line, fmt.Sprintf(format, args...)),
			"give each item a group, a version and a kind, and a chart, a role or a playbook")
	}
	document = new(yaml.Node)
	if err := yaml.Unmarshal(text, document); err != nil {
		return nil, nil, failure.Hint(fmt.Errorf("%s: %w", WatchesFile, err), "correct the YAML")
	} else if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
		return document, nil, nil
	} else if list := document.Content[0]; list.Kind != yaml.SequenceNode {
		return nil, nil, refuse(list.Line, "it must be a list")
	}
	type watch struct{ Group, Version, Kind string }
	var seen []watch
	for _, item := range document.Content[0].Content {
		var w struct {
			watch                 `yaml:",inline"`
			Chart, Role, Playbook string
		}
		switch {
		case item.Decode(&w) != nil || w.Version == "" || w.Kind == "":
			return nil, nil, refuse(item.Line, "the item lacks a version or a kind")
		case w.Chart+w.Role+w.Playbook == "":
			return nil, nil, refuse(item.Line, "nothing reconciles %s", w.Kind)
		case slices.Contains(seen, w.watch):
			return nil, nil, failure.Hint(fmt.Errorf("%s:%d: %s is watched twice", WatchesFile, item.Line, w.Kind), "keep one of the two items")
		}
		seen, handlers = append(seen, w.watch), append(handlers, handlersOf(item)...)
	}
	return document, handlers, nil
}

func handlersOf(item *yaml.Node) (handlers []handler) {
	if item.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(item.Content, 2) {
		switch key := pair[0].Value; key {
		case chartKey, roleKey, playbookKey:
			if pair[1].Kind == yaml.ScalarNode && pair[1].Value != "" {
				handlers = append(handlers, handler{key, pair[1]})
			}
		case "finalizer":
			handlers = append(handlers, handlersOf(pair[1])...)
		}
	}
	return handlers
}
