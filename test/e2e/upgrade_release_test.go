//go:build release

package e2e_test

import (
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/sdk"
	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/runtimes"
)

func TestUpgradeThatIsHarmless(t *testing.T) {
	harness.Others.Enter(t)
	p := releasedFixture(t)
	// The release is older than its ctrldev.yaml.
	p.Exec(t, "git", "rm", "--quiet", "--cached", "ctrldev.yaml")
	p.Exec(t, "git", "commit", "--quiet", "--message=Release")
	p.Edit(t, "deploy/databases.yaml", "size: {type: integer, minimum: 1, maximum: 5}", "size: {type: integer, minimum: 1, maximum: 9}\n                tier: {type: string}")
	p.Edit(t, "deploy/databases.yaml", "storage: false", "storage: yes")
	p.Edit(t, "deploy/databases.yaml", "storage: true", "storage: false")
	p.Edit(t, "reconciler.go", `map[string]string{"size":`, `map[string]string{"engine": "new", "size":`)
	// An object that the manager makes for itself is no sample's to clean up.
	p.Edit(t, "main.go", "\tlog.Fatal(mgr.Start(", `	_ = mgr.GetClient().Create(context.Background(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "databases", Name: "shared"}})
	log.Fatal(mgr.Start(`)
	p.Edit(t, "main.go", "import (", "import (\n\t\"context\"")
	p.Run(t, "check", "--upgrade-from", "HEAD").
		Contains(t, "28 passed, 5 warnings.", "ConfigMap databases/shared is added", `ConfigMap default/plain is changed: + data.engine: "new"`, "Database v1 is no longer the stored version")
}

func TestUpgradeThatLocksObjects(t *testing.T) {
	harness.Others.Enter(t)
	p := releasedFixture(t)
	p.Edit(t, "deploy/databases.yaml", "required: [size]\n              properties:", "required: [size, tier]\n              properties:\n                tier: {type: string}")
	p.Edit(t, "deploy/databases.yaml", "                zone: {type: string}\n", "")
	p.Edit(t, "deploy/manager.yaml", "matchLabels: {app: databases}", "matchLabels: {app: databases, tier: control}")
	p.Edit(t, "reconciler.go", `Namespace: db.Namespace, Name: db.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r, settings,`, `Namespace: db.Namespace, Name: db.Name}}
	if r.Get(ctx, client.ObjectKeyFromObject(settings), settings) == nil && settings.Immutable == nil {
		return r.Delete(ctx, settings)
	}
	_, err := controllerutil.CreateOrUpdate(ctx, r, settings,`)
	p.Edit(t, "reconciler.go", "\t\tsettings.Data =", "\t\tsettings.Immutable = new(false)\n\t\tsettings.Data =")
	p.Edit(t, "deploy/manager.yaml", "create, update]", "create, update, delete]")
	p.Write(t, "ctrldev.yaml", p.Read(t, "ctrldev.yaml")+"  waive: [{property: compatible-crds, sample: Database, reason: it is announced}]\n")
	report := wantFailures(t, p.MustFail(t, 1, "check", "--upgrade-from", "v1", "--only", "Database/zoned:,installs,compatible-crds", "-o", "json"), map[string]string{
		"upgrade: installs":     "spec.selector of Deployment databases/databases changes",
		"zoned: updatable":      "spec.tier: Required value",
		"zoned: keeps fields":   "spec.zone is lost in the upgrade",
		"zoned: keeps children": "ConfigMap default/zoned is replaced",
	})
	if text := report.Text(false); !strings.Contains(text, "spec.tier is now required (waived: it is announced)") || strings.Contains(text, "default/plain") {
		t.Errorf("the waiver or --only has no effect on:\n%s", text)
	}
}

func TestUpgradeFaultsThatCouldHide(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Fixture(t, "testdata/upgrade")
	p.Edit(t, "samples/databases.yaml", "zone: north", "zone: north, backup: {bucket: cold}")
	makeConversionLossy(t, p)
	// The first sample gets a child only once the second exists.
	p.Edit(t, "reconciler.go", "\tif err := r.keepWorkload", `	if first := (Database{}); db.Name == "zoned" && r.Get(ctx, client.ObjectKey{Namespace: db.Namespace, Name: "plain"}, &first) == nil {
		peers := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: db.Namespace, Name: "peers"}}
		_ = ctrl.SetControllerReference(&first, peers, r.Scheme())
		_ = r.Create(ctx, peers)
	}
	if err := r.keepWorkload`)
	p.Commit(t)

	p.Edit(t, "main.go", `delete(spec, "zone")`, `delete(spec, "zone"); if backup, _ := spec["backup"].(map[string]any); backup != nil { delete(backup, "bucket") }`)
	p.Edit(t, "reconciler.go", "r.Create(ctx, peers)", "r.Delete(ctx, peers)")
	p.Edit(t, "deploy/manager.yaml", "create, update]", "create, update, delete]")
	// Only a deletion needs this permission.
	p.Edit(t, "reconciler.go", "\t\tcontrollerutil.RemoveFinalizer", "\t\t_ = r.uncached.List(ctx, &corev1.PodList{})\n\t\tcontrollerutil.RemoveFinalizer")
	wantFailures(t, p.MustFail(t, 1, "check", "--upgrade-from", "HEAD", "--only", "keeps-fields,keeps-children,permitted", "-o", "json"), map[string]string{
		"zoned: keeps fields":   "spec.backup.bucket is lost",
		"plain: keeps children": "ConfigMap default/peers is deleted",
		"upgrade: permitted":    "may not list pods",
	})
}

