package kinds

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/source"
)

// Manager is what a survey reads.
type Manager struct {
	Tree *source.Tree
	// Files are the Go files that it is built from, as far as they are in Tree.
	Files []*source.File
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

	tree *source.Tree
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
func (s *Survey) Needed(needed schema.GroupVersionKind) []Kind {
	if isBuiltIn(needed.Group) || s.isOwn(needed.Group, needed.Kind) {
		return nil
	}
	more := &Survey{tree: s.tree, apis: s.apis, own: s.own}
	kind := more.add(needed.Group, needed.Kind)
	if kind.Install = true; needed.Version != "" {
		kind.Versions = []string{needed.Version}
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
func (s *Survey) groupsIn(files []*source.File, grants []grant) (groups []string) {
	for _, pkg := range s.apis {
		groups = append(groups, pkg.group)
	}
	for _, granted := range grants {
		groups = append(groups, granted.group)
	}
	for _, known := range catalogue {
		if !s.isOwn(known.group, "") && slices.ContainsFunc(files, func(file *source.File) bool { return file.Contains(`"` + known.group) }) {
			groups = append(groups, known.group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// kindNamed returns the Go name of a group's kind or resource, if its types or the catalogue know it.
func (s *Survey) kindNamed(group, name string) string {
	var kinds []string
	for _, pkg := range s.apis {
		if pkg.group == group {
			kinds = append(kinds, pkg.kinds...)
		}
	}
	if known := knownAs(group); known != nil {
		kinds = append(kinds, known.kinds...)
	}
	for _, kind := range kinds {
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

// weigh lists what the code and the roles name, and decides which of it the manager can do without.
func (s *Survey) weigh(uses []use, grants []grant, probes map[string]string) {
	byKind := map[string][]use{}
	for _, found := range uses {
		known := s.kindNamed(found.group, found.name) != "" || found.name != "" && slices.ContainsFunc(grants, func(granted grant) bool {
			return granted.group == found.group && granted.resource == plural(found.name)
		})
		if known && !s.isOwn(found.group, cmp.Or(s.kindNamed(found.group, found.name), found.name)) {
			kind := s.add(found.group, found.name)
			if found.version != "" && !slices.Contains(kind.Versions, found.version) {
				kind.Versions = append(kind.Versions, found.version)
			}
			byKind[kind.String()] = append(byKind[kind.String()], found)
		}
	}
	for _, granted := range grants {
		if granted.resource != rbacv1.ResourceAll {
			kind := s.add(granted.group, granted.resource)
			kind.Evidence = cmp.Or(kind.Evidence, granted.role+" names it")
		}
	}
	for i := range s.Kinds {
		s.Kinds[i].decide(byKind[s.Kinds[i].String()], probes[s.Kinds[i].Group])
	}
}

func (k *Kind) decide(uses []use, probe string) {
	needed := slices.IndexFunc(uses, func(found use) bool { return found.watch && found.guard == "" })
	watch := slices.IndexFunc(uses, func(found use) bool { return found.watch })
	open := slices.IndexFunc(uses, func(found use) bool { return found.guard == "" })
	switch {
	case needed >= 0:
		k.Evidence = uses[needed].place + " watches it"
	case watch >= 0:
		k.Evidence, k.Reason = uses[watch].place+" watches it", uses[watch].guard
	case open >= 0:
		k.Evidence = uses[open].place + " uses it"
	case len(uses) > 0:
		k.Evidence, k.Reason = uses[0].place+" uses it", uses[0].guard
	}
	if needed < 0 && probe != "" {
		k.Reason = probe + " checks whether the cluster has " + k.Group
	}
	k.Install = k.Reason == ""
}

// grantWishes marks the kinds that the user has asked for.
func (s *Survey) grantWishes(asked []string) error {
	for _, wish := range asked {
		name, group, _ := strings.Cut(strings.TrimSpace(wish), ".")
		groups := []string{strings.ToLower(group)}
		if group == "" {
			groups = s.groupsWith(name)
		}
		switch {
		case wish == "":
		case len(groups) == 0 || name == "" || isBuiltIn(groups[0]):
			return failure.Hint(failure.Usage("kinds lists %q, which is not another project's kind that the manager names, nor a well-known one", wish),
				"write it as KIND.GROUP; `ctrldev inspect` lists the manager's")
		case len(groups) > 1:
			return failure.Hint(failure.Usage("kinds lists %q, which is a kind of %s", wish, strings.Join(groups, " and of ")), "write it as %s.%s", name, groups[0])
		case !s.isOwn(groups[0], name):
			kind := s.add(groups[0], name)
			if !kind.Install {
				kind.Evidence = strings.TrimPrefix(kind.Evidence+"; kinds asks for it", "; ")
			}
			kind.Install, kind.Reason = true, ""
		}
	}
	return nil
}

// groupsWith returns the groups with a kind of that name. Those in which the manager uses it come before all others.
func (s *Survey) groupsWith(name string) (groups []string) {
	for _, kind := range slices.Concat(s.Kinds, s.own) {
		if (kind.Is(kind.Group, name) || name != "" && kind.Is(kind.Group, plural(name))) && !slices.Contains(groups, kind.Group) {
			groups = append(groups, kind.Group)
		}
	}
	if len(groups) > 0 {
		return groups
	}
	for _, pkg := range s.apis {
		groups = append(groups, pkg.group)
	}
	for _, known := range catalogue {
		groups = append(groups, known.group)
	}
	slices.Sort(groups)
	return slices.DeleteFunc(slices.Compact(groups), func(group string) bool { return s.kindNamed(group, name) == "" })
}

// completeCertManager installs all of cert-manager's kinds or none, since no Certificate is issued without an Issuer.
// A role is reason enough even for a manager that probes: ctrldev issues the certificates, so they work.
func (s *Survey) completeCertManager(grants []grant) {
	var why string
	if i := slices.IndexFunc(grants, func(granted grant) bool { return granted.group == certManagerGroup }); i >= 0 {
		why = grants[i].role + " names cert-manager's kinds"
	} else if i := slices.IndexFunc(s.Kinds, func(kind Kind) bool { return kind.Group == certManagerGroup && kind.Install }); i >= 0 {
		why = fmt.Sprintf("it goes with %s", s.Kinds[i].Kind)
	} else {
		return
	}
	for _, name := range knownAs(certManagerGroup).kinds {
		if s.isOwn(certManagerGroup, name) {
			continue
		}
		if kind := s.add(certManagerGroup, name); !kind.Install {
			kind.Install, kind.Evidence, kind.Reason = true, why, ""
		}
	}
}
