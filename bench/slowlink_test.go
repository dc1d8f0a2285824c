//go:build bench

package bench

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc/relay"
	"github.com/ctrldev/ctrldev/test/harness"
)

// The link has 20 Mbit/s in each direction, and a round trip of 50 ms.
const linkBytesPerSecond, linkDelay = 20e6 / 8, 25 * time.Millisecond

// wire is one direction of the link, which all connections share.
type wire struct {
	mu   sync.Mutex
	free time.Time
}

func (w *wire) carry(to, from net.Conn) {
	type packet struct {
		data    []byte
		arrives time.Time
	}
	inFlight := make(chan packet, 16)
	go func() {
		for p := range inFlight {
			time.Sleep(time.Until(p.arrives))
			_, _ = to.Write(p.data)
		}
		_ = to.Close()
	}()
	defer close(inFlight)
	for {
		data := make([]byte, 16<<10)
		n, err := from.Read(data)
		if err != nil {
			return
		}
		w.mu.Lock()
		w.free = slices.MaxFunc([]time.Time{w.free, time.Now()}, time.Time.Compare).Add(time.Duration(float64(n) / linkBytesPerSecond * float64(time.Second)))
		arrives := w.free.Add(linkDelay)
		w.mu.Unlock()
		inFlight <- packet{data[:n], arrives}
	}
}

// TestSlowLink times what a reload sends to a pod of an existing cluster, beside the whole binary, compressed.
func TestSlowLink(t *testing.T) {
	p := harness.Sample(t)
	team := harness.NewTeam(t, p)
	t.Cleanup(func() { p.Try(t, "down", "--forget") })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	var up, down wire
	relay.Serve(t.Context(), listener, func(_ context.Context, client net.Conn) {
		if server, err := net.Dial("tcp", strings.TrimPrefix(team.Config.Host, "https://")); err == nil {
			go up.carry(server, client)
			down.carry(client, server)
			time.Sleep(time.Second) // for what is still in flight
		}
	})
	dev := p.Start(t, "dev", "-v", "--no-samples", "--cluster", "existing", "--context", "team",
		"--kubeconfig", team.UsersKubeconfig(t, p, "https://"+listener.Addr().String(), "", ""))
	dev.WaitFor(t, "Watching for edits")
	sent := func() (took time.Duration) {
		match := dev.WaitForMatch(t, `Sent (\d+) bytes for a binary of (\d+) in (\S+)`)
		t.Log(match[0])
		took, err := time.ParseDuration(match[3])
		harness.Must(t, err)
		return took
	}
	var deltas []time.Duration
	for i := range 3 {
		p.Edit(t, harness.SampleController, `log.Info("Reconciled"`, fmt.Sprintf("log.Info(\"edit %d\", \"name\", req.Name)\n\tlog.Info(\"Reconciled\"", i))
		deltas = append(deltas, sent())
		t.Log(dev.WaitForMatch(t, `compiled, restarted.*`)[0])
	}
	// A new pod has only its image's binary, which the session no longer has.
	team.Kubectl(t, p, "delete", "pods", "--all", "--namespace", harness.SampleNamespace).Exited(t, 0)
	whole := sent()
	dev.Kill(t)
	slices.Sort(deltas)
	if t.Logf("a delta takes %s, and the whole binary %s", deltas[1], whole); 2*deltas[1] > whole {
		t.Error("that is not even twice as fast")
	}
}
