package protocrd

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agext/levenshtein"
)

var (
	markerLine = regexp.MustCompile(`^\s*\+[A-Za-z]`)
	// argument matches key=value at the start of a marker's arguments. Commas end the value only outside quotes and braces.
	argument = regexp.MustCompile(`^\s*(\w+)\s*=\s*((?:` + quotedText + `|\{[^{}]*\}|[^,"` + "`" + `{}])*?)\s*(?:,|$)`)
	listItem = regexp.MustCompile(quotedText + `|[^;,\s][^;,]*`)
)

const quotedText = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`"

// marker is a line of a comment that starts with a plus sign, in kubebuilder's syntax.
type marker struct {
	position
	name string
	// value follows the name: one value, or a list of key=value.
	value string
}

// place is a set of things that a marker can stand on.
type place int

const (
	onPackage place = 1 << iota
	onKind
	onMessage
	onField
	onOneof
)

func (p place) String() string {
	var names []string
	for i, name := range []string{"the package statement", "a message with +" + kindMarker, "a message", "a field", "a oneof"} {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// parseMarker reports false for a marker that is meant for another tool.
func parseMarker(at position, on place) (m marker, ok bool, err error) {
	text := strings.TrimPrefix(at.marker, "+")
	m.position = at
	for name := range places {
		if rest, found := strings.CutPrefix(text, name); found && len(name) > len(m.name) && (rest == "" || rest[0] == '=' || rest[0] == ':') {
			m.name, m.value = name, strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(rest, ":"), "="))
		}
	}
	switch {
	case m.name != "" && places[m.name]&on == 0:
		return m, false, at.errorf("+%s belongs on %s", m.name, places[m.name])
	case m.name == "" && (strings.HasPrefix(text, "kubebuilder:") || strings.HasPrefix(text, "ctrldev:")):
		name, _, _ := strings.Cut(text, "=")
		return m, false, at.errorf("+%s is not a marker for .proto files%s", name, suggest(name))
	}
	return m, m.name != "", nil
}

func suggest(unknown string) string {
	if unknown == "kubebuilder:object:root" {
		return "; put +" + kindMarker + "=NAME on the message that is the spec"
	}
	distance := func(name string) int {
		return levenshtein.Distance(strings.ToLower(unknown), strings.ToLower(name), nil)
	}
	nearest := slices.MinFunc(slices.Sorted(maps.Keys(places)), func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) > 3 {
		return ""
	}
	return "; did you mean +" + nearest + "?"
}

// wrap says which marker is at fault.
func (m marker) wrap(err error) error {
	if err == nil {
		return nil
	}
	return m.errorf("+%s: %w", m.name, err)
}

// unquote returns a value without its quotes, if it has any.
func unquote(value string) (string, error) {
	if value == "" || value[0] != '"' && value[0] != '`' {
		return value, nil
	}
	text, err := strconv.Unquote(value)
	if err != nil {
		return "", fmt.Errorf("%s is not quoted as in Go; text between backticks needs no escapes", value)
	}
	return text, nil
}

// splitList reads a;b or {a,b}.
func splitList(value string) (items []string, err error) {
	if strings.HasPrefix(value, "{") {
		value = strings.TrimSuffix(value[1:], "}")
	}
	for _, item := range listItem.FindAllString(value, -1) {
		if item, err = unquote(strings.TrimSpace(item)); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if len(items) == 0 {
		return nil, errors.New("the list is empty")
	}
	return items, nil
}

// scan stores the marker's arguments, by key, with store.
func (m marker) scan(targets map[string]any) error {
	for rest := m.value; strings.TrimSpace(rest) != ""; {
		match := argument.FindStringSubmatch(rest)
		if match == nil {
			return fmt.Errorf("%s is not key=value; quote a value that has commas", rest)
		}
		target, known := targets[match[1]]
		if !known {
			return fmt.Errorf("%s is not one of its arguments: %s", match[1], strings.Join(slices.Sorted(maps.Keys(targets)), ", "))
		}
		if err := store(match[2], target); err != nil {
			return fmt.Errorf("%s: %w", match[1], err)
		}
		rest = rest[len(match[0]):]
	}
	return nil
}

// store parses value into what target points to.
func store(value string, target any) (err error) {
	switch target := target.(type) {
	case *string:
		*target, err = unquote(value)
	case *[]string:
		*target, err = splitList(value)
	case *bool:
		if *target = value != "false"; value != "" && value != "true" && value != "false" {
			err = fmt.Errorf("%q is neither true nor false", value)
		}
	case *int32:
		count, parseErr := strconv.ParseUint(value, 10, 31)
		if *target = int32(count); parseErr != nil {
			err = fmt.Errorf("%q is not a count", value)
		}
	case **string:
		*target = new(string)
		err = store(value, *target)
	case **bool:
		*target = new(bool)
		err = store(value, *target)
	default:
		err = fmt.Errorf("a marker cannot hold a %T", target)
	}
	return err
}
