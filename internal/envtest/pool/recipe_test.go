package pool

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const testDir = "/tmp/k8s_test_framework_1"

// edited returns args with each of changes in place of the flag of its name, or added.
func edited(args []string, changes ...string) []string {
	for _, change := range changes {
		name, _, _ := strings.Cut(change, "=")
		args = append(slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, name+"=") }), change)
	}
	return args
}

func apiServerArgs(changes ...string) []string {
	return edited(append(usualRecipe(&Setup{}, nil).flags,
		"--bind-address=127.0.0.1", "--secure-port=4000", "--etcd-servers=http://127.0.0.1:3000", "--cert-dir="+testDir,
		"--client-ca-file="+testDir+"/client-cert-auth-ca.crt", "--service-account-issuer=https://127.0.0.1:4000/",
		"--service-account-key-file="+testDir+"/sa-signer.crt", "--service-account-signing-key-file="+testDir+"/sa-signer.key",
	), changes...)
}

func etcdArgs(changes ...string) []string {
	return edited([]string{
		"--advertise-client-urls=http://127.0.0.1:3000", "--listen-client-urls=http://127.0.0.1:3000",
		"--listen-peer-urls=http://127.0.0.1:3001", "--data-dir=" + testDir, "--unsafe-no-fsync=true",
	}, changes...)
}

func wantReason(t *testing.T, c claim, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%+v: got %v, want %q", c, err, want)
	}
}

func TestParseOrder(t *testing.T) {
	for _, test := range []struct {
		claim claim
		cold  string
	}{
		{claim{Args: apiServerArgs()}, ""},
		{claim{Args: apiServerArgs("--feature-gates=A=true", "--insecure-port=0")}, ""},
		{claim{Args: apiServerArgs(), Attached: true}, "output"},
		{claim{Args: apiServerArgs("--audit-policy-file=policy.yaml")}, "--audit-policy-file"},
		{claim{Args: apiServerArgs("--profiling")}, "--profiling"},
		{claim{Args: apiServerArgs("--insecure-port=8080")}, "--insecure-port"},
		{claim{Args: apiServerArgs("--cert-dir=/certs")}, "CertDir"},
		{claim{Args: apiServerArgs("--bind-address=0.0.0.0")}, "address"},
		{claim{Args: apiServerArgs("--service-account-issuer=https://example.com")}, "--service-account-issuer"},
		{claim{Args: append(apiServerArgs(), "--service-account-key-file=/other")}, "--service-account-key-file"},
	} {
		_, err := parseOrder(&test.claim)
		wantReason(t, test.claim, err, test.cold)
	}
}

func TestEtcdAddress(t *testing.T) {
	for _, test := range []struct {
		claim claim
		cold  string
	}{
		{claim{Args: etcdArgs(), Env: []string{"ETCD_UNSUPPORTED_ARCH=arm64"}}, ""},
		{claim{Args: etcdArgs(), Attached: true}, "output"},
		{claim{Args: etcdArgs("--data-dir=/data")}, "DataDir"},
		{claim{Args: etcdArgs("--listen-client-urls=https://127.0.0.1:3000")}, "address"},
		{claim{Args: etcdArgs("--listen-client-urls=:")}, "address"},
		{claim{Args: etcdArgs("--max-request-bytes=1")}, "--max-request-bytes"},
		{claim{Args: etcdArgs(), Env: []string{"ETCD_MAX_REQUEST_BYTES=1"}}, "ETCD_MAX_REQUEST_BYTES"},
	} {
		_, err := etcdAddress(&test.claim)
		wantReason(t, test.claim, err, test.cold)
	}
}

func TestRecipeKey(t *testing.T) {
	key := func(env []string, changes ...string) string {
		o, err := parseOrder(&claim{Args: apiServerArgs(changes...)})
		if err != nil {
			t.Fatal(err)
		}
		return newRecipe(&Setup{}, env, o.flags).key()
	}
	usual := usualRecipe(&Setup{}, nil).key()
	if key([]string{"PWD=/a"}, "--secure-port=5000", "--service-account-issuer=https://127.0.0.1:5000/") != usual {
		t.Error("another port or directory needs another plane")
	}
	if key(nil, "--authorization-mode=AlwaysAllow") == usual || key([]string{"KUBE_FEATURE_X=1"}) == usual {
		t.Error("another flag or variable gets the usual plane")
	}
}

func TestReadsIssuer(t *testing.T) {
	for sources, want := range map[string]bool{
		"c.CreateToken(ctx)":                                false,
		"certmanager.Issuer{}":                              false,
		"c.CreateToken(ctx)|jwt.Parse(token)":               true,
		"TokenRequestSpec{Audiences: []string{cfg.Host}}":   true,
		"Issuer string `json:\"iss\"`":                      true,
		`get(host + "/.well-known/openid-configuration")`:   true,
		`c.SubResource("token")|base64.RawURLEncoding.Read`: true,
	} {
		if got := readsIssuer(sources) != ""; got != want {
			t.Errorf("%s: got %v", sources, got)
		}
	}
}
