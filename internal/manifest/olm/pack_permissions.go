package olm

import (
	"slices"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// packPermissions moves into the CSV the accounts of the Deployments, and the rules that are bound to them.
func (p *packing) packPermissions(extraAccounts []string) error {
	accounts := slices.Clone(extraAccounts)
	for _, deployment := range p.install.DeploymentSpecs {
		accounts = append(accounts, accountOf(&deployment.Spec))
	}
	slices.Sort(accounts)
	accounts = slices.Compact(accounts)
	isOwn := func(subject rbacv1.Subject) bool {
		return subject.Kind == rbacv1.ServiceAccountKind && slices.Contains(accounts, subject.Name)
	}

	rules := map[string]map[string][]rbacv1.PolicyRule{"RoleBinding": {}, "ClusterRoleBinding": {}}
	// A role stays a file unless all its bindings have gone into the CSV.
	packed, stillBound := map[*unstructured.Unstructured]bool{}, map[*unstructured.Unstructured]bool{}
	for _, object := range p.all("RoleBinding", "ClusterRoleBinding") {
		binding, err := decode[rbacv1.RoleBinding](object)
		if err != nil {
			return err
		}
		role := p.roleOf(binding)
		if role != nil && slices.ContainsFunc(binding.Subjects, isOwn) {
			granted, err := p.rulesIn(role)
			if err != nil {
				return err
			}
			for _, subject := range binding.Subjects {
				if isOwn(subject) {
					rules[binding.Kind][subject.Name] = append(rules[binding.Kind][subject.Name], granted...)
				}
			}
			packed[role], packed[object] = true, !slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return !isOwn(subject) })
		}
		stillBound[role] = stillBound[role] || !packed[object]
		p.noteNamespaces(object, binding, packed[object])
	}
	p.take(func(object *unstructured.Unstructured) bool {
		return packed[object] && !stillBound[object] || object.GetKind() == "ServiceAccount" && slices.Contains(accounts, object.GetName())
	})

	for _, account := range accounts {
		local, global := rules["RoleBinding"][account], rules["ClusterRoleBinding"][account]
		// OLM creates only an account that has an entry.
		if len(local) > 0 || len(global) == 0 && account != defaultAccount {
			p.install.Permissions = append(p.install.Permissions,
				v1alpha1.StrategyDeploymentPermissions{ServiceAccountName: account, Rules: append([]rbacv1.PolicyRule{}, local...)})
		}
		if len(global) > 0 {
			p.install.ClusterPermissions = append(p.install.ClusterPermissions, v1alpha1.StrategyDeploymentPermissions{ServiceAccountName: account, Rules: global})
		}
	}
	return nil
}

// roleOf returns nil for a role that the manifests do not have.
func (p *packing) roleOf(binding *rbacv1.RoleBinding) (found *unstructured.Unstructured) {
	for _, role := range p.all(binding.RoleRef.Kind) {
		if role.GetName() == binding.RoleRef.Name && (found == nil || role.GetNamespace() == binding.Namespace) {
			found = role
		}
	}
	return found
}

// rulesIn aggregates a role as the cluster would from these manifests, since a CSV holds only rules.
func (p *packing) rulesIn(object *unstructured.Unstructured) ([]rbacv1.PolicyRule, error) {
	role, err := decode[rbacv1.ClusterRole](object)
	if err != nil {
		return nil, err
	} else if role.AggregationRule == nil {
		return role.Rules, nil
	}
	p.notef("The ClusterRole %s is aggregated. The bundle has its rules from these manifests, and gains none from the cluster.", role.Name)
	var rules []rbacv1.PolicyRule
	for _, other := range p.all("ClusterRole") {
		if slices.ContainsFunc(role.AggregationRule.ClusterRoleSelectors, func(wanted metav1.LabelSelector) bool {
			selector, err := metav1.LabelSelectorAsSelector(&wanted)
			return err == nil && selector.Matches(labels.Set(other.GetLabels()))
		}) {
			part, err := decode[rbacv1.ClusterRole](other)
			if err != nil {
				return nil, err
			}
			rules = append(rules, part.Rules...)
		}
	}
	return rules, nil
}

// noteNamespaces tells of a binding whose meaning depends on a namespace, which a bundle cannot choose.
func (p *packing) noteNamespaces(object *unstructured.Unstructured, binding *rbacv1.RoleBinding, packed bool) {
	home := p.all(manifest.KindDeployment)[0].GetNamespace()
	if binding.Kind == "RoleBinding" && home != "" && binding.Namespace != "" && binding.Namespace != home {
		p.notef("The %s is for the namespace %s. From a bundle it is for the operator's.", manifest.Describe(object), binding.Namespace)
	}
	if !packed && home != "" && slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return subject.Namespace == home }) {
		p.notef("The %s works only if the operator is installed in %s. It goes into the CSV if the manifests have its role, and its account is a Deployment's or in --extra-service-accounts.",
			manifest.Describe(object), home)
	}
}
