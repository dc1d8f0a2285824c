package check

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/trace"
)

func TestLosses(t *testing.T) {
	for _, test := range []struct{ before, after, want string }{
		{"{a: x}", "{a: x, b: z}", ""},
		{"{a: x, b: {c: 1}}", "{a: z}", "spec.a changes; spec.b.c is lost"},
		{"{a: '', b: 0, c: false, d: [], e: {}}", "{}", ""},
		{"{a: '1.10', b: '007', c: '0.5', d: 0.5}", "{a: '1.1', b: '7', c: 500m, d: '0.50'}", "spec.a changes; spec.b changes"},
		{"{a: false}", "{a: true}", "spec.a changes"},
		{"{a: 1000m, b: 60s, c: 5, d: '2021-03-04T05:06:07+01:00'}", "{a: '1', b: 1m0s, c: '5', d: '2021-03-04T04:06:07Z'}", ""},
		{"{a: [{name: p}, {name: q}]}", "{a: [{name: q}, {name: p}]}", ""},
		{"{a: [{name: p}, {name: q}]}", "{a: [{name: q}]}", "spec.a[name=p] is lost"},
	} {
		var got []string
		for _, c := range losses(object(t, "Room", "name: a, labels: {a: b}", "spec: "+test.before), object(t, "Room", "name: a", "spec: "+test.after)) {
			got = append(got, describeLoss(c))
		}
		if strings.Join(got, "; ") != test.want {
			t.Errorf("%s to %s: got %q, want %q", test.before, test.after, got, test.want)
		}
	}
}

func TestDroppedZeros(t *testing.T) {
	before := object(t, "Room", "name: a", "spec: {a: '', b: 0, c: false, d: [], e: 0, f: 1, g: '0', h: false}")
	var got []string
	for _, c := range droppedZeros(before, object(t, "Room", "name: a", "spec: {e: 0, h: true}")) {
		got = append(got, c.Path)
	}
	if strings.Join(got, " ") != "spec.b spec.c" {
		t.Errorf("got %q", got)
	}
}

func TestIsDenial(t *testing.T) {
	for message, want := range map[string]bool{
		`admission webhook "v.example.com" denied the request: use v2`:                                  true,
		`rooms "a" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: use v2`: true,
		`conversion webhook for example.com/v1, Kind=Room failed: no such zone`:                         false,
		`Internal error occurred: failed calling webhook "v.example.com": EOF`:                          false,
	} {
		if isDenial(errors.New(message)) != want {
			t.Errorf("%s: want %t", message, want)
		}
	}
}

