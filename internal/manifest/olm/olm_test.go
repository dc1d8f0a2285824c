package olm_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/olm"
)

const csvFile = "manifests/op.clusterserviceversion.yaml"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recipe is for testdata/operator.yaml, after some replacements.
func recipe(t *testing.T, replacements ...string) olm.Recipe {
	t.Helper()
	text, err := os.ReadFile("testdata/operator.yaml")
	must(t, err)
	objects, err := manifest.Parse("operator.yaml", []byte(strings.NewReplacer(replacements...).Replace(string(text))))
	must(t, err)
	return olm.Recipe{Package: "op", Version: "1.0.0", Dir: "bundle", Objects: objects, Base: objects.Find(olm.KindCSV, "", "op.v0.0.0"), Now: time.Unix(0, 0)}
}

func parse(t *testing.T, files olm.Files) *olm.Bundle {
	t.Helper()
	bundle, err := olm.Parse(files)
	must(t, err)
	return bundle
}

func generate(t *testing.T, recipe olm.Recipe, files olm.Files) *olm.Update {
	t.Helper()
	update, err := olm.Generate(recipe, files, parse(t, files))
	must(t, err)
	return update
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, ok := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == ok {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func TestGenerate(t *testing.T) {
	update := generate(t, recipe(t), nil)
	if got, want := slices.Sorted(maps.Keys(update.Files)), []string{
		"../bundle.Dockerfile", "manifests/example.com_widgets.yaml", "manifests/hooks_v1_service.yaml", csvFile,
		"manifests/part_rbac.authorization.k8s.io_v1_clusterrole.yaml", olm.AnnotationsFile,
	}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	bundle := parse(t, update.Files)
	if problems := bundle.Problems(); len(problems) > 0 || bundle.CSV.Spec.Description != "Costs $5 # a month\n" {
		t.Errorf("got %v and the description %q", problems, bundle.CSV.Spec.Description)
	}
	contains(t, string(update.Files[csvFile]), "name: op.v1.0.0", "categories: Database", "unknownField: stays", "displayName: A widget", "!Gone", "!v0",
		`"name": "sample"`, "olm.targetNamespaces", "name: data-base", "targetPort: 9443", "name: webhook-cert", "- leases", "- list")
	contains(t, fmt.Sprint(update.Notes), "Left out Job migrate, which", "all is aggregated", "!cert-manager")
}

func TestGenerateDependsOnNoOrderAndNoClock(t *testing.T) {
	first, random := generate(t, recipe(t), nil), rand.New(rand.NewPCG(1, 2))
	for range 20 {
		again := recipe(t)
		random.Shuffle(len(again.Objects), reflect.Swapper(again.Objects))
		if files := generate(t, again, nil).Files; !reflect.DeepEqual(files, first.Files) {
			t.Fatalf("another order gives %s", files)
		}
		saved := olm.Files{}
		for name, text := range first.Files {
			if saved[name] = text; random.IntN(2) == 0 {
				saved[name] = []byte("\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n"))
			}
		}
		if again.Now = time.Now(); random.IntN(2) == 0 {
			again.Base = nil
		}
		if changes := generate(t, again, saved).Changes; len(changes) > 0 {
			t.Fatalf("a second run changes %v", changes)
		}
	}
}

func TestGenerateKeepsWhatIsNotItsOwn(t *testing.T) {
	files := generate(t, recipe(t), nil).Files
	files["manifests/mine.yaml"] = []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}")
	files[olm.AnnotationsFile] = append(files[olm.AnnotationsFile], "  # Why.\n  example.com/own: true\n"...)
	files["../bundle.Dockerfile"] = append(files["../bundle.Dockerfile"], "LABEL own=yes"...)

	next := recipe(t, "{name: part, labels", "{name: piece, labels", "verbs: [get]", "verbs: [update]")
	next.Channels, next.DefaultChannel = []string{"1.0", "a b"}, "1.0"
	update := generate(t, next, files)
	contains(t, fmt.Sprint(update.Changes), csvFile+" spec.install.spec.permissions[0].rules[0].verbs[0]}", "piece_", "clusterrole.yaml no longer", "!mine", "!widgets")
	contains(t, fmt.Sprint(update.Notes), "Kept mine.yaml")
	contains(t, string(update.Files[olm.AnnotationsFile]), "# Why.", "own: true", "v1: 1.0,a b", `default.v1: "1.0"`)
	contains(t, string(update.Files["../bundle.Dockerfile"]), "own=yes\n", `channels.v1="1.0,a b"`, "default.v1=1.0\n", "!alpha")
	if changes := generate(t, next, update.Files).Changes; len(changes) > 0 {
		t.Errorf("a second run changes %v", changes)
	}
}

