package issuer

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"example.com/suites/plane"
)

func TestIssuerIsTheServer(t *testing.T) {
	env := &envtest.Environment{}
	payload, err := base64.RawURLEncoding.DecodeString(strings.Split(plane.Token(t, plane.Start(t, env), "robot"), ".")[1])
	plane.Must(t, err)
	var claims map[string]any
	plane.Must(t, json.Unmarshal(payload, &claims))
	if claims["iss"] != env.Config.Host {
		t.Errorf("the issuer is %v, and the server %s", claims["iss"], env.Config.Host)
	}
}
