package controller_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	homev1 "example.com/home/api/v1"
	"example.com/home/internal/testenv"
)

// createLight returns a Light whose bulb has been set, and the bulb's id.
func createLight(t *testing.T, brightness int32) (*homev1.Light, string) {
	t.Helper()
	light := &homev1.Light{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace(t), Name: "porch"},
		Spec:       homev1.LightSpec{Brightness: brightness},
	}
	testenv.Must(t, env.Client.Create(t.Context(), light))
	awaitLight(t, light, "Set", brightness)
	return light, light.Namespace + "/porch"
}

func awaitLight(t *testing.T, light *homev1.Light, reason string, brightness int32) {
	t.Helper()
	await(t, light, fmt.Sprintf("%s at %d", reason, brightness), func() bool {
		return hasReason(light, light.Status.Conditions, reason) && light.Status.Brightness == brightness
	})
}

func awaitBulb(t *testing.T, id string, brightness int32) {
	t.Helper()
	testenv.Eventually(t, func() error {
		all, err := bulbs.List(t.Context())
		if state, found := all[id]; err == nil && (!found || state.Brightness != brightness) {
			return fmt.Errorf("the bulbs are %v, want %s at %d", all, id, brightness)
		}
		return err
	})
}

func TestBulbFollowsItsLight(t *testing.T) {
	t.Parallel()
	light, id := createLight(t, 50)
	awaitBulb(t, id, 50)

	edit(t, light, func() { light.Spec.Brightness = 0 })
	awaitBulb(t, id, 0)
}

func TestPollingUndoesAChangeByHand(t *testing.T) {
	t.Parallel()
	_, id := createLight(t, 50)

	_, err := bulbs.Set(t.Context(), id, 5)
	testenv.Must(t, err)
	awaitBulb(t, id, 50)

	testenv.Must(t, bulbs.Remove(t.Context(), id))
	awaitBulb(t, id, 50)
}

// The tests below change what all Lights share, so they are not parallel.

func TestFinalizerOutlastsAnOutage(t *testing.T) {
	light, id := createLight(t, 50)
	outage.Store(true)
	defer outage.Store(false)
	awaitLight(t, light, "Unreachable", 50)

	refused := refusedRemovals.Load()
	testenv.Must(t, env.Client.Delete(t.Context(), light))
	testenv.Eventually(t, func() error {
		if refusedRemovals.Load() < refused+2 {
			return errors.New("the removal of the bulb is not retried")
		}
		return nil
	})
	testenv.Must(t, env.Client.Get(t.Context(), client.ObjectKeyFromObject(light), light))

	outage.Store(false)
	awaitGone(t, light)
	all, err := bulbs.List(t.Context())
	if _, found := all[id]; found || err != nil {
		t.Errorf("the bulbs are %v (%v), want %s to be gone", all, err, id)
	}
}

func TestHouseLimitsBrightness(t *testing.T) {
	light, id := createLight(t, 80)
	house := &homev1.House{ObjectMeta: metav1.ObjectMeta{Name: homev1.HouseName}, Spec: homev1.HouseSpec{MaxBrightness: 30}}
	testenv.Must(t, env.Client.Create(t.Context(), house))
	t.Cleanup(func() { _ = env.Client.Delete(context.Background(), house) })
	awaitLight(t, light, "Limited", 30)
	awaitBulb(t, id, 30)

	testenv.Must(t, env.Client.Delete(t.Context(), house))
	awaitLight(t, light, "Set", 80)
}

func TestThereIsOneHouse(t *testing.T) {
	err := env.Client.Create(t.Context(), &homev1.House{ObjectMeta: metav1.ObjectMeta{Name: "second"}})
	if !apierrors.IsInvalid(err) {
		t.Errorf("got %v, want a refusal", err)
	}
}