func TestGenerateDropsTheImageOfAVariableThatHasGone(t *testing.T) {
	next := recipe(t, "RELATED_IMAGE_DATA_BASE", "OTHER")
	next.Base = nil
	contains(t, string(generate(t, next, generate(t, recipe(t), nil).Files).Files[csvFile]), "!name: data-base")
}

func TestGeneratePublishesNoSecretByItself(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {key: %s}}"
	with := func(value string) olm.Recipe {
		r := recipe(t)
		objects, err := manifest.Parse("secret.yaml", fmt.Appendf(nil, secret, value))
		must(t, err)
		r.Objects = append(r.Objects, objects...)
		return r
	}
	update := generate(t, with("hush"), nil)
	contains(t, fmt.Sprintf("%s %s", update.Files, update.Notes), "Left out the Secret token", "!hush")
	contains(t, fmt.Sprintf("%s", generate(t, with(`""`), nil).Files), "token_v1_secret.yaml")
	update.Files["manifests/token.yaml"] = fmt.Appendf(nil, secret, "public")
	contains(t, string(generate(t, with("newer"), update.Files).Files["manifests/token.yaml"]), "newer")
}

func TestGenerateRefuses(t *testing.T) {
	for want, replacement := range map[string][]string{
		"have no Deployment":    {"kind: Deployment", "kind: StatefulSet"},
		"no Deployment answers": {"spec: {selector: {app: op}", "spec: {selector: {app: other}"},
		"calls a URL":           {"service: {name: hooks, namespace: home, path: /validate}", "url: https://example.com"},
		"spec.displayName":      {"displayName: Op", "displayName: [1]"},
	} {
		_, err := olm.Generate(recipe(t, replacement...), nil, parse(t, nil))
		contains(t, fmt.Sprint(err), want)
	}
}

func TestGenerateReplacesNoFileOfSeveralObjects(t *testing.T) {
	files := generate(t, recipe(t), nil).Files
	files[csvFile] = append(files[csvFile], "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}\n"...)
	contains(t, string(generate(t, recipe(t), files).Files[csvFile]), "name: mine")
	_, err := olm.Generate(recipe(t, "verbs: [get]", "verbs: [update]"), files, parse(t, files))
	contains(t, fmt.Sprint(err), csvFile+" holds 2 objects")
}

func TestProblems(t *testing.T) {
	valid := generate(t, recipe(t), nil).Files
	for _, test := range []struct{ file, old, replacement, want string }{
		{olm.AnnotationsFile, "registry+v1", "plain", `media type "plain"`},
		{olm.AnnotationsFile, "alpha", `""`, "no channel"},
		{csvFile, "kind: ClusterServiceVersion", "kind: ConfigMap", "no ClusterServiceVersion"},
		{csvFile, "deploymentName: op", "deploymentName: other", `names the Deployment "other"`},
		{csvFile, "              serviceAccountName: op", "              serviceAccountName: other", "runs as other"},
		{csvFile, "    - apiGroups:\n      - example.com", "    - apiGroups:\n      - '*'", `the group "*"`},
		{csvFile, "type: ValidatingAdmissionWebhook", "type: ConversionWebhook", "conversionCRDs"},
		{"manifests/hooks_v1_service.yaml", "kind: Service", "kind: Pod", "installs no Pod"},
		{"manifests/hooks_v1_service.yaml", "apiVersion", "{apiVersion: v1, kind: Secret, metadata: {name: a}}\n---\napiVersion", "more than one object"},
		{"manifests/example.com_widgets.yaml", "k8s.io/v1", "k8s.io/v1beta1", "no longer serves"},
	} {
		files := maps.Clone(valid)
		files[test.file] = []byte(strings.Replace(string(files[test.file]), test.old, test.replacement, 1))
		contains(t, fmt.Sprint(parse(t, files).Problems()), test.want)
	}
}

