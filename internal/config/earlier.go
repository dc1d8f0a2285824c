package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
)

// MovePaths is for settings that were made for the project in from, and are to serve an earlier checkout of it in to.
// A path that the checkout lacks is left to detection, unless it is in a list: samples and values may be newer, or untracked.
func (c *Config) MovePaths(from, to string) {
	move := func(path string) (moved string, exists bool) {
		within, err := filepath.Rel(from, path)
		if err != nil {
			return path, true
		}
		moved = filepath.Join(to, within)
		if _, err := os.Stat(moved); err == nil {
			return moved, true
		}
		return path, !filepath.IsLocal(within)
	}
	for setting := range c.settings() {
		switch {
		case !isPath(setting.field):
		case setting.value.Kind() == reflect.Slice:
			// Other copies of the settings share the list.
			paths := slices.Clone(setting.value.Interface().([]string))
			for i := range paths {
				paths[i], _ = move(paths[i])
			}
			setting.value.Set(reflect.ValueOf(paths))
		default:
			path, exists := move(setting.value.String())
			if !exists {
				path = ""
			}
			setting.value.SetString(path)
		}
	}
}