func TestUpgradeThatCannotBeInstalled(t *testing.T) {
	harness.Others.Enter(t)
	p := releasedFixture(t)
	p.Edit(t, "deploy/databases.yaml", "- name: v1\n", "- name: v2\n")
	// What stops the check is told, whatever is chosen.
	wantFailures(t, p.MustFail(t, 1, "check", "--upgrade-from", "v1", "--only", "keeps-pods,compatible-crds", "-o", "json"), map[string]string{
		"upgrade: installs": "status.storedVersions", "upgrade: compatible CRDs": "Database v1 is no longer served",
	})
}

func TestRoundTrips(t *testing.T) {
	harness.Others.Enter(t)
	p := releasedFixture(t)
	if passed := strings.Count(p.Run(t, "check", "--only", "round-trips").Stdout, "passed: 2 cases"); passed != 3 {
		t.Errorf("%d of 3 samples pass both cases", passed)
	}
	// Only one sample has a zone. For the other, a random object finds it.
	makeConversionLossy(t, p)
	const lost = "spec.zone is lost on the way from v1 through v1beta1 and back"
	ran := p.MustFail(t, 1, "check", "--only", "Database/plain:round-trips,Database/zoned:round-trips", "-o", "json")
	wantFailures(t, ran, map[string]string{"plain: round-trips": lost, "zoned: round-trips": lost})
	ran.Contains(t, "Database/plain:round-trips/random", "Database/zoned:round-trips/sample")
}

func TestRoundTripsBehindAMutatingWebhook(t *testing.T) {
	harness.Others.Enter(t)
	p := releasedFixture(t)
	p.Write(t, "deploy/mutation.yaml", `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: databases, annotations: {cert-manager.io/inject-ca-from: databases/webhook}}
webhooks:
  - name: zone.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: webhook, namespace: databases, path: /mutate}}
    rules: [{apiGroups: [example.com], apiVersions: [v1, v1beta1], resources: [databases], operations: [CREATE]}]
`)
	p.Edit(t, "main.go", "import (", "import (\n\t\"context\"\n\t\"strings\"\n\t\"sigs.k8s.io/controller-runtime/pkg/webhook/admission\"")
	p.Edit(t, "main.go", "\terr = ctrl.NewControllerManagedBy", `	mgr.GetWebhookServer().Register("/mutate", &webhook.Admission{Handler: admission.HandlerFunc(func(_ context.Context, r webhook.AdmissionRequest) webhook.AdmissionResponse {
		if !strings.Contains(string(r.Object.Raw), "\"zone\":\"") {
			return webhook.Allowed("")
		}
		return webhook.Patched("", webhook.JSONPatchOp{Operation: "replace", Path: "/spec/zone", Value: "north"})
	})})
	err = ctrl.NewControllerManagedBy`)
	check := []string{"check", "--only", "Database/plain:round-trips", "-o", "json"}
	p.Run(t, check...).Lacks(t, "spec.zone")

	// What is stored is damaged already, and survives each further trip.
	p.Edit(t, "deploy/databases.yaml", "replicas: {type: integer, minimum: 1, maximum: 5}", "replicas: {type: integer, minimum: 1, maximum: 99}")
	undo := p.Edit(t, "main.go", "spec[to] = spec[from]", "spec[to] = min(spec[from].(float64), 5)")
	wantFailures(t, p.MustFail(t, 1, check...), map[string]string{"plain: round-trips": "spec.replicas changes on the way from v1beta1"})

	undo()
	p.Edit(t, "main.go", "\t\traw.Raw, _ =", "\t\tdelete(object[\"metadata\"].(map[string]any), \"annotations\")\n\t\traw.Raw, _ =")
	p.MustFail(t, 1, "check", "--no-samples", "--only", "round-trips").Contains(t, "metadata.annotations", "is lost", "round-trips/random-databases")
	p.Write(t, "ctrldev.yaml", p.Read(t, "ctrldev.yaml")+"  waive: [{property: round-trips, sample: Database, reason: it is known}]\n")
	p.Run(t, "check", "--no-samples", "--only", "round-trips")
}

