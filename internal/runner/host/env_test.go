package host

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestEnvironment(t *testing.T) {
	type env = map[string]string
	for _, test := range []struct {
		name, container string
		want            env
		wantErr         string
	}{
		{
			name:      "references see only earlier variables",
			container: `env: [{name: A, value: "$(C)"}, {name: C, value: c}, {name: D, value: "$(A)$(C)$$(C)"}]`,
			want:      env{"A": "$(C)", "C": "c", "D": "$(C)c$(C)"},
		},
		{
			name:      "references see service links, unless a variable hides one",
			container: `env: [{name: B, value: b}, {name: C, value: "$(DB_PORT) $(B)"}]`,
			want:      env{"B": "b", "C": "linked b"},
		},
		{
			name:      "another container's resources",
			container: `env: [{name: A, valueFrom: {resourceFieldRef: {containerName: absent, resource: limits.cpu}}}]`,
			wantErr:   "no container absent",
		},
		{
			name: "env overrides envFrom, whose values are not expanded",
			container: `{envFrom: [{configMapRef: {name: settings}}, {prefix: X_, secretRef: {name: tls}}, {secretRef: {name: absent, optional: true}}],
  env: [{name: LEVEL, value: "$(LEVEL)0"}]}`,
			want: env{"LEVEL": "30", "config.yaml": "a: $(LEVEL)", "X_tls.crt": "certificate", "X_tls.key": "key"},
		},
		{
			name: "fields",
			container: `env:
- {name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
- {name: ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}
- {name: TEAM, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['example.com/team']"}}}
- {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}`,
			want: env{"NS": "system", "ACCOUNT": "robot", "TEAM": "blue", "IP": "127.0.0.1"},
		},
		{
			name: "resources round up, and default as in a pod",
			container: `resources: {limits: {memory: 128Mi}, requests: {cpu: 10m}}
env:
- {name: BYTES, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
- {name: MEBIBYTES, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1Mi}}}
- {name: CORES, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}
- {name: ALL, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}`,
			want: env{"BYTES": "134217728", "MEBIBYTES": "128", "CORES": "1", "ALL": strconv.Itoa(runtime.NumCPU())},
		},
		{
			name: "an optional key that is missing leaves the variable unset",
			container: `env:
- {name: KEY, valueFrom: {secretKeyRef: {name: tls, key: tls.key}}}
- {name: NO_KEY, valueFrom: {configMapKeyRef: {name: settings, key: absent, optional: true}}}`,
			want: env{"KEY": "key"},
		},
		{name: "missing Secret", container: `env: [{name: A, valueFrom: {secretKeyRef: {name: absent, key: k}}}]`, wantErr: "variable A: Secret absent does not exist"},
		{name: "missing key", container: `env: [{name: A, valueFrom: {secretKeyRef: {name: empty, key: k}}}]`, wantErr: `Secret empty has no key "k"`},
		{name: "missing envFrom", container: `envFrom: [{configMapRef: {name: tls}}]`, wantErr: "ConfigMap tls does not exist"},
		{name: "unknown field", container: `env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.other}}}]`, wantErr: `no field "spec.other"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, err := environment(testPod(t, test.container, "[]"), testSources, env{"DB_PORT": "linked", "B": "hidden"})
			check(t, got, err, test.want, test.wantErr)
		})
	}
}

func TestAddLinks(t *testing.T) {
	links := map[string]string{}
	addLinks(links, "headless", corev1.ClusterIPNone, []corev1.ServicePort{{Port: 80}})
	addLinks(links, "my-db", "::1", []corev1.ServicePort{{Name: "a-b", Port: 53, Protocol: corev1.ProtocolUDP}})
	check(t, links, nil, map[string]string{
		"MY_DB_SERVICE_HOST": "::1", "MY_DB_SERVICE_PORT": "53", "MY_DB_SERVICE_PORT_A_B": "53", "MY_DB_PORT": "udp://[::1]:53",
		"MY_DB_PORT_53_UDP": "udp://[::1]:53", "MY_DB_PORT_53_UDP_PROTO": "udp", "MY_DB_PORT_53_UDP_PORT": "53", "MY_DB_PORT_53_UDP_ADDR": "::1",
	}, "")
}

func TestExpand(t *testing.T) {
	env := map[string]string{"A": "1", "REF": "$(A)", "EMPTY": ""}
	for text, want := range map[string]string{
		"x$(A)y$(A)": "x1y1", "$(REF)": "$(A)", "[$(EMPTY)]": "[]", "$(B)$(A)": "$(B)1",
		"$$(A)": "$(A)", "$$$(A)": "$1", "$A ${A}": "$A ${A}", "$(A": "$(A", "end$": "end$", "$()": "$()",
	} {
		check(t, expand(text, env), nil, want, "")
	}
}

func TestExpandUndoesEscaping(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := make([]byte, random.IntN(12))
		for i := range text {
			text[i] = "$$()A "[random.IntN(6)]
		}
		escaped := strings.ReplaceAll(string(text), "$", "$$")
		check(t, expand(escaped, map[string]string{"A": "1"}), nil, string(text), "")
	}
}
