package protocrd

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// packageStatement is the number of the field package in a FileDescriptorProto.
const packageStatement = 2

// position is a declaration in a .proto file, or a marker of it.
type position struct {
	file   string
	line   int
	marker string
}

func (p position) errorf(format string, args ...any) error {
	return &Error{File: p.file, Line: p.line, Marker: p.marker, Err: fmt.Errorf(format, args...)}
}

// Error is a fault in a .proto file.
type Error struct {
	// File is the name that it is imported by.
	File string
	Line int
	// Marker is the text of the marker at fault, if one is. Descriptors do not say
	// where comments are, so Line is then that of the marker's declaration.
	Marker string
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an Error at the declaration of something.
func Errorf(of protoreflect.Descriptor, format string, args ...any) error {
	return positionOf(of).errorf(format, args...)
}

// locate returns the package statement for a file.
func locate(of protoreflect.Descriptor) protoreflect.SourceLocation {
	locations := of.ParentFile().SourceLocations()
	if _, isFile := of.(protoreflect.FileDescriptor); isFile {
		return locations.ByPath(protoreflect.SourcePath{packageStatement})
	}
	return locations.ByDescriptor(of)
}

func positionOf(of protoreflect.Descriptor) position {
	return position{file: of.ParentFile().Path(), line: locate(of).StartLine + 1}
}

// comment is what is written above a declaration, and beside it.
type comment struct {
	description string
	markers     []marker
}

// readComment takes markers also from the paragraphs before the description, where kubebuilder's users put them.
func readComment(of protoreflect.Descriptor, on place) (c comment, err error) {
	location, at := locate(of), positionOf(of)
	paragraphs := slices.Concat(location.LeadingDetachedComments, []string{location.LeadingComments, location.TrailingComments})
	for _, line := range lines(strings.Join(paragraphs, "\n")) {
		if !markerLine.MatchString(line) {
			continue
		}
		at.marker = strings.TrimSpace(line)
		m, ok, err := parseMarker(at, on)
		if err != nil {
			return comment{}, err
		} else if ok {
			c.markers = append(c.markers, m)
		}
	}
	if c.description = describe(location.LeadingComments); c.description == "" {
		c.description = describe(location.TrailingComments)
	}
	return c, nil
}

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func describe(text string) string {
	var kept []string
	for _, line := range lines(WithoutMarkers(text)) {
		kept = append(kept, strings.TrimRight(strings.TrimPrefix(line, " "), " \t\r"))
	}
	return strings.TrimSpace(strings.Join(kept, "\n"))
}

// WithoutMarkers returns the prose of a comment.
func WithoutMarkers(text string) string {
	kept := strings.TrimRight(strings.Join(slices.DeleteFunc(lines(text), markerLine.MatchString), "\n"), " \t\r\n")
	if kept == "" {
		return ""
	}
	return kept + "\n"
}

// last returns the last marker with one of the names.
func (c comment) last(names ...string) (marker, bool) {
	for _, m := range slices.Backward(c.markers) {
		if slices.Contains(names, m.name) {
			return m, true
		}
	}
	return marker{}, false
}

// requires reports whether the comment's field or oneof must be set.
func (c comment) requires() bool {
	m, _ := c.last(required, shortRequired, optional, shortOptional)
	return m.name == required || m.name == shortRequired
}
