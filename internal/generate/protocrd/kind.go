// Package protocrd reads the kinds that markers declare in compiled .proto files, and makes their
// CRDs straight from the descriptors. A schema describes the JSON of the protobuf mapping.
package protocrd

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"k8s.io/apimachinery/pkg/util/validation"
)

var (
	kindName     = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,58}$`)
	usualVersion = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)
)

// Kind is one version of a kind.
type Kind struct {
	Group, Version, Name string
	// Description is the comment of Spec, which carries the kind's markers.
	Description string
	// Status is nil if the kind has none.
	Spec, Status protoreflect.MessageDescriptor

	comment comment
}

// Kinds returns the kinds that files declare. The files of one protobuf package share their group and version.
func Kinds(files []protoreflect.FileDescriptor) (kinds []Kind, err error) {
	for _, file := range files {
		for _, message := range messagesIn(file.Messages()) {
			kind, found, err := readKind(message, files)
			if err != nil {
				return nil, err
			} else if !found {
				continue
			}
			if slices.ContainsFunc(kinds, kind.equals) {
				return nil, Errorf(message, "%s is declared twice in %s/%s", kind.Name, kind.Group, kind.Version)
			}
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}

func (k Kind) isVersionOf(other Kind) bool { return k.Group == other.Group && k.Name == other.Name }

func (k Kind) equals(other Kind) bool { return k.isVersionOf(other) && k.Version == other.Version }

func messagesIn(messages protoreflect.MessageDescriptors) (all []protoreflect.MessageDescriptor) {
	for i := range messages.Len() {
		all = append(append(all, messages.Get(i)), messagesIn(messages.Get(i).Messages())...)
	}
	return all
}

func readKind(spec protoreflect.MessageDescriptor, files []protoreflect.FileDescriptor) (kind Kind, found bool, err error) {
	comment, err := readComment(spec, onMessage|onKind)
	if err != nil {
		return Kind{}, false, err
	}
	declaration, found := comment.last(kindMarker)
	if !found {
		if i := slices.IndexFunc(comment.markers, func(m marker) bool { return places[m.name] == onKind }); i >= 0 {
			err = comment.markers[i].errorf("+%s belongs on %s", comment.markers[i].name, onKind)
		}
		return Kind{}, false, err
	}
	kind = Kind{Spec: spec, Description: comment.description, comment: comment}
	if err := store(declaration.value, &kind.Name); err != nil || !kindName.MatchString(kind.Name) {
		return Kind{}, false, declaration.wrap(errors.New("it needs a name of letters and digits that starts with a capital, as in +" + kindMarker + "=Widget"))
	}

	siblings := slices.DeleteFunc(slices.Clone(files), func(file protoreflect.FileDescriptor) bool { return file.Package() != spec.ParentFile().Package() })
	if err := kind.readGroupVersion(siblings); err != nil {
		return Kind{}, false, err
	}
	if m, wanted := comment.last(statusSubresource); wanted {
		for _, file := range siblings {
			kind.Status = cmp.Or(kind.Status, file.Messages().ByName(protoreflect.Name(kind.Name+"Status")))
		}
		if kind.Status == nil {
			return Kind{}, false, m.errorf("+%s needs a message %sStatus in the same package, here or in an imported file", m.name, kind.Name)
		}
	}
	return kind, true, nil
}

func (k *Kind) readGroupVersion(files []protoreflect.FileDescriptor) error {
	for _, file := range files {
		comment, err := readComment(file, onPackage)
		if err != nil {
			return err
		}
		for _, m := range comment.markers {
			target, check := &k.Group, checkGroup
			if m.name == versionName {
				target, check = &k.Version, checkLabel
			}
			earlier := *target
			if err := store(m.value, target); err != nil {
				return m.wrap(err)
			} else if err := check(*target); err != nil {
				return m.wrap(err)
			} else if earlier != "" && earlier != *target {
				return m.errorf("+%s is %s elsewhere in the package %s", m.name, earlier, file.Package())
			}
		}
	}
	file := k.Spec.ParentFile()
	if last := string(file.Package().Name()); usualVersion.MatchString(last) {
		k.Version = cmp.Or(k.Version, last)
	}
	switch {
	case k.Group == "":
		return Errorf(file, "%s needs a group; put // +%s=GROUP.DOMAIN above the package statement", k.Name, groupName)
	case k.Version == "":
		return Errorf(file, "%s needs a version; end the package's name in one such as v1, or put // +%s=v1 above the package statement", k.Name, versionName)
	}
	return nil
}

func checkGroup(group string) error {
	if len(validation.IsDNS1123Subdomain(group)) > 0 || !strings.Contains(group, ".") {
		return errors.New("a group is a domain in lower case with at least one dot, such as widgets.example.com")
	}
	return nil
}

func checkLabel(name string) error {
	if len(validation.IsDNS1035Label(name)) > 0 {
		return errors.New(`"` + name + `" is not a name of up to 63 lower-case letters, digits and dashes that starts with a letter`)
	}
	return nil
}
