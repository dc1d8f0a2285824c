package v1_test

import (
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	homev1 "example.com/home/api/v1"
	homev1alpha1 "example.com/home/api/v1alpha1"
	"example.com/home/internal/testenv"
	webhookv1 "example.com/home/internal/webhook/v1"
)

var env = &testenv.Environment{
	APIs:     []func(*runtime.Scheme) error{homev1.AddToScheme, homev1alpha1.AddToScheme},
	Setup:    webhookv1.SetupLightWebhookWithManager,
	Webhooks: true,
}

func TestMain(m *testing.M) { os.Exit(env.Run(m)) }

func TestOldAndNewClientsShareALight(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	old := &homev1alpha1.Light{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace(t), Name: "porch"},
		Spec:       homev1alpha1.LightSpec{Dimming: 30},
	}
	testenv.Must(t, env.Client.Create(ctx, old))

	light := &homev1.Light{}
	testenv.Must(t, env.Client.Get(ctx, client.ObjectKeyFromObject(old), light))
	if light.Spec.Brightness != 70 {
		t.Errorf("a dimming of 30 is a brightness of %d, want 70", light.Spec.Brightness)
	}

	light.Spec.Brightness = 0
	testenv.Must(t, env.Client.Update(ctx, light))
	light.Status.Watts = 42
	testenv.Must(t, env.Client.Status().Update(ctx, light))
	testenv.Must(t, env.Client.Get(ctx, client.ObjectKeyFromObject(old), old))
	if old.Spec.Dimming != 100 || old.Status.Watts != 42 {
		t.Errorf("the old client reads %+v and %+v, want a dimming of 100 and 42 watts", old.Spec, old.Status)
	}
}
