package project

import (
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// SuiteKind says what a package's tests need.
type SuiteKind string

// The kinds of suites.
const (
	// PlainSuite needs no API server.
	PlainSuite SuiteKind = "plain"
	// EnvtestSuite starts a control plane of its own.
	EnvtestSuite SuiteKind = "envtest"
	// ClusterSuite acts on whatever cluster the kubeconfig names.
	ClusterSuite SuiteKind = "cluster"
)

// Suite is the tests of one package. A package whose tests differ by build tag has a Suite for each set of tags.
type Suite struct {
	// Package is its import path.
	Package string `json:"package"`
	// Dir is its directory as the go command names it from the root, such as ./internal/controller.
	Dir  string    `json:"dir"`
	Kind SuiteKind `json:"kind"`
	// Tags are the build tags, beyond those given, without which these tests are not compiled.
	Tags     []string `json:"tags,omitempty"`
	Evidence string   `json:"evidence,omitempty"`
}

const envtestPackage = controllerRuntime + "/pkg/envtest"

var (
	testFunction = regexp.MustCompile(`(?m)^func (Test|Example|Fuzz)\w*\(`)
	clusterDir   = regexp.MustCompile(`(^|[/_-])(e2e|end-?to-?end)([/_-]|$)`)
	testsDir     = regexp.MustCompile(`(^|/)(tests?|integration|system|acceptance|conformance|smoke)(/|$)`)

	kubeconfigLoaders = []gosource.Symbol{
		{Package: controllerRuntime, Name: "GetConfig"},
		{Package: controllerRuntime, Name: "GetConfigOrDie"},
		{Package: controllerRuntime + "/pkg/client/config", Name: "GetConfig"},
		{Package: controllerRuntime + "/pkg/client/config", Name: "GetConfigOrDie"},
		{Package: controllerRuntime + "/pkg/client/config", Name: "GetConfigWithContext"},
		{Package: "k8s.io/client-go/tools/clientcmd", Name: "BuildConfigFromFlags"},
		{Package: "k8s.io/client-go/tools/clientcmd", Name: "NewDefaultClientConfigLoadingRules"},
		{Package: "k8s.io/client-go/tools/clientcmd", Name: "RecommendedHomeFile"},
	}
	clusterFrameworks = []string{"sigs.k8s.io/e2e-framework/", "k8s.io/kubernetes/test/e2e", "github.com/kudobuilder/kuttl/", "github.com/gruntwork-io/terratest/modules/k8s"}
	clusterPrograms   = []string{"kubectl", "oc", "kind", "minikube"}
)

// Suites returns the test suites of a module when it is built with tags, and those that more tags would add.
func Suites(tree *gosource.Tree, tags []string) (suites []Suite) {
	for _, pkg := range tree.Own() {
		var tagSets [][]string
		for _, file := range pkg.Files {
			if !file.IsTest() {
				continue
			}
			missing, ok := file.MissingTags(tags)
			if ok && !slices.ContainsFunc(tagSets, func(set []string) bool { return slices.Equal(set, missing) }) && testFunction.Match(file.Text) {
				tagSets = append(tagSets, missing)
			}
		}
		slices.SortFunc(tagSets, slices.Compare)
		for _, missing := range tagSets {
			suite := Suite{Package: pkg.ImportPath, Dir: tree.Pattern(pkg), Tags: missing}
			all := slices.Concat(tags, missing)
			tests := slices.DeleteFunc(slices.Clone(pkg.Files), func(file *gosource.File) bool { return !file.IsTest() || !file.Builds(all) })
			if len(missing) > 0 {
				// The files that the tags add say more than those that they are compiled with.
				added := slices.DeleteFunc(slices.Clone(tests), func(file *gosource.File) bool { return file.Builds(tags) })
				suite.Kind, suite.Evidence = classify(tree, pkg, added, all)
			}
			switch {
			case suite.Evidence != "":
			case slices.Contains(missing, "e2e"):
				suite.Kind, suite.Evidence = ClusterSuite, "it has the build tag e2e"
			default:
				suite.Kind, suite.Evidence = classify(tree, pkg, tests, all)
			}
			suites = append(suites, suite)
		}
	}
	return suites
}

// classify looks at the tests, and at the helpers that they use. A unit test of code that can
// load a kubeconfig is not thereby a test of a cluster, so the product's own code does not count.
func classify(tree *gosource.Tree, pkg *gosource.Package, tests []*gosource.File, tags []string) (SuiteKind, string) {
	var envtest, existing, cluster string
	ownPlane := false
	for _, used := range usedCode(tree, pkg, tests, tags) {
		for node := range ast.Preorder(used.node) {
			at := func(what string) string {
				return fmt.Sprintf("%s:%d %s", tree.Rel(used.file.Path), used.file.Line(node), what)
			}
			if existing == "" && usesExistingCluster(used.file, node) {
				existing = at("sets UseExistingCluster")
			}
			ownPlane = ownPlane || startsOwnPlane(used.file, node)
			if envtest == "" && isEnvironment(used.file.SymbolOf(node)) {
				envtest = at("uses " + used.file.Source(node))
			}
			if cluster == "" {
				if what := reachesCluster(used.file, node); what != "" {
					cluster = at(what)
				}
			}
		}
	}
	switch {
	// A suite that has both kinds of Environment takes a cluster only on request.
	case existing != "" && !ownPlane:
		return ClusterSuite, existing
	case envtest != "":
		return EnvtestSuite, envtest
	case cluster != "":
		return ClusterSuite, cluster
	case clusterDir.MatchString(tree.Rel(pkg.Dir)):
		return ClusterSuite, "it is in an end-to-end directory"
	}
	return PlainSuite, ""
}

// isEnvironment also knows the wrappers that other modules offer, by the name that they share.
func isEnvironment(symbol gosource.Symbol) bool {
	if symbol.Package == envtestPackage {
		return symbol.Name == "Environment"
	}
	return strings.HasSuffix(symbol.Package, "/envtest") || symbol.Package == "github.com/fluxcd/pkg/runtime/testenv"
}

func isTestHelper(tree *gosource.Tree, file *gosource.File) bool {
	path := tree.Rel(file.Path)
	return testsDir.MatchString(path) || clusterDir.MatchString(path) || strings.Contains(path, "testutil") || strings.Contains(path, "testenv") ||
		slices.ContainsFunc(file.Imports, func(imported gosource.Import) bool {
			return imported.Path == "testing" || imported.Path == envtestPackage || strings.HasPrefix(imported.Path, "github.com/onsi/")
		})
}

// usedCode returns tests, and those declarations of their helpers that they mention by
// name, directly or not. One package of helpers often serves both envtest and end-to-end suites.
func usedCode(tree *gosource.Tree, pkg *gosource.Package, tests []*gosource.File, tags []string) (used []declaration) {
	helpers := map[string][]declaration{}
	reached := tree.Reach(slices.Concat(tests, pkg.Built(tags)), tags)
	if !slices.ContainsFunc(reached, func(file *gosource.File) bool { return mayNeedServer(tree, file) }) {
		return nil
	}
	for _, file := range reached[len(tests):] {
		if !isTestHelper(tree, file) {
			continue
		}
		syntax, _ := file.Syntax()
		for node := range ast.Preorder(syntax) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				helpers[spec.Name.Name] = append(helpers[spec.Name.Name], declaration{file, spec.Name.Name, spec.Type})
			}
		}
		for _, declared := range declarations(file) {
			helpers[declared.name] = append(helpers[declared.name], declared)
		}
	}
	for _, file := range tests {
		syntax, _ := file.Syntax()
		used = append(used, declaration{file: file, node: syntax})
	}
	// These run without being named; Ginkgo's specs are declared so.
	used = slices.Concat(used, helpers["init"], helpers["_"])
	for i := 0; i < len(used) && len(helpers) > 0; i++ {
		ast.Inspect(used[i].node, func(node ast.Node) bool {
			if name, ok := node.(*ast.Ident); ok {
				used = append(used, helpers[name.Name]...)
				delete(helpers, name.Name)
			}
			// A name in another module is not a helper's, however alike.
			symbol := used[i].file.SymbolOf(node)
			return symbol.Package == "" || tree.Package(symbol.Package) != nil
		})
	}
	return used
}

