package controller_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	homev1 "example.com/home/api/v1"
	"example.com/home/internal/testenv"
)

// createRoom returns a ready Room whose lights draw 30 watts each.
func createRoom(t *testing.T, namespace, name string, lights ...string) *homev1.Room {
	t.Helper()
	room := &homev1.Room{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       homev1.RoomSpec{Lights: lights, Brightness: 50},
	}
	testenv.Must(t, env.Client.Create(t.Context(), room))
	awaitRoom(t, room, 30*int32(len(lights)))
	return room
}

func awaitRoom(t *testing.T, room *homev1.Room, watts int32) {
	t.Helper()
	await(t, room, fmt.Sprintf("ready at %d watts", watts), func() bool {
		return hasReason(room, room.Status.Conditions, "LightsReady") && room.Status.Watts == watts
	})
}

func lightOf(t *testing.T, room *homev1.Room, entry string) *homev1.Light {
	t.Helper()
	light := &homev1.Light{ObjectMeta: metav1.ObjectMeta{Namespace: room.Namespace, Name: room.LightName(entry)}}
	await(t, light, "the room as its owner", func() bool { return metav1.IsControlledBy(light, room) })
	return light
}

func TestRoomSetsItsLightsAndSumsThemUp(t *testing.T) {
	t.Parallel()
	room := createRoom(t, env.Namespace(t), "kitchen", "ceiling", "counter")

	edit(t, room, func() { room.Spec.Brightness = 100 })
	awaitRoom(t, room, 120)
	awaitLight(t, lightOf(t, room, "counter"), "Set", 100)
}

func TestRoomDeletesOnlyItsOwnLights(t *testing.T) {
	t.Parallel()
	kitchen := createRoom(t, env.Namespace(t), "kitchen", "ceiling", "counter")
	hall := createRoom(t, kitchen.Namespace, "hall", "counter")
	dropped, neighbour := lightOf(t, kitchen, "counter"), lightOf(t, hall, "counter")

	edit(t, kitchen, func() { kitchen.Spec.Lights = []string{"ceiling"} })
	awaitGone(t, dropped)
	awaitRoom(t, kitchen, 30)
	if lightOf(t, hall, "counter").UID != neighbour.UID {
		t.Error("the hall's light was replaced")
	}
}

func TestRoomRepairsItsLights(t *testing.T) {
	t.Parallel()
	room := createRoom(t, env.Namespace(t), "kitchen", "ceiling")
	light := lightOf(t, room, "ceiling")

	edit(t, light, func() { light.Spec.Brightness = 5 })
	await(t, light, "the room's brightness", func() bool { return light.Spec.Brightness == 50 })

	deleted := light.UID
	testenv.Must(t, env.Client.Delete(t.Context(), light))
	await(t, light, "a new Light", func() bool { return light.UID != deleted })
}
