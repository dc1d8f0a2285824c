package manifest_test

import (
	"encoding/json"
	"maps"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/quick"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

const productionManager = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: system}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: operator}}
    spec:
      serviceAccountName: operator
      securityContext: {runAsNonRoot: true}
      initContainers:
      - {name: migrate, image: "example.com/operator:v1"}
      containers:
      - name: proxy
        image: gcr.io/kubebuilder/kube-rbac-proxy:v0.8.0
        volumeMounts: [{name: proxy-tls, mountPath: /tls}, {name: shared, mountPath: /shared}]
      - name: manager
        image: example.com/operator:v1
        imagePullPolicy: Always
        args: ["--agent-image=example.com/operator:v1"]
        env:
        - {name: MODE, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: SELF, value: "example.com/operator:v1"}
        - {name: OPERAND, value: "example.com/operator:v1-operand"}
        readinessProbe: {httpGet: {path: /readyz, port: 8081}, initialDelaySeconds: 5, periodSeconds: 10}
        securityContext: {readOnlyRootFilesystem: true}
        volumeMounts: [{name: shared, mountPath: /shared}]
      volumes:
      - {name: proxy-tls, secret: {secretName: proxy}}
      - {name: shared, emptyDir: {}}
`

func objectsOf(t *testing.T, documents ...string) manifest.Set {
	t.Helper()
	objects, err := manifest.Parse("test.yaml", []byte(strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func planOf(t *testing.T, opts manifest.DevOptions, documents ...string) *manifest.Plan {
	t.Helper()
	return planWith(t, manifest.Manager{}, opts, documents...)
}

// planWith takes the first document for the workload of m.
func planWith(t *testing.T, m manifest.Manager, opts manifest.DevOptions, documents ...string) *manifest.Plan {
	t.Helper()
	objects := objectsOf(t, documents...)
	m.Ref = manifest.Ref{Namespace: objects[0].GetNamespace(), Workload: "operator", Container: "manager"}
	plan, err := manifest.ForDev(objects, []manifest.Manager{m}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// sameAsYAML compares the JSON forms of got and want.
func sameAsYAML(t *testing.T, got any, want string) {
	t.Helper()
	gotJSON, err := json.Marshal(got)
	if err != nil {
		t.Fatal(err)
	}
	var gotValue, wantValue any
	if err := yaml.Unmarshal(gotJSON, &gotValue); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(want), &wantValue); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(gotValue, wantValue) {
		t.Errorf("got  %s\nwant %s", gotJSON, want)
	}
}

func holdsFor(t *testing.T, property any) {
	t.Helper()
	if err := quick.Check(property, &quick.Config{MaxCount: 200, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func TestForDevAdaptsAProductionPod(t *testing.T) {
	t.Setenv("PASSED", "a$b")
	plan := planWith(t, manifest.Manager{Env: []string{"MODE=a=$(b)", "PASSED", "NEVER_SET_ANYWHERE"}, Args: []string{"--price=$5"}}, manifest.DevOptions{},
		productionManager,
		`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {scaleTargetRef: {kind: Deployment, name: operator}}}`)
	plan.ReplaceImage(plan.Workloads[0].Manager().Image, "dev:1")
	plan.Workloads[0].SetImage("dev:1")
	sameAsYAML(t, plan.Workloads[0].Deployment.Spec, `
replicas: 1
selector: null
strategy: {type: Recreate}
template:
  metadata: {labels: {app: operator}}
  spec:
    serviceAccountName: operator
    securityContext: {runAsNonRoot: true}
    terminationGracePeriodSeconds: 2
    initContainers:
    - {name: migrate, image: "dev:1", imagePullPolicy: IfNotPresent, resources: {}}
    containers:
    - name: manager
      image: dev:1
      imagePullPolicy: IfNotPresent
      args: ["--agent-image=dev:1", "--price=$$5"]
      env:
      - {name: MODE, value: a=$$(b)}
      - {name: SELF, value: "dev:1"}
      - {name: OPERAND, value: "example.com/operator:v1-operand"}
      - {name: PASSED, value: a$$b}
      readinessProbe: {httpGet: {path: /readyz, port: 8081}, periodSeconds: 1, failureThreshold: 35, successThreshold: 1}
      resources: {}
      securityContext: {readOnlyRootFilesystem: true}
      volumeMounts: [{name: shared, mountPath: /shared}]
    volumes:
    - {name: shared, emptyDir: {}}