// mayNeedServer spares most packages the parsing.
func mayNeedServer(tree *gosource.Tree, file *gosource.File) bool {
	return slices.ContainsFunc(file.Imports, func(imported gosource.Import) bool {
		return imported.Path == "os/exec" || isEnvironment(gosource.Symbol{Package: imported.Path, Name: "Environment"}) || isClusterFramework(imported.Path) ||
			slices.ContainsFunc(kubeconfigLoaders, func(loader gosource.Symbol) bool {
				return loader.Package == imported.Path && file.Contains(loader.Name)
			})
	}) && (file.IsTest() || isTestHelper(tree, file))
}

func isClusterFramework(importPath string) bool {
	return slices.ContainsFunc(clusterFrameworks, func(prefix string) bool { return strings.HasPrefix(importPath, prefix) })
}

// usesExistingCluster matches a literal true, as in UseExistingCluster: ptr.To(true).
func usesExistingCluster(file *gosource.File, node ast.Node) bool {
	field, ok := node.(*ast.KeyValueExpr)
	if !ok || file.Source(field.Key) != "UseExistingCluster" {
		return false
	}
	value := file.Source(field.Value)
	if variable, ok := strings.CutPrefix(value, "&"); ok {
		return file.Contains(variable+" := true") || file.Contains("var "+variable+" = true")
	}
	return strings.HasSuffix(value, "(true)")
}

// startsOwnPlane matches an Environment literal that does not ask for an existing cluster.
func startsOwnPlane(file *gosource.File, node ast.Node) bool {
	literal, ok := node.(*ast.CompositeLit)
	return ok && isEnvironment(file.SymbolOf(literal.Type)) && file.SymbolOf(literal.Type).Name == "Environment" &&
		!slices.ContainsFunc(literal.Elts, func(field ast.Expr) bool { return usesExistingCluster(file, field) })
}

// reachesCluster says how a node would reach the user's cluster, if it would.
func reachesCluster(file *gosource.File, node ast.Node) string {
	if symbol := file.SymbolOf(node); slices.Contains(kubeconfigLoaders, symbol) || isClusterFramework(symbol.Package) {
		return "uses " + file.Source(node)
	}
	if call, ok := node.(*ast.CallExpr); ok && file.SymbolOf(call.Fun).Package == "os/exec" && strings.HasPrefix(file.SymbolOf(call.Fun).Name, "Command") {
		var words []string
		for _, arg := range call.Args {
			if text, err := strconv.Unquote(file.Source(arg)); err == nil {
				words = append(words, strings.Fields(text)...)
			}
		}
		for i, word := range words {
			installs := (word == "make" || word == "helm") && i+1 < len(words) && slices.Contains([]string{"deploy", "install", "upgrade"}, words[i+1])
			if installs || slices.Contains(clusterPrograms, word) && (i == 0 || words[i-1] == "-c") && !slices.Contains(words, "kustomize") {
				return "runs " + word
			}
		}
	}
	return ""
}
