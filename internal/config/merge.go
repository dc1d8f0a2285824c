package config

import (
	"iter"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/ctrldev/ctrldev/internal/download"
)

// setting is a field of a Config, or of one of its sections.
type setting struct {
	// prefix is "" at the top level, and otherwise a section's key and a dot.
	prefix, key string
	field       reflect.StructField
	value       reflect.Value
}

func (c *Config) settings() iter.Seq[setting] {
	return func(yield func(setting) bool) {
		all := reflect.ValueOf(c).Elem()
		for _, field := range keyed(all.Type()) {
			value := all.FieldByIndex(field.Index)
			if field.Type.Kind() != reflect.Struct {
				if !yield(setting{"", keyOf(field), field, value}) {
					return
				}
				continue
			}
			for inner, value := range value.Fields() {
				if !yield(setting{keyOf(field) + ".", keyOf(inner), inner, value}) {
					return
				}
			}
		}
	}
}

// keyed returns the fields that a section has keys for, with those of its embedded parts.
func keyed(section reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(section), func(field reflect.StructField) bool { return field.Anonymous })
}

func keyOf(field reflect.StructField) string { return field.Tag.Get("yaml") }

func isPath(field reflect.StructField) bool { return field.Tag.Get("path") != "" }

func takesURL(field reflect.StructField) bool { return field.Tag.Get("path") == "or URL" }

func fieldOfKey(section reflect.Type, key string) (reflect.StructField, bool) {
	for _, field := range keyed(section) {
		if keyOf(field) == key {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// ResolvePaths makes every relative path absolute by taking it from dir.
func (c *Config) ResolvePaths(dir string) {
	resolve := func(field reflect.StructField, value reflect.Value) {
		if path := value.String(); path != "" && !filepath.IsAbs(path) && (!takesURL(field) || !download.IsURL(path)) {
			value.SetString(filepath.Join(dir, path))
		}
	}
	for setting := range c.settings() {
		switch {
		case !isPath(setting.field):
		case setting.value.Kind() == reflect.Slice:
			for i := range setting.value.Len() {
				resolve(setting.field, setting.value.Index(i))
			}
		default:
			resolve(setting.field, setting.value)
		}
	}
}

// Complete takes from file every setting that the command line left open. given reports whether
// a flag of command was set. A flag stands for the key of its name in the command's own section
// if there is one, and otherwise for the top-level key.
func (c *Config) Complete(file Config, command string, given func(flag string) bool) {
	// A choice on the command line also overrules the keys that contradict it.
	file.yieldSources(command, given)
	if given("samples") {
		file.NoSamples = false
	}
	if len(c.Args) > 0 {
		file.Args = nil
	}

	fromFile := map[string]reflect.Value{}
	for setting := range file.settings() {
		fromFile[setting.prefix+setting.key] = setting.value
	}
	section := sectionOf(command)
	for setting := range c.settings() {
		_, shadowed := fromFile[section+setting.key]
		hasFlag := setting.prefix == section || setting.prefix == "" && !shadowed
		if value := fromFile[setting.prefix+setting.key]; !value.IsZero() && (!hasFlag || !given(setting.key)) {
			setting.value.Set(value)
		}
	}
}