func TestInstallModes(t *testing.T) {
	bundle := parse(t, generate(t, recipe(t), nil).Files)
	for setting, want := range map[string]string{
		"":                   "; ClusterRole op-system",
		"ownnamespace":       "op-system; op-system",
		"SingleNamespace":    "default; op-system default",
		"MultiNamespace=b,a": "a,b; op-system a b",
		"MultiNamespace":     "the install mode MultiNamespace does not take 0 namespaces",
		"AllNamespaces=a":    "the install mode AllNamespaces does not take 1 namespaces",
		"SingleNamespace=A":  `"A" is not the name of a namespace`,
		"Some":               `the bundle does not support the install mode "Some"`,
	} {
		at, err := bundle.Place(setting)
		if err != nil {
			if err.Error() != want {
				t.Errorf("%s: got %v, want %s", setting, err, want)
			}
			continue
		}
		objects, _, err := bundle.Install(at)
		must(t, err)
		// What is compared is the pod's targets, and where it may use Leases.
		var places []string
		for _, object := range objects {
			if text, _ := yaml.Marshal(object); strings.Contains(string(text), "- leases") && object.GetNamespace() == "" {
				places = slices.Insert(places, 0, object.GetKind())
			} else if strings.Contains(string(text), "- leases") {
				places = append(places, object.GetNamespace())
			}
		}
		deployment, err := manifest.Decode[appsv1.Deployment](objects.Find("Deployment", "op-system", "op"))
		must(t, err)
		if got := deployment.Spec.Template.Annotations[manifest.TargetsAnnotation] + "; " + strings.Join(places, " "); got != want {
			t.Errorf("%s: got %q, want %q", setting, got, want)
		}
		plan, err := manifest.ForDev(objects, []manifest.Manager{{Ref: manifest.Ref{Namespace: "op-system", Workload: "op", Container: "manager"}}}, manifest.DevOptions{})
		must(t, err)
		if got, want := plan.SampleNamespace(), append(at.Targets, "default")[0]; got != want {
			t.Errorf("%s: samples go to %s, want %s", setting, got, want)
		}
	}
}

func TestInstallMountsTheCertificate(t *testing.T) {
	const olmPath = "/tmp/k8s-webhook-server/serving-certs"
	for path, want := range map[string]string{
		"/certs": "webhook-cert:/certs apiservice-cert:/apiserver.local.config/certificates",
		olmPath:  "webhook-cert:" + olmPath + " apiservice-cert:/apiserver.local.config/certificates",
	} {
		bundle := parse(t, generate(t, recipe(t, "mountPath: /certs", "mountPath: "+path), nil).Files)
		objects, _, err := bundle.Install(olm.Placement{Namespace: "there", Targets: []string{"served"}})
		must(t, err)
		deployment, err := manifest.Decode[appsv1.Deployment](objects.Find("Deployment", "there", "op"))
		must(t, err)
		var mounts []string
		for _, mount := range deployment.Spec.Template.Spec.Containers[0].VolumeMounts {
			mounts = append(mounts, mount.Name+":"+mount.MountPath)
		}
		if got := strings.Join(mounts, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		text, _ := yaml.Marshal(objects)
		contains(t, string(text), "secretName: op-service-cert", "!secretName: serving", "op-service.there.svc", "- served", "system:auth-delegator")
	}
}
