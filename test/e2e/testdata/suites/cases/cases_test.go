package cases

import (
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"example.com/suites/plane"
)

func TestUsual(t *testing.T) {
	env := plane.New()
	env.WebhookInstallOptions.ValidatingWebhooks = validatingWebhooks()
	admin := plane.Start(t, env)
	serveWebhooks(t, env)

	t.Run("AddUser and RBAC", func(t *testing.T) {
		user, err := env.AddUser(envtest.User{Name: "reader"}, nil)
		plane.Must(t, err)
		mayListOnceBound(t, admin, user.Config(), "reader")
	})
	t.Run("token", func(t *testing.T) {
		config := rest.AnonymousClientConfig(env.Config)
		config.BearerToken = plane.Token(t, admin, "robot")
		mayListOnceBound(t, admin, config, "system:serviceaccount:default:robot")

		keys, err := keyutil.PublicKeysFromFile(filepath.Join(env.ControlPlane.APIServer.CertDir, "sa-signer.crt"))
		plane.Must(t, err)
		dot := strings.LastIndex(config.BearerToken, ".")
		digest := sha256.Sum256([]byte(config.BearerToken[:dot]))
		signature, err := base64.RawURLEncoding.DecodeString(config.BearerToken[dot+1:])
		plane.Must(t, err)
		if !ecdsa.Verify(keys[0].(*ecdsa.PublicKey), digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])) {
			t.Error("the key in CertDir did not sign the token")
		}
	})
	t.Run("kubectl", func(t *testing.T) {
		stdout, _, err := env.ControlPlane.KubeCtl().Run("get", "crd", "-o", "name")
		plane.Must(t, err)
		if names, _ := io.ReadAll(stdout); !strings.Contains(string(names), "widgets.example.com") {
			t.Errorf("kubectl lists %q", names)
		}
	})
	t.Run("etcd", func(t *testing.T) {
		key := base64.StdEncoding.EncodeToString([]byte("/registry/namespaces/default"))
		response, err := http.Post(env.ControlPlane.Etcd.URL.String()+"/v3/kv/range", "application/json", strings.NewReader(`{"key":"`+key+`"}`))
		plane.Must(t, err)
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), key) {
			t.Errorf("etcd answers %s", body)
		}
	})
	t.Run("admission", func(t *testing.T) { testAdmission(t, admin) })
	t.Run("conversion", func(t *testing.T) { testConversion(t, env, admin) })
	t.Run("own CRD updated at once", func(t *testing.T) { testUpdateAtOnce(t, admin) })
	t.Run("no built-in controllers", func(t *testing.T) {
		if err := admin.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{}); !apierrors.IsNotFound(err) {
			t.Errorf("the default service account: %v", err)
		}
	})
}

func mayListOnceBound(t *testing.T, admin client.Client, config *rest.Config, user string) {
	c := plane.Client(t, config)
	list := func() error { return c.List(t.Context(), &corev1.ConfigMapList{}) }
	if err := list(); !apierrors.IsForbidden(err) {
		t.Fatalf("without a role: %v", err)
	}
	plane.Must(t, admin.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "binding-"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: user}},
	}))
	plane.Eventually(t, list)
}

func TestRestart(t *testing.T) {
	env := plane.New()
	plane.Must(t, plane.Start(t, env).Create(t.Context(), plane.Object("v1", "Widget", "first")))
	plane.Must(t, env.Stop())
	env.CRDDirectoryPaths, env.CRDs, env.CRDInstallOptions = nil, nil, envtest.CRDInstallOptions{}
	config, err := env.Start()
	plane.Must(t, err)
	admin := plane.Client(t, config)

	t.Run("CRD absent", func(t *testing.T) {
		if err := admin.Create(t.Context(), plane.Object("v1", "Widget", "second")); !meta.IsNoMatchError(err) {
			t.Errorf("creating a Widget: %v", err)
		}
	})
	t.Run("API server alone", func(t *testing.T) {
		kept := &corev1.ConfigMap{ObjectMeta: plane.Meta("kept")}
		plane.Must(t, admin.Create(t.Context(), kept))
		plane.Must(t, env.ControlPlane.APIServer.Stop())
		plane.Must(t, env.ControlPlane.APIServer.Start())
		user, err := env.AddUser(envtest.User{Name: "again", Groups: []string{"system:masters"}}, nil)
		plane.Must(t, err)
		plane.Must(t, plane.Client(t, user.Config()).Get(t.Context(), client.ObjectKeyFromObject(kept), kept))
	})
}

func TestFlagThatNamesAFile(t *testing.T) {
	tokens := filepath.Join(t.TempDir(), "tokens.csv")
	plane.Must(t, os.WriteFile(tokens, []byte("secret,someone,1,system:masters\n"), 0o600))
	env := &envtest.Environment{}
	env.ControlPlane.GetAPIServer().Configure().Set("token-auth-file", tokens)
	plane.Start(t, env)
	config := rest.AnonymousClientConfig(env.Config)
	config.BearerToken = "secret"
	plane.Must(t, plane.Client(t, config).List(t.Context(), &corev1.SecretList{}))
}

func TestCustomFlag(t *testing.T) {
	env := &envtest.Environment{ControlPlaneStopTimeout: 3 * time.Second}
	env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.7.0.0/24")
	config, err := env.Start()
	plane.Must(t, err)
	admin := plane.Client(t, config)

	t.Run("applies", func(t *testing.T) {
		service := &corev1.Service{ObjectMeta: plane.Meta("web"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
		plane.Eventually(t, func() error { return admin.Create(t.Context(), service) })
		if !strings.HasPrefix(service.Spec.ClusterIP, "10.7.0.") {
			t.Error("the address is", service.Spec.ClusterIP)
		}
	})
	// This one fails: an open watch keeps the API server from stopping.
	t.Run("Stop with an open watch", func(t *testing.T) {
		_, err := admin.Watch(context.Background(), &corev1.ConfigMapList{})
		plane.Must(t, err)
		plane.Must(t, env.Stop())
	})
}