`)
	sameAsYAML(t, plan.Objects, `[{apiVersion: v1, kind: Namespace, metadata: {name: system}}]`)
	for _, subject := range []string{"Namespace system", "1 replica", "HorizontalPodAutoscaler h", "sidecar proxy", "NEVER_SET_ANYWHERE"} {
		if !strings.Contains(strings.Join(plan.Notes, "\n"), subject) {
			t.Errorf("no note mentions %q: %q", subject, plan.Notes)
		}
	}
}

func TestForDevRefusesBadInput(t *testing.T) {
	good := manifest.Ref{Namespace: "system", Workload: "operator", Container: "manager"}
	for _, test := range []struct {
		want    string
		overlay string
		ref     manifest.Ref
		env     []string
		opts    manifest.DevOptions
	}{
		{"no Deployment other", productionManager, manifest.Ref{Namespace: "system", Workload: "other"}, nil, manifest.DevOptions{}},
		{"no container other", productionManager, manifest.Ref{Namespace: "system", Workload: "operator", Container: "other"}, nil, manifest.DevOptions{}},
		{"Deployment operator is malformed", strings.Replace(productionManager, "replicas: 2", "replicas: two", 1), good, nil, manifest.DevOptions{}},
		{"--env needs a name", productionManager, good, []string{"=x"}, manifest.DevOptions{}},
		{"fail, ignore or off", productionManager, good, nil, manifest.DevOptions{Webhooks: "on"}},
	} {
		if _, err := manifest.ForDev(objectsOf(t, test.overlay), []manifest.Manager{{Ref: test.ref, Env: test.env}}, test.opts); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want an error with %q", err, test.want)
		}
	}
}

func TestReplaceImageLeavesAnOrdinaryWordAlone(t *testing.T) {
	plan := planOf(t, manifest.DevOptions{}, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec: {template: {spec: {containers: [{name: manager, image: controller, args: [controller, --role=controller, --image, controller]}]}}}
`, `{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {containers: [{name: c, image: controller}]}}}}`)
	plan.ReplaceImage("controller", "dev:1")
	sameAsYAML(t, plan.Workloads[0].Manager().Args, `[controller, --role=controller, --image, "dev:1"]`)
	sameAsYAML(t, plan.Objects[0].Object["spec"], `{template: {spec: {containers: [{name: c, image: "dev:1", imagePullPolicy: IfNotPresent, resources: {}}]}}}`)
}

// kubeletExpands does to text what the kubelet does, with every variable defined.
func kubeletExpands(text string) string {
	return strings.NewReplacer("$$", "$", "$(", "<expanded>").Replace(text)
}

func TestUsersTextReachesTheManagerUnchanged(t *testing.T) {
	pieces := []string{"$", "$$", "$(MODE)", "(", ")", "=", " ", "\n", "é", "'", "a"}
	holdsFor(t, func(picks []uint8) bool {
		var text string
		for _, pick := range picks {
			text += pieces[int(pick)%len(pieces)]
		}
		manager := planWith(t, manifest.Manager{Env: []string{"MODE=" + text}, Args: []string{text}}, manifest.DevOptions{}, productionManager).Workloads[0].Manager()
		return kubeletExpands(manager.Env[0].Value) == text && kubeletExpands(manager.Args[1]) == text
	})
}

func TestStartupProbeGivesUpNoSooner(t *testing.T) {
	holdsFor(t, func(delay, period, failures uint8) bool {
		deployment := planOf(t, manifest.DevOptions{}, productionManager).Workloads[0].Deployment
		probe := &corev1.Probe{InitialDelaySeconds: int32(delay), PeriodSeconds: int32(period) + 1, FailureThreshold: int32(failures) + 1}
		probe.TCPSocket = &corev1.TCPSocketAction{Port: intstr.FromInt(1)}
		deployment.Spec.Template.Spec.Containers[0].StartupProbe = probe
		object, err := manifest.Encode(deployment)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := object.MarshalJSON()
		got := planOf(t, manifest.DevOptions{}, string(text)).Workloads[0].Manager().StartupProbe
		return got.InitialDelaySeconds == 0 && got.PeriodSeconds == 1 &&
			got.FailureThreshold >= probe.InitialDelaySeconds+probe.PeriodSeconds*probe.FailureThreshold
	})
}

// Whatever stands where a mapping or a list belongs, ForDev neither panics nor changes its input,
// and adapting its result again changes nothing more.
func TestForDevOnDamagedOverlays(t *testing.T) {
	whole := objectsOf(t, productionManager, podWebhook, convertedCRD, oldCRD, aggregatedRole)
	managers := []manifest.Manager{{Ref: manifest.Ref{Namespace: "system", Workload: "operator", Container: "manager"}}}
	holdsFor(t, func(seed int64) bool {
		random := rand.New(rand.NewSource(seed))
		objects := whole.DeepCopy()
		damage(random, objects[random.Intn(len(objects))].Object)
		before := objects.DeepCopy()
		plan, err := manifest.ForDev(objects, managers, manifest.DevOptions{LongTimeouts: true})
		if err != nil {
			return reflect.DeepEqual(objects, before)
		}
		deployment, err := manifest.Encode(plan.Workloads[0].Deployment)
		if err != nil {
			t.Fatal(err)
		}
		again, err := manifest.ForDev(append(plan.Objects.DeepCopy(), deployment), managers, manifest.DevOptions{LongTimeouts: true})
		return err == nil && reflect.DeepEqual(objects, before) && reflect.DeepEqual(again.Objects, plan.Objects)
	})
}

// damage replaces one value, somewhere below value, with one of another type.
func damage(random *rand.Rand, value any) any {
	descend := random.Intn(6) > 0
	switch value := value.(type) {
	case map[string]any:
		if keys := slices.Sorted(maps.Keys(value)); descend && len(keys) > 0 {
			key := keys[random.Intn(len(keys))]
			value[key] = damage(random, value[key])
			return value
		}
	case []any:
		if descend && len(value) > 0 {
			i := random.Intn(len(value))
			value[i] = damage(random, value[i])
			return value
		}
	}
	return []any{nil, "text", int64(7), true, []any{nil}, map[string]any{}}[random.Intn(6)]
}

func fieldOf(object *unstructured.Unstructured, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return value
}