func TestImmutableChange(t *testing.T) {
	for _, test := range []struct{ kind, before, after, want string }{
		{"apps/v1 Deployment", "spec: {selector: {a: b}}", "spec: {selector: {a: c}}", "spec.selector"},
		{"apps/v1 Deployment", "spec: {template: {a: b}}", "spec: {template: {a: c}}", ""},
		{"rbac.authorization.k8s.io/v1 RoleBinding", "roleRef: {name: a}", "roleRef: {name: b}", "roleRef.name"},
		{"rbac.authorization.k8s.io/v1 RoleBinding", "roleRef: {name: a}", "roleRef: {name: a, apiGroup: rbac.authorization.k8s.io}", ""},
		{"batch/v1 Job", "spec: {template: {a: b}}", "spec: {template: {a: c}}", "spec.template"},
		{"batch/v1 Job", "spec: {ttlSecondsAfterFinished: 0, template: {a: b}}", "spec: {template: {a: c}}", ""},
		{"example.com/v1 Job", "spec: {template: {a: b}}", "spec: {template: {a: c}}", ""},
		{"apps/v1 StatefulSet", "spec: {volumeClaimTemplates: [{spec: {a: b}}]}", "spec: {volumeClaimTemplates: [{spec: {a: b, volumeMode: Filesystem}}]}", ""},
		{"apps/v1 StatefulSet", "spec: {volumeClaimTemplates: [{spec: {a: b}}]}", "spec: {volumeClaimTemplates: [{spec: {a: b, volumeMode: Block}}]}", "spec.volumeClaimTemplates"},
		{"v1 Service", "spec: {}", "spec: {clusterIP: None}", "spec.clusterIP"},
		{"v1 Service", "spec: {clusterIP: None}", "spec: {}", ""},
		{"v1 Secret", "data: {a: b}", "type: Opaque, data: {a: c}", ""},
		{"v1 Secret", "data: {a: b}", "type: kubernetes.io/tls", "type"},
		{"v1 ConfigMap", "immutable: true, data: {a: b}", "immutable: true, data: {a: c}", "data"},
		{"v1 ConfigMap", "data: {a: b}", "immutable: true, data: {a: c}", ""},
	} {
		version, kind, _ := strings.Cut(test.kind, " ")
		before, after := object(t, kind, "name: a", test.before), object(t, kind, "name: a", test.after)
		before.SetAPIVersion(version)
		after.SetAPIVersion(version)
		var got string
		if err := immutableChange(manifest.Set{before}, manifest.Set{after}); err != nil {
			got, _, _ = strings.Cut(err.Error(), " ")
		}
		if got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestRefusedWrites(t *testing.T) {
	write := func(name string, outcome trace.Outcome, code int) trace.Entry {
		return trace.Entry{Object: trace.Object{Ref: trace.Ref{Name: name}, Resource: "services"}, Request: &trace.Request{Manager: true, Outcome: outcome, Code: code}}
	}
	invalid := write("a", trace.Failed, http.StatusUnprocessableEntity)
	for name, test := range map[string]struct {
		entries []trace.Entry
		want    int
	}{
		"retried":           {[]trace.Entry{invalid, invalid, write("b", trace.Changed, http.StatusOK)}, 1},
		"made anew":         {[]trace.Entry{invalid, write("a", trace.Deleted, http.StatusOK)}, 0},
		"created at last":   {[]trace.Entry{write("", trace.Rejected, http.StatusForbidden), write("a", trace.Created, http.StatusCreated)}, 0},
		"passing or RBAC's": {[]trace.Entry{write("a", trace.Conflict, http.StatusConflict), write("a", trace.Refused, http.StatusForbidden)}, 0},
	} {
		if got := refusedWrites(test.entries); len(got) != test.want {
			t.Errorf("%s: got %d, want %d", name, len(got), test.want)
		}
	}
}

func TestOutgrowth(t *testing.T) {
	measured := func(copies int, request string, count int, bytesEach int64) Measurement {
		return Measurement{Copies: copies, Create: Load{Costs: []Cost{{Request: request, Count: count, Bytes: int64(count) * bytesEach}}}}
	}
	for _, test := range []struct {
		request                string
		few, many              int
		fewBytes, manyBytes    int64
		wantFault, wantWarning string
	}{
		{"get pods", 20, 450, 1000, 1100, "", ""},
		{"get pods", 1, 100, 1000, 1000, "", ""},
		{"get pods", 100, 10000, 1000, 1000, "100.0 times for each of 100 copies, and 10.0 times for each of 10", ""},
		{"list pods", 1, 1, 10000, 100000, "", ""},
		{"list pods", 20, 200, 10000, 100000, "grown from 10.0 kB to 100.0 kB", ""},
		{"list pods", 20, 200, 1000, 1000, "", "bypasses the cache"},
	} {
		faults, warnings := outgrowth(measured(10, test.request, test.few, test.fewBytes), measured(100, test.request, test.many, test.manyBytes))
		has := func(lines []string, want string) bool {
			return (len(lines) == 0) == (want == "") && strings.Contains(fmt.Sprint(lines), want)
		}
		if !has(faults, test.wantFault) || !has(warnings, test.wantWarning) {
			t.Errorf("%+v: got %q and %q", test, faults, warnings)
		}
	}
}

func TestPollingIsNoOutgrowth(t *testing.T) {
	polls := func(count int) []Cost { return []Cost{{Request: "get pods", Count: count}} }
	small := Measurement{Copies: 10, Create: Load{Costs: polls(20)}}
	large := Measurement{Copies: 100, Create: Load{Costs: polls(2000), counted: 20 * time.Second}, Idle: Load{Seconds: 10, Costs: polls(1000)}}
	if faults, _ := outgrowth(small, large); len(faults) > 0 {
		t.Errorf("got %q", faults)
	}
}