// The template's Lights have two versions and no sample.
func TestRoundTripsOfAKindWithoutASample(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.New(t)
	p.Run(t, "init", "--template", "home")
	p.Edit(t, "api/v1alpha1/light_conversion.go", "- current.Spec.Brightness", "- current.Spec.Brightness/10*10")
	p.MustFail(t, 1, "check", "--no-generate", "--only", "Room:round-trips").
		Contains(t, "spec.brightness changes on the way from v1 through v1alpha1 and back", "Room/kitchen:round-trips/random-lights")
}

func TestUpgradeOfAHelmOperator(t *testing.T) {
	harness.Others.Enter(t)
	runtimes.Program(t, sdk.Helm)
	p := harness.New(t)
	p.Run(t, "init", "--template", "helm")
	p.Commit(t)
	p.Edit(t, "helm-charts/site/templates/deployment.yaml", "      containers:", "      enableServiceLinks: false\n      containers:")
	p.MustFail(t, 1, "check", "--upgrade-from", "HEAD").Contains(t, "+ spec.template.spec.enableServiceLinks: false", "1 failed, 11 passed")
}

func TestScale(t *testing.T) {
	harness.Others.Enter(t)
	p := releasedFixture(t)
	p.MustFail(t, 2, "check", "--scale", "5").Contains(t, "from 10 to")
	p.Edit(t, "reconciler.go", "\tif err := r.keepWorkload", `	if db.Spec.Zone != "" {
		if err := r.uncached.List(ctx, &corev1.ConfigMapList{}, client.InNamespace(db.Namespace)); err != nil {
			return err
		}
	}
	if err := r.keepWorkload`)
	p.Edit(t, "reconciler.go", "return ctrl.Result{}, r.converge", "return ctrl.Result{RequeueAfter: 700_000_000}, r.converge")
	ran := p.MustFail(t, 1, "check", "--scale", "40", "--only", "Database/plain:,Database/zoned:", "-o", "json")
	report := wantFailures(t, ran, map[string]string{"zoned: scales": "the manager sends `list configmaps`"})
	sound, listing := report.Samples[0].Scale, report.Samples[1].Scale
	if len(sound) != 2 || len(listing) != 2 || sound[0].Copies != 4 {
		t.Fatalf("the measurements are not of 4 and 40 copies:\n%s", report.Text(false))
	}
	// A finalizer, two children and a status.
	if m := sound[1]; m.Ready != 40 || m.Create.Writes < 4*40 || m.Idle.Requests != 0 || m.Restart.Writes != 0 || m.MemoryBytes < 1<<20 || m.CPUSeconds <= 0 {
		t.Errorf("the sound sample has %+v", m)
	}
	if m := listing[1]; m.Idle.Requests == 0 || m.Restart.Requests < 40 {
		t.Errorf("the sample that lists has %+v", m)
	}
}

func TestScaleOfASingleton(t *testing.T) {
	harness.Others.Enter(t)
	p := releasedFixture(t)
	p.Write(t, "deploy/databases.yaml", strings.Replace(p.Read(t, "deploy/databases.yaml"),
		"openAPIV3Schema:\n", "openAPIV3Schema:\n          x-kubernetes-validations: [{rule: \"!self.metadata.name.contains('-')\", message: there is only one}]\n", 1))
	p.MustFail(t, 1, "check", "--scale", "10", "--only", "Database/plain:").Contains(t, "no sample can be measured", "there is only one")
}

func TestDevWarnsOfObjectsThatBecomeInvalid(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := releasedFixture(t)
	dev := p.Start(t, "dev", "--cluster", "local")
	dev.WaitFor(t, "Database default/saved is ready")
	p.Edit(t, "deploy/databases.yaml", "maximum: 5", "maximum: 4")
	dev.WaitFor(t, "deploy/databases.yaml: applied")
	p.Write(t, "deploy/databases.yaml", strings.NewReplacer(
		"&backup {type: object,", "&backup {type: object, required: [bucket],", "zone: {type: string}", "",
	).Replace(p.Read(t, "deploy/databases.yaml")))
	dev.WaitFor(t, "default/zoned: spec.zone is lost")
	ran := dev.Interrupt(t).Contains(t, "default/saved: spec.backup.bucket is required").Lacks(t, "default/plain: spec")
	if count := strings.Count(ran.Output, "the new schema of"); count != 1 {
		t.Errorf("want one warning, for the second save, in %s", ran)
	}
}
