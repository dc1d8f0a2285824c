// Package kinds works out which of other projects' kinds a manager uses, whether it can do without
// them, and where their CRDs are to be had.
package kinds

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	"k8s.io/client-go/kubernetes/scheme"
)

// Kind is one of another project's kinds.
type Kind struct {
	Group string `json:"group"`
	// Kind is empty if only a role names it, and no Go type is known.
	Kind     string `json:"kind,omitempty"`
	Resource string `json:"resource"`
	// Versions are those that the code uses.
	Versions []string `json:"versions,omitempty"`
	// Install is true if a cluster that lacks the kind is given its CRD.
	Install bool `json:"install"`
	// Evidence says what uses the kind, and Reason why it is left absent all the same.
	Evidence string `json:"evidence"`
	Reason   string `json:"reason,omitempty"`
	// From is the module that supplies it, as PATH@VERSION, or a path on the disk. It is empty if none is known.
	From string `json:"from,omitempty"`

	// apis are the packages with its Go types.
	apis    []*api
	sources []supplier
}

// String returns the name by which --kinds asks for it.
func (k Kind) String() string { return cmp.Or(k.Kind, k.Resource) + "." + k.Group }

// Is reports whether a group's kind or resource of that name, in any case, is k.
func (k Kind) Is(group, name string) bool {
	return group == k.Group && name != "" && (strings.EqualFold(name, k.Kind) || strings.EqualFold(name, k.Resource))
}

// plural is controller-gen's rule.
func plural(kind string) string { return flect.Pluralize(strings.ToLower(kind)) }

// isBuiltIn reports whether a group is served by something other than CRDs.
func isBuiltIn(group string) bool {
	return !strings.Contains(group, ".") || scheme.Scheme.IsGroupRegistered(group) || strings.HasSuffix(group, "metrics.k8s.io") ||
		slices.Contains([]string{"apiextensions.k8s.io", "apiregistration.k8s.io"}, group)
}
