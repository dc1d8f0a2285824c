package forward

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/state"
)

func TestAssignPorts(t *testing.T) {
	assign := func(previous []entry, texts ...string) ([]entry, error) {
		specs, err := Parse(texts)
		if err != nil {
			t.Fatal(err)
		}
		return assignPorts(t.Name(), specs, previous)
	}
	portOf := func(previous []entry) int {
		entries, err := assign(previous, "svc/web:80", "service/web:80")
		if err != nil || len(entries) != 1 {
			t.Fatalf("got %v, %v", entries, err)
		}
		return entries[0].Port
	}
	usual := portOf(nil)
	if again := portOf(nil); again != usual {
		t.Errorf("the port went from %d to %d with no reason", usual, again)
	}

	listener, err := net.Listen("tcp", address(usual))
	if err != nil {
		t.Fatal(err)
	}
	moved := portOf(nil)
	if moved == usual {
		t.Error("a taken port was chosen")
	}
	if _, err := assign(nil, fmt.Sprintf("svc/web:%d:80", usual)); err == nil || !strings.Contains(err.Error(), "is taken") {
		t.Errorf("a fixed port that is taken gave %v", err)
	}
	_ = listener.Close()

	if kept := portOf([]entry{{"default/service/web:80", moved}}); kept != moved {
		t.Errorf("the port went from %d to %d", moved, kept)
	}
	if entries, err := assign(nil, "svc/web:80", fmt.Sprintf("svc/other:%d:80", usual)); err != nil || entries[0].Port == usual {
		t.Errorf("two forwards on one port: %v, %v", entries, err)
	}
}

func TestChoosePod(t *testing.T) {
	pod := func(name string, age time.Duration, ready corev1.ConditionStatus) corev1.Pod {
		return corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(time.Now().Add(-age))},
			Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
		}
	}
	old, young := pod("old", time.Hour, corev1.ConditionTrue), pod("young", time.Minute, corev1.ConditionTrue)
	starting, leaving := pod("starting", 0, corev1.ConditionFalse), pod("leaving", 0, corev1.ConditionTrue)
	leaving.DeletionTimestamp = new(metav1.Now())
	tests := []struct {
		pods        []corev1.Pod
		mustBeReady bool
		want        string
	}{
		{[]corev1.Pod{old, young, starting, leaving}, false, "young"},
		{[]corev1.Pod{starting, old}, false, "old"},
		{[]corev1.Pod{starting, leaving}, false, "starting"},
		{[]corev1.Pod{starting, leaving}, true, ""},
	}
	for i, test := range tests {
		got := ""
		if chosen := choosePod(test.pods, test.mustBeReady); chosen != nil {
			got = chosen.Name
		}
		if got != test.want {
			t.Errorf("case %d: got %q, want %q", i, got, test.want)
		}
	}
}

func TestADamagedRecordCountsAsMissing(t *testing.T) {
	project := state.HomeAt(t.TempDir()).Project("/p")
	if err := state.Save(service(project).SpecFile(), 1, []entry{{Spec: "default/serv"}}); err != nil {
		t.Fatal(err)
	}
	if entries, _, err := load(project); entries != nil || err != nil {
		t.Errorf("got %v, %v", entries, err)
	}
}
