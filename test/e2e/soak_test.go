//go:build release

package e2e_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
)

func soakSetting(t *testing.T, name, fallback string) uint64 {
	t.Helper()
	value, err := strconv.ParseUint(cmp.Or(os.Getenv(name), fallback), 10, 64)
	harness.Must(t, err)
	return value
}

// TestSoak kills ctrldev or one of its background processes SOAK_KILLS times, at moments that follow from SOAK_SEED,
// and damages a state file every other time. A plain `up` must always be enough, so no advice is ever needed.
func TestSoak(t *testing.T) {
	harness.HostPorts.Enter(t)
	kills, seed := soakSetting(t, "SOAK_KILLS", "200"), soakSetting(t, "SOAK_SEED", "1")
	p := harness.Sample(t)
	p.Setenv("CTRLDEV_CLUSTER", "local")
	p.Setenv("KUBEBUILDER_ASSETS", harness.Assets(t))
	p.Run(t, "up")
	p.Run(t, "kubectl", "create", "configmap", "kept")

	// Each command has about the time that it takes, so that the moments are spread over all of it.
	commands := []struct {
		args []string
		span time.Duration
	}{
		{[]string{"up"}, 6 * time.Second},
		{[]string{"dev"}, 6 * time.Second},
		{[]string{"reset"}, 2 * time.Second},
		{[]string{"test", "./internal/controller/..."}, 10 * time.Second},
		{[]string{"down"}, 300 * time.Millisecond},
	}
	for round := range kills {
		// A round's choices do not depend on how many files or processes an earlier one found.
		random := rand.New(rand.NewPCG(seed, round))
		command := commands[random.IntN(len(commands))]
		moment := time.Duration(random.Int64N(int64(command.span)))
		afterReboot, killsCommand, victim := random.IntN(2) == 0, random.IntN(2) == 0, random.Int()
		damaged, damage, file := random.IntN(2) == 0, damages[random.IntN(len(damages))], random.Int()
		story := fmt.Sprintf("seed %d, round %d: %s into %v", seed, round, moment, command.args)

		if afterReboot && command.args[0] == "up" {
			killAndWait(t, processesOf(p)...)
			story += " from a stop"
		}
		running := p.Start(t, command.args...)
		time.Sleep(moment)
		if background := processesOf(p); len(background) > 0 && (!killsCommand || !running.Running()) {
			story += ", a background process is killed"
			killAndWait(t, background[victim%len(background)])
			time.Sleep(command.span - moment)
		}
		if running.Running() {
			story += ", the command is killed"
			_ = syscall.Kill(running.PID(), syscall.SIGKILL) // It may just have ended.
		}
		running.Wait(t).Lacks(t, "remove that file", "panic:")
		if paths := stateFiles(t, p); damaged && len(paths) > 0 {
			path := paths[file%len(paths)]
			story += fmt.Sprintf(", %s is %s", path, damage.name)
			_ = damage.apply(path) // It may have been a temporary one.
		}
		t.Log(story)

		if command.args[0] == "down" {
			p.Run(t, "down")
			wantNothingLeft(t, p)
			p.Run(t, "up")
			p.Run(t, "kubectl", "create", "configmap", "kept")
		} else {
			p.Run(t, "up")
			p.Run(t, "kubectl", "get", "configmap", "kept")
		}
		p.Run(t, "kubectl", "patch", "markdownview", "sample", "--type=merge", fmt.Sprintf(`--patch={"spec":{"markdowns":{"round.md":"%d"}}}`, round))
		p.Cluster(t).AwaitAvailable(t, "sample")
		p.Run(t, "trace", "--last=1")
		if t.Failed() {
			return
		}
	}
	p.Run(t, "down")
	wantNothingLeft(t, p)
}
