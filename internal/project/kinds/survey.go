package kinds

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// Manager is what a survey reads.
type Manager struct {
	Tree *gosource.Tree
	// Files are the Go files that it is built from, as far as they are in Tree.
	Files []*gosource.File
	// Objects are its manifests.
	Objects manifest.Set
	Launch  Launch
	// Asked are the kinds that the user wants in any case, as KIND or KIND.GROUP.
	Asked []string
}

// Survey is the other projects' kinds that a manager has to do with.
type Survey struct {
	// Kinds are in the order of their groups and names.
	Kinds []Kind

	tree *gosource.Tree
	apis []*api
	// own are the kinds that the manifests define. A Kind without a name stands for its whole group.
	own []Kind
}

// Survey reads a manager's code and roles. One that names no other project's kind costs next to nothing.
func (f *Finder) Survey(ctx context.Context, m Manager) (*Survey, error) {
	s := &Survey{tree: m.Tree, own: definedBy(m.Objects)}
	apis := f.apisOf(ctx, m.Tree, m.Files)
	// A group that the project defines and has the types of is all its own, whatever is generated so far.
	for _, pkg := range apis {
		if pkg.supplier.dir != "" && slices.ContainsFunc(s.own, func(own Kind) bool { return own.Group == pkg.group }) {
			s.own = append(s.own, Kind{Group: pkg.group})
		}
	}
	maps.DeleteFunc(apis, func(_ string, pkg *api) bool { return s.isOwn(pkg.group, "") })
	s.apis = slices.SortedFunc(maps.Values(apis), func(a, b *api) int { return cmp.Compare(a.importPath, b.importPath) })

	grants := s.grants(m.Objects)
	c := &code{tree: m.Tree, apis: apis, launch: m.Launch, groups: s.groupsIn(m.Files, grants)}
	var uses []use
	var probes map[string]string
	if len(c.groups) > 0 {
		c.index(m.Files)
		probes = c.probes()
		uses = c.uses()
	}
	s.weigh(uses, grants, probes)
	if err := s.grantWishes(m.Asked); err != nil {
		return nil, err
	}
	s.completeCertManager(grants)
	slices.SortFunc(s.Kinds, func(a, b Kind) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource)) })
	return s, ctx.Err()
}

// Wanted returns the kinds to install.
func (s *Survey) Wanted() []Kind {
	return slices.DeleteFunc(slices.Clone(s.Kinds), func(kind Kind) bool { return !kind.Install })
}

// Needed returns what to install for a kind that a running manager has turned out to need.
// If only its group is known, that is the group's kinds that the manager names, or else all of them.
func (s *Survey) Needed(needed schema.GroupVersionKind) []Kind {
	if isBuiltIn(needed.Group) || s.isOwn(needed.Group, needed.Kind) {
		return nil
	}
	more := &Survey{tree: s.tree, apis: s.apis, own: s.own}
	if needed.Kind != "" {
		more.add(needed.Group, needed.Kind).Versions = []string{needed.Version}
	} else if more.Kinds = slices.DeleteFunc(slices.Clone(s.Kinds), func(kind Kind) bool { return kind.Group != needed.Group }); len(more.Kinds) == 0 {
		for _, name := range s.kindsOf(needed.Group) {
			more.add(needed.Group, name)
		}
	}
	for i := range more.Kinds {
		more.Kinds[i].Install = true
	}
	more.completeCertManager(nil)
	return more.Kinds
}

func definedBy(objects manifest.Set) (defined []Kind) {
	for _, object := range objects {
		field := func(path ...string) string {
			value, _, _ := unstructured.NestedString(object.Object, append([]string{"spec"}, path...)...)
			return value
		}
		if object.GetKind() == manifest.KindCRD || object.GetKind() == manifest.KindAPIService {
			defined = append(defined, Kind{Group: field("group"), Kind: field("names", "kind"), Resource: field("names", "plural")})
		}
	}
	return defined
}

func (s *Survey) isOwn(group, name string) bool {
	return slices.ContainsFunc(s.own, func(own Kind) bool { return own.Is(group, name) || own.Group == group && own.Kind == "" })
}

// grant is a resource of another project's group, or "*", that a role names.
type grant struct{ group, resource, role string }

func (s *Survey) grants(objects manifest.Set) (grants []grant) {
	for _, object := range objects {
		if object.GroupVersionKind().Group != rbacv1.GroupName {
			continue
		}
		// A malformed role is reported when it is applied.
		role, err := manifest.Decode[rbacv1.Role](object)
		if err != nil {
			continue
		}
		for _, rule := range role.Rules {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					resource, _, _ = strings.Cut(resource, "/")
					// These verbs are asked of the authorizer, which needs no such kind to exist.
					virtual := !slices.ContainsFunc(rule.Verbs, func(verb string) bool { return verb != "use" && verb != "approve" })
					if !virtual && !isBuiltIn(group) && !s.isOwn(group, resource) {
						grants = append(grants, grant{group, resource, manifest.Describe(object)})
					}
				}
			}
		}
	}
	return grants
}

// groupsIn returns the groups that the code may use.
func (s *Survey) groupsIn(files []*gosource.File, grants []grant) (groups []string) {
	for _, pkg := range s.apis {
		groups = append(groups, pkg.group)
	}
	for _, granted := range grants {
		groups = append(groups, granted.group)
	}
	for _, known := range catalogue {
		if !s.isOwn(known.group, "") && slices.ContainsFunc(files, func(file *gosource.File) bool { return file.Contains(`"` + known.group) }) {
			groups = append(groups, known.group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// kindsOf returns those of a group that its types or the catalogue have.
func (s *Survey) kindsOf(group string) (kinds []string) {
	for _, pkg := range s.apis {
		if pkg.group == group {
			kinds = append(kinds, pkg.kinds...)
		}
	}
	if known := knownAs(group); known != nil {
		kinds = append(kinds, known.kinds...)
	}
	return kinds
}

// kindNamed returns the Go name of a group's kind or resource, or "".
func (s *Survey) kindNamed(group, name string) string {
	for _, kind := range s.kindsOf(group) {
		if len(name) >= len(kind) && strings.EqualFold(name[:len(kind)-1], kind[:len(kind)-1]) &&
			(strings.EqualFold(name, kind) || name == kind+"List" || strings.EqualFold(name, plural(kind))) {
			return kind
		}
	}
	return ""
}

// add returns the survey's entry for a kind or a resource, which is valid until the next add.
func (s *Survey) add(group, name string) *Kind {
	name = cmp.Or(s.kindNamed(group, name), name)
	if i := slices.IndexFunc(s.Kinds, func(kind Kind) bool { return kind.Is(group, name) || kind.Is(group, plural(name)) }); i >= 0 {
		return &s.Kinds[i]
	}
	kind := Kind{Group: group, Resource: name}
	if name != strings.ToLower(name) {
		kind.Kind, kind.Resource = name, plural(name)
	}
	s.findSources(&kind)
	s.Kinds = append(s.Kinds, kind)
	return &s.Kinds[len(s.Kinds)-1]
}
