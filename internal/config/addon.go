package config

import (
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/failure"
)

// Addon is a Helm chart to install before the operator. Its paths are as written, from the project's root.
type Addon struct {
	// Chart is a shorthand, a path or a URL.
	Chart string `yaml:"chart"`
	// From is a path or a URL that has a shorthand's chart.
	From      string `yaml:"from"`
	Version   string `yaml:"version"`
	Name      string `yaml:"name"`
	Namespace string `yaml:"namespace"`
	Values    Values `yaml:"values"`
}

// UnmarshalYAML takes a lone word for the chart.
func (a *Addon) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&a.Chart)
	}
	type fields Addon
	return node.Decode((*fields)(a))
}

// Values are for a chart. The later override the earlier.
type Values []ValuesItem

// ValuesItem is the path of a file, or else YAML that was written in its place.
type ValuesItem struct {
	File string
	Text []byte
}

// UnmarshalYAML takes one item for a list of one.
func (v *Values) UnmarshalYAML(node *yaml.Node) error {
	// Decoding refuses aliases that never end, or that expand beyond reason.
	if err := node.Decode(new(any)); err != nil {
		return err
	}
	for _, item := range itemsOf(node) {
		if item.Kind == yaml.ScalarNode {
			*v = append(*v, ValuesItem{File: item.Value})
			continue
		}
		// It stays text, so that Helm reads words such as `no` as it would in a file of values.
		text, err := yaml.Marshal(withoutAliases(item))
		if err != nil {
			return err
		}
		*v = append(*v, ValuesItem{Text: text})
	}
	return nil
}

func itemsOf(node *yaml.Node) (items []*yaml.Node) {
	if node = resolve(node); node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	for _, item := range node.Content {
		items = append(items, resolve(item))
	}
	return slices.DeleteFunc(items, isNull)
}

func withoutAliases(node *yaml.Node) *yaml.Node {
	node = resolve(node)
	plain := &yaml.Node{Kind: node.Kind, Style: node.Style &^ yaml.FlowStyle, Tag: node.Tag, Value: node.Value}
	for _, child := range node.Content {
		plain.Content = append(plain.Content, withoutAliases(child))
	}
	return plain
}

func (c *checker) addon(node *yaml.Node, key string) error {
	if node.Kind != yaml.ScalarNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if name := pair[0].Value; name == "repo" || name == "repository" {
				return failure.Hint(c.errorf(pair[0], "unknown key %q", key+"."+name),
					"put the repository's URL before the chart's name, as in `chart: https://HOST/PATH/NAME`")
			}
		}
		if err := c.section(node, reflect.TypeFor[Addon](), key+"."); err != nil {
			return err
		}
	}
	// Any other mistake is reported when the whole file is decoded.
	var addon Addon
	if node.Decode(&addon) == nil && addon.Chart == "" {
		return failure.Hint(c.errorf(node, "each item of %s needs a chart", key), "write `- cert-manager`, or `- chart:` and a path or a URL")
	}
	return nil
}

func (c *checker) chartValues(node *yaml.Node, key string) error {
	for _, item := range itemsOf(node) {
		if item.Kind == yaml.SequenceNode || item.Kind == yaml.ScalarNode && (item.Value == "" || download.IsURL(item.Value)) {
			return failure.Hint(c.errorf(item, "%s must be the path of a file, keys with their values, or a list of those", key), "correct that line")
		}
	}
	return nil
}
