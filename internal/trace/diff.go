package trace

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
)

// Change is one field that differs. Old is nil if it was added, and New if it was removed.
type Change struct {
	// Path reads like spec.containers[name=web].args[0], or metadata.labels["example.com/tier"].
	Path string `json:"path"`
	Old  any    `json:"old,omitempty"`
	New  any    `json:"new,omitempty"`
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// Diff compares two objects, as decoded from JSON, down to single values. Either may be nil.
// It leaves out what names an object and what the API server and kubectl keep for themselves.
// It masks nothing.
func Diff(before, after map[string]any) []Change {
	var d differ
	d.maps("", before, after)
	return d
}

func isBookkeeping(path string) bool {
	switch path {
	case "apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid", "metadata.resourceVersion",
		"metadata.generation", "metadata.creationTimestamp", "metadata.managedFields",
		`metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]`:
		return true
	}
	return false
}

type differ []Change

func (d *differ) values(path string, before, after any) {
	if isBookkeeping(path) || reflect.DeepEqual(before, after) {
		return
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case (wasMap || before == nil) && (isMap || after == nil) && len(oldMap)+len(newMap) > 0:
		d.maps(path, oldMap, newMap)
	case (wasList || before == nil) && (isList || after == nil) && len(oldList)+len(newList) > 0:
		d.lists(path, oldList, newList)
	default:
		*d = append(*d, Change{path, before, after})
	}
}

func (d *differ) maps(path string, before, after map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		switch {
		case reflect.DeepEqual(before[key], after[key]):
		case !plainKey.MatchString(key):
			d.values(path+"["+strconv.Quote(key)+"]", before[key], after[key])
		case path == "":
			d.values(key, before[key], after[key])
		default:
			d.values(path+"."+key, before[key], after[key])
		}
	}
}

// lists pairs items by name or type where that tells them apart, so that an insertion is not a change to all that follow.
func (d *differ) lists(path string, before, after []any) {
	for _, key := range []string{"name", "type"} {
		oldNames, oldItems := itemsBy(key, before)
		newNames, newItems := itemsBy(key, after)
		if oldItems != nil && newItems != nil {
			for _, name := range slices.Concat(oldNames, only(newNames, oldItems, false)) {
				d.values(path+"["+key+"="+name+"]", oldItems[name], newItems[name])
			}
			// A list that is filled from a Go map changes in nothing but its order.
			if was, is := only(oldNames, newItems, true), only(newNames, oldItems, true); !slices.Equal(was, is) {
				*d = append(*d, Change{path + "[*]." + key, asValues(was), asValues(is)})
			}
			return
		}
	}
	if len(before) != len(after) {
		*d = append(*d, Change{path, listOrNil(before), listOrNil(after)})
		return
	}
	for i := range before {
		d.values(path+"["+strconv.Itoa(i)+"]", before[i], after[i])
	}
}

// itemsBy returns no map unless each item has a value of its own for key. The items come without that key.
func itemsBy(key string, list []any) (names []string, items map[string]any) {
	items = map[string]any{}
	for _, item := range list {
		fields, _ := item.(map[string]any)
		name, _ := fields[key].(string)
		if name == "" || items[name] != nil {
			return nil, nil
		}
		fields = maps.Clone(fields)
		delete(fields, key)
		names, items[name] = append(names, name), fields
	}
	return names, items
}

// only returns the names that are among items, or those that are not.
func only(names []string, items map[string]any, among bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return (items[name] != nil) != among })
}

func asValues(names []string) []any {
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = name
	}
	return values
}

func listOrNil(list []any) any {
	if list == nil {
		return nil
	}
	return list
}
