package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/failure"
)

// maxValues stops aliases that repeat long lists again and again.
const maxValues = 100_000

// checker compares a document with Config, to name a mistake by its line and key rather than by a Go type.
type checker struct {
	file   string
	values int
}

func (c *checker) errorf(node *yaml.Node, format string, args ...any) error {
	return failure.Usage("%s:%d: %s", c.file, node.Line, fmt.Sprintf(format, args...))
}

func (c *checker) section(node *yaml.Node, section reflect.Type, prefix string) error {
	if node.Kind != yaml.MappingNode {
		what := strings.TrimSuffix(prefix, ".")
		if what == "" {
			what = "the file"
		}
		return failure.Hint(c.errorf(node, "%s must hold keys and their values", what), "write lines such as `key: value`")
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		field, known := fieldOfKey(section, key.Value)
		switch {
		case key.ShortTag() == "!!merge":
			// What is merged was checked where it stands, unless it stands here.
			if value.Kind == yaml.MappingNode {
				if err := c.section(value, section, prefix); err != nil {
					return err
				}
			}
		case !known:
			return failure.Hint(c.errorf(key, "unknown key %q", prefix+key.Value), "did you mean %q?", nearestKey(prefix, key.Value))
		default:
			if err := c.value(value, field, prefix+key.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *checker) value(node *yaml.Node, field reflect.StructField, key string) error {
	content := resolve(node)
	switch {
	case isNull(content):
		return nil
	case field.Type == reflect.TypeFor[Values]():
		return c.chartValues(content, key)
	case field.Type.Kind() == reflect.Struct:
		return c.section(content, field.Type, key+".")
	case field.Type.Kind() != reflect.Slice:
		return c.scalar(content, field, field.Type, key)
	case content.Kind == yaml.ScalarNode, content.Kind == yaml.MappingNode && (field.Type.Elem() == reflect.TypeFor[Addon]() || field.Type.Elem() == reflect.TypeFor[Operand]()):
		// One value stands for a list of one.
		item := *content
		content = &yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: []*yaml.Node{&item}}
		if node.Anchor == "" {
			*node = *content
		}
	case content.Kind != yaml.SequenceNode:
		return failure.Hint(c.errorf(node, "%s must be a list", key), "start each item's line with `- `")
	}
	if c.values += len(content.Content); c.values > maxValues {
		return failure.Hint(c.errorf(node, "the lists have more than the limit of %d items", maxValues), "look for aliases that repeat other aliases")
	}
	for _, item := range content.Content {
		var err error
		switch {
		case field.Type.Elem() == reflect.TypeFor[Addon]():
			err = c.addon(resolve(item), key)
		case field.Type.Elem() == reflect.TypeFor[Operand]():
			err = c.operand(resolve(item), key)
		case field.Type.Elem().Kind() == reflect.Struct:
			err = c.section(resolve(item), field.Type.Elem(), key+".")
		default:
			err = c.scalar(resolve(item), field, field.Type.Elem(), "each item of "+key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) scalar(node *yaml.Node, field reflect.StructField, want reflect.Type, what string) error {
	if node.Kind != yaml.ScalarNode || node.Decode(reflect.New(want).Interface()) != nil {
		switch want.Kind() {
		case reflect.Bool:
			return failure.Hint(c.errorf(node, "%s must be true or false", what), "correct that line")
		case reflect.Int:
			return failure.Hint(c.errorf(node, "%s must be a whole number", what), "write it in digits, without quotes")
		default:
			return failure.Hint(c.errorf(node, "%s must be one piece of text", what), "put it in quotes if it holds `: ` or starts with a bracket")
		}
	}
	switch {
	case !isPath(field) || !download.IsURL(node.Value):
	case takesURL(field):
		if _, err := download.Parse(node.Value); err != nil {
			return failure.Usage("%s:%d: %w", c.file, node.Line, err)
		}
	default:
		return failure.Hint(c.errorf(node, "%s must be a path, not a URL", what), "download the file, or list its URL in a kustomization and name that directory")
	}
	return nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// nearestKey looks in every section, since a key is often right but in the wrong place.
func nearestKey(prefix, unknown string) string {
	plain := strings.NewReplacer("-", "", "_", "")
	unknown = plain.Replace(strings.ToLower(unknown[:min(len(unknown), 64)]))
	nearest, least := "", 0
	settings := slices.Collect(new(Config).settings())
	for list := range new(Config).settings() {
		if items := list.field.Type; items.Kind() == reflect.Slice && items.Elem().Kind() == reflect.Struct {
			for field := range items.Elem().Fields() {
				settings = append(settings, setting{prefix: list.prefix + list.key + ".", key: keyOf(field)})
			}
		}
	}
	for field := range reflect.TypeFor[Operand]().Fields() {
		settings = append(settings, setting{prefix: "operands.", key: keyOf(field)})
	}
	for _, setting := range settings {
		for _, candidate := range []struct{ prefix, key string }{{setting.prefix, setting.key}, {"", strings.TrimSuffix(setting.prefix, ".")}} {
			distance := 2 * levenshtein.Distance(unknown, plain.Replace(candidate.key), nil)
			if candidate.prefix != prefix {
				distance++
			}
			if candidate.key != "" && (nearest == "" || distance < least) {
				nearest, least = candidate.prefix+candidate.key, distance
			}
		}
	}
	return nearest
}
