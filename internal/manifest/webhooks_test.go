package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

const (
	webhookTemplate = `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: hooks}, webhooks: [{name: a.example.com, %s}]}`
	onPods          = `rules: [{apiGroups: [""], resources: [pods]}]`
	onWidgets       = `rules: [{apiGroups: [example.com], resources: ["*"]}]`
	convertedCRD    = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  conversion:
    strategy: Webhook
    webhook: {clientConfig: {caBundle: Cg==, service: {name: hooks, namespace: system}}}
`
)

var podWebhook = fmt.Sprintf(webhookTemplate, onPods)

func TestForDevAdaptsWebhooks(t *testing.T) {
	const exempt = `{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease, system]}`
	const optIn = onPods + `, namespaceSelector: {matchLabels: {inject: "yes"}}`
	for _, test := range []struct {
		name          string
		opts          manifest.DevOptions
		before, after string
	}{
		{"own kind", manifest.DevOptions{}, onWidgets + `, reinvocationPolicy: IfNeeded`, onWidgets + `, reinvocationPolicy: IfNeeded`},
		{"placeholder bundle", manifest.DevOptions{}, `clientConfig: {caBundle: Cg==}`, `clientConfig: {}`},
		{"debugging", manifest.DevOptions{LongTimeouts: true}, onWidgets, onWidgets + `, timeoutSeconds: 30`},
		{"ignored while debugging", manifest.DevOptions{LongTimeouts: true, Webhooks: "ignore"}, onPods, onPods + `, failurePolicy: Ignore, timeoutSeconds: 2`},
		{"pods", manifest.DevOptions{}, onPods, onPods + `, namespaceSelector: {matchExpressions: [` + exempt + `]}`},
		{
			"everything", manifest.DevOptions{},
			`rules: [{apiGroups: ["*"], resources: ["*/*"]}]`,
			`rules: [{apiGroups: ["*"], resources: ["*/*"]}], namespaceSelector: {matchExpressions: [` + exempt + `]}`,
		},
		{"pods, failing open", manifest.DevOptions{}, onPods + `, failurePolicy: Ignore`, onPods + `, failurePolicy: Ignore`},
		{"pods of namespaces that opt in", manifest.DevOptions{}, optIn, optIn},
	} {
		t.Run(test.name, func(t *testing.T) {
			plan := planOf(t, test.opts, productionManager, fmt.Sprintf(webhookTemplate, test.before))
			sameAsYAML(t, plan.Objects[0], fmt.Sprintf(webhookTemplate, test.after))
		})
	}
}

func TestAManagerInTheDefaultNamespaceIsExemptByLabel(t *testing.T) {
	plan := planOf(t, manifest.DevOptions{}, strings.Replace(productionManager, "namespace: system", "namespace: default", 1), podWebhook)
	sameAsYAML(t, plan.Workloads[0].Deployment.Spec.Template.Labels, `{app: operator, ctrldev.dev/skip-webhooks: "true"}`)
	sameAsYAML(t, plan.Objects[0], fmt.Sprintf(webhookTemplate, onPods+`,
  objectSelector: {matchExpressions: [{key: ctrldev.dev/skip-webhooks, operator: NotIn, values: ["true"]}]},
  namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}]}`))
}

func TestFailsClosed(t *testing.T) {
	for _, test := range []struct {
		name, mode, object string
		want               bool
	}{
		{"the default policy", "", podWebhook, true},
		{"declared to fail open", "", fmt.Sprintf(webhookTemplate, onPods+`, failurePolicy: Ignore`), false},
		{"ignored", "ignore", podWebhook, false},
		{"off", "off", podWebhook, false},
		{"no admission webhook", "", convertedCRD, false},
	} {
		plan := planOf(t, manifest.DevOptions{Webhooks: test.mode}, productionManager, test.object)
		if got := plan.FailsClosed(); got != test.want {
			t.Errorf("%s: FailsClosed() = %v", test.name, got)
		}
	}
}

func TestTurningWebhooksOff(t *testing.T) {
	for _, test := range []struct {
		opts     manifest.DevOptions
		env      []string
		converts bool
	}{
		{manifest.DevOptions{Webhooks: "off"}, nil, true},
		{manifest.DevOptions{}, []string{"ENABLE_WEBHOOKS=false"}, false},
	} {
		plan := planWith(t, manifest.Manager{Env: test.env}, test.opts, productionManager, podWebhook, convertedCRD)
		if webhooks := fieldOf(plan.Objects[0], "webhooks"); webhooks != nil {
			t.Errorf("%+v leaves %v", test.opts, webhooks)
		}
		if converts := manifest.HasConversionWebhook(plan.Objects[1]); converts != test.converts {
			t.Errorf("%+v: converts = %v", test.opts, converts)
		}
	}
}
