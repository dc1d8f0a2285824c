package forward

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// The types of object that can be forwarded to.
const (
	serviceType    = "service"
	deploymentType = "deployment"
	podType        = "pod"
)

var typeNames = map[string]string{
	"svc": serviceType, "service": serviceType, "services": serviceType,
	"deploy": deploymentType, "deployment": deploymentType, "deployments": deploymentType,
	"po": podType, "pod": podType, "pods": podType,
}

// Spec is one forward as the user writes it: [NAMESPACE/]TYPE/NAME:[LOCAL:]REMOTE.
type Spec struct {
	Namespace, Type, Name string
	// Local is 0 if any free port will do.
	Local  int
	Remote intstr.IntOrString
}

// Parse checks specs without touching anything, and drops repeats.
func Parse(texts []string) ([]Spec, error) {
	var specs []Spec
	seen, ports := map[Spec]bool{}, map[int]string{}
	for _, text := range texts {
		spec, err := parse(text)
		if err != nil {
			return nil, failure.Hint(failure.Usage("forward %q: %w", text, err),
				"write it as [NAMESPACE/]TYPE/NAME:[LOCAL:]REMOTE, for example service/web:8080:80")
		}
		if seen[spec] {
			continue
		}
		if other, taken := ports[spec.Local]; taken && spec.Local != 0 {
			return nil, failure.Usage("the forwards %q and %q both want local port %d", other, text, spec.Local)
		}
		seen[spec], ports[spec.Local] = true, text
		specs = append(specs, spec)
	}
	return specs, nil
}

func parse(text string) (spec Spec, err error) {
	fields := strings.Split(text, ":")
	path, ports := strings.Split(fields[0], "/"), fields[1:]
	if len(path) == 2 {
		path = append([]string{"default"}, path...)
	}
	if len(path) != 3 {
		return spec, errors.New("it does not start with a type and a name")
	}
	spec.Namespace, spec.Type, spec.Name = path[0], typeNames[strings.ToLower(path[1])], path[2]
	switch {
	case spec.Type == "":
		return spec, fmt.Errorf("the type %q is not service, deployment or pod", path[1])
	case len(validation.IsDNS1123Label(spec.Namespace)) > 0:
		return spec, fmt.Errorf("%q cannot be the name of a namespace", spec.Namespace)
	case len(validation.IsDNS1123Subdomain(spec.Name)) > 0:
		return spec, fmt.Errorf("%q cannot be the name of a %s", spec.Name, spec.Type)
	case len(ports) == 0 || len(ports) > 2:
		return spec, errors.New("it needs one port, or two")
	case len(ports) == 2 && ports[0] != "":
		if spec.Local, err = parsePort(ports[0]); err != nil {
			return spec, err
		}
	}
	remote := ports[len(ports)-1]
	if len(validation.IsDNS1123Label(remote)) == 0 && strings.Trim(remote, "0123456789") != "" {
		spec.Remote = intstr.FromString(remote)
		return spec, nil
	}
	number, err := parsePort(remote)
	spec.Remote = intstr.FromInt(number)
	return spec, err
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return int(port), nil
}

// String spells the spec in full.
func (s Spec) String() string {
	if s.Local == 0 {
		return s.Target()
	}
	return fmt.Sprintf("%s:%d:%s", s.object(), s.Local, s.Remote.String())
}

// Target is the spec without its local port.
func (s Spec) Target() string { return s.object() + ":" + s.Remote.String() }

func (s Spec) object() string { return s.Namespace + "/" + s.Type + "/" + s.Name }

// scheme guesses from the remote port what is spoken on it.
func (s Spec) scheme() string {
	if strings.Contains(s.Remote.StrVal, "https") || s.Remote.IntVal%1000 == 443 {
		return "https"
	}
	return "http"
}
