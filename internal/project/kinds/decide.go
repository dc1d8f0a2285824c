package kinds

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
)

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
		why = "it goes with " + s.Kinds[i].Kind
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
