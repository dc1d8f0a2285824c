package jsonnet

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	gojsonnet "github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// kubecfg has its library built in, so no project has a copy. This stands in for the part that only works on text.
const (
	kubecfgImport  = "kubecfg.libsonnet"
	kubecfgPlace   = "<kubecfg>"
	kubecfgLibrary = `{
  [name]: std.native(name)
  for name in ['parseJson', 'parseYaml', 'escapeStringRegex', 'regexMatch', 'regexSubst']
}`
)

// natives are the functions on text that kubecfg and Tanka give to std.native.
func natives() []*gojsonnet.NativeFunction {
	return []*gojsonnet.NativeFunction{
		native("parseJson", "json", func(args []string) (any, error) { return decode(manifest.UTF8([]byte(args[0]))) }),
		native("parseYaml", "yaml", func(args []string) (any, error) { return parseYAML(args[0]) }),
		native("manifestYamlFromJson", "json", func(args []string) (any, error) {
			text, err := yaml.JSONToYAML([]byte(args[0]))
			return string(text), err
		}),
		native("sha256", "str", func(args []string) (any, error) { return fmt.Sprintf("%x", sha256.Sum256([]byte(args[0]))), nil }),
		native("escapeStringRegex", "str", func(args []string) (any, error) { return regexp.QuoteMeta(args[0]), nil }),
		native("regexMatch", "regex string", func(args []string) (any, error) { return regexp.MatchString(args[0], args[1]) }),
		native("regexSubst", "regex src repl", func(args []string) (any, error) {
			pattern, err := regexp.Compile(args[0])
			if err != nil {
				return nil, err
			}
			return pattern.ReplaceAllString(args[1], args[2]), nil
		}),
		{Name: "manifestJsonFromJson", Params: ast.Identifiers{"json", "indent"}, Func: func(args []any) (any, error) {
			text, _ := args[0].(string)
			indent, _ := args[1].(float64)
			var indented bytes.Buffer
			err := json.Indent(&indented, []byte(strings.TrimSpace(text)), "", strings.Repeat(" ", max(0, int(indent))))
			return indented.String() + "\n", err
		}},
	}
}

// native makes a function whose parameters are all strings.
func native(name, parameters string, call func(args []string) (any, error)) *gojsonnet.NativeFunction {
	function := &gojsonnet.NativeFunction{Name: name}
	for parameter := range strings.FieldsSeq(parameters) {
		function.Params = append(function.Params, ast.Identifier(parameter))
	}
	function.Func = func(values []any) (any, error) {
		args := make([]string, len(values))
		for i, value := range values {
			var isText bool
			if args[i], isText = value.(string); !isText {
				return nil, fmt.Errorf("%s takes a string for %s", name, function.Params[i])
			}
		}
		return call(args)
	}
	return function
}

// parseYAML returns a list, with an item for each document.
func parseYAML(text string) (any, error) {
	data, err := manifest.CleanText("parseYaml", []byte(text))
	if err != nil {
		return nil, err
	}
	documents, err := manifest.YAMLDocuments("parseYaml", data)
	if err != nil {
		return nil, err
	}
	// The evaluator takes only the types that JSON decodes to.
	if data, err = json.Marshal(documents); err != nil || len(documents) == 0 {
		return []any{}, err
	}
	return decode(data)
}

func decode(text []byte) (value any, err error) {
	err = json.Unmarshal(text, &value)
	return value, err
}
