package host

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOneManagerAnswersOnEachPortOfAService(t *testing.T) {
	service := decode[corev1.Service](t, `spec: {selector: {app: manager}, ports: [{port: 443, targetPort: 9443, protocol: TCP}]}`)
	const plain, declaring = `{name: a}`, `{name: a, ports: [{containerPort: 9443}]}`
	for _, test := range []struct {
		container, rival string
		want             int
	}{
		{plain, `{labels: {app: manager}}`, 9443},
		{plain, `{labels: {app: manager}, earlier: true}`, 0},
		{plain, `{labels: {app: other}, earlier: true}`, 9443},
		{plain, `{labels: {app: manager}, ports: [{containerPort: 9443}]}`, 0},
		{declaring, `{labels: {app: manager}, earlier: true}`, 9443},
		{declaring, `{labels: {app: manager}, earlier: true, ports: [{containerPort: 9443}]}`, 0},
	} {
		s := spec{Pod: testPod(t, test.container, `[]`), Rivals: []rival{*decode[rival](t, test.rival)}}
		if got := s.target(service, service.Spec.Ports[0]); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
