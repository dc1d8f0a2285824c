//go:build bench

package bench

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/pki"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

// TestLocalUp compares `up --cluster local`, until the sample is reconciled, with a bare etcd and API server.
func TestLocalUp(t *testing.T) {
	const rounds, target = 5, 3.0
	p := harness.Sample(t)
	p.Run(t, "up", "--cluster=local")
	p.Run(t, "down")

	var bare, up []time.Duration
	for range rounds {
		bare = append(bare, bootBarePlane(t))
		start := time.Now()
		p.Run(t, "up", "--cluster=local")
		deployments := harness.Connect(t, state.HomeAt(p.Home).Project(p.Dir).Kubeconfig()).Core.AppsV1().Deployments(metav1.NamespaceDefault)
		harness.Eventually(t, func() error {
			_, err := deployments.Get(t.Context(), "viewer-sample", metav1.GetOptions{})
			return err
		})
		up = append(up, time.Since(start))
		p.Run(t, "down")
	}
	ratio := median(up).Seconds() / median(bare).Seconds()
	t.Logf("bare etcd and kube-apiserver %.2f s; up --cluster local %.2f s; %.2fx", median(bare).Seconds(), median(up).Seconds(), ratio)
	if ratio > target {
		t.Errorf("the target is %.0fx", target)
	}
}

// bootBarePlane times the two servers with envtest's flags, from the start of etcd until the API server is ready.
func bootBarePlane(t *testing.T) time.Duration {
	t.Helper()
	dir := t.TempDir()
	ca, err := pki.EnsureCA(filepath.Join(dir, "ca"), "bench")
	harness.Must(t, err)
	_, err = ca.Ensure(filepath.Join(dir, "apiserver"), pki.Request{Name: "apiserver", Hosts: []string{"127.0.0.1"}, Server: true})
	harness.Must(t, err)
	var ports [3]int
	for i := range ports {
		ports[i], err = proc.FreePort()
		harness.Must(t, err)
	}
	url := func(scheme string, i int) string { return fmt.Sprintf("%s://127.0.0.1:%d", scheme, ports[i]) }
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	boot := func(program, health string, args ...string) (stop func()) {
		cmd := proc.Command(context.Background(), filepath.Join(harness.Assets(t), program), args...)
		cmd.Dir = dir
		harness.Must(t, cmd.Start())
		harness.Eventually(t, func() error {
			response, err := client.Get(health)
			if err != nil {
				return err
			}
			if response.StatusCode != http.StatusOK {
				err = fmt.Errorf("%s answers %s", health, response.Status)
			}
			_ = response.Body.Close()
			return err
		})
		return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	}

	start := time.Now()
	defer boot("etcd", url("http", 0)+"/health", "--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+url("http", 0), "--advertise-client-urls="+url("http", 0), "--listen-peer-urls="+url("http", 1))()
	defer boot("kube-apiserver", url("https", 2)+"/readyz", "--etcd-servers="+url("http", 0), "--cert-dir=.",
		"--bind-address=127.0.0.1", "--secure-port="+strconv.Itoa(ports[2]), "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer="+url("https", 2),
		"--service-account-key-file=apiserver.key", "--service-account-signing-key-file=apiserver.key")()
	return time.Since(start)
}

// TestLocalIdle measures the supervisor and the five servers while they hold the sample's objects.
func TestLocalIdle(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	const settle, window = 20 * time.Second, time.Minute
	const targetMB, targetCore = 700, 0.05
	p := harness.Sample(t)
	p.Run(t, "up", "--cluster=local")
	time.Sleep(settle)
	before := localUsage(t, p)
	time.Sleep(window)
	after := localUsage(t, p)

	core := (after.cpu - before.cpu).Seconds() / window.Seconds()
	t.Logf("idle: %d MB with shared pages counted once, %d MB as the sum of resident sets, %.1f%% of a core", after.proportional/1e6, after.resident/1e6, 100*core)
	if after.proportional/1e6 > targetMB || core > targetCore {
		t.Errorf("the targets are %d MB and %.0f%%", targetMB, 100*targetCore)
	}
}

type processUsage struct {
	cpu                    time.Duration
	proportional, resident int
}

func localUsage(t *testing.T, p *harness.Project) (total processUsage) {
	t.Helper()
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		harness.Must(t, err)
		return n
	}
	for _, name := range []string{"supervisor", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kwok"} {
		id, running := proc.Daemon(state.HomeAt(p.Home).Project(p.Dir).Path("local", name)).Running()
		if !running {
			t.Fatalf("%s does not run", name)
		}
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id.PID))
		harness.Must(t, err)
		const userTicks, systemTicks, tick = 13, 14, 10 * time.Millisecond
		fields := strings.Fields(string(stat))
		total.cpu += time.Duration(number(fields[userTicks])+number(fields[systemTicks])) * tick

		memory := p.Read(t, fmt.Sprintf("/proc/%d/smaps_rollup", id.PID))
		bytes := func(key string) int {
			return 1024 * number(regexp.MustCompile(`\n` + key + `: +(\d+)`).FindStringSubmatch(memory)[1])
		}
		total.proportional += bytes("Pss")
		total.resident += bytes("Rss")
	}
	return total
}
