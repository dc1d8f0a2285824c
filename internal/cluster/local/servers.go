package local

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// etcd wants a host and a port even in the address of a socket, and takes both for the name of its file.
const (
	etcdSocket     = "etcd-clients:0"
	etcdPeerSocket = "etcd-peers:0"
)

func (d directory) etcdCommand(ctx context.Context, r record) *exec.Cmd {
	return isolate(string(d), proc.Command(ctx, r.Assets.Path(envtest.Etcd),
		"--data-dir="+d.path(etcdDataDir),
		"--listen-client-urls=unix://"+etcdSocket,
		"--advertise-client-urls=unix://"+etcdSocket,
		"--listen-peer-urls=unix://"+etcdPeerSocket,
		"--initial-advertise-peer-urls=unix://"+etcdPeerSocket,
		"--initial-cluster=default=unix://"+etcdPeerSocket,
		// Even a lone member waits out an election timeout before it leads.
		"--heartbeat-interval=40",
		"--election-timeout=200",
		"--enable-grpc-gateway=false",
		"--log-level=error",
	))
}

func (d directory) apiServerCommand(ctx context.Context, r record) *exec.Cmd {
	cmd := proc.Command(ctx, r.Assets.Path(envtest.APIServer),
		"--etcd-servers=unix://"+etcdSocket,
		"--bind-address="+loopback,
		"--secure-port="+strconv.Itoa(r.Port),
		// Without an address it looks for the default route; and endpoints may not be on loopback.
		"--advertise-address="+loopback,
		"--endpoint-reconciler-type=none",
		"--tls-cert-file="+d.pki(serving+".crt"),
		"--tls-private-key-file="+d.pki(serving+".key"),
		"--client-ca-file="+d.pki(authority+".crt"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file="+d.pki(tokenKey),
		"--service-account-signing-key-file="+d.pki(tokenKey),
		"--service-cluster-ip-range="+d.serviceRange(),
		"--allow-privileged",
	)
	for flag, value := range cluster.AuditFlags(d.path(auditPolicy), d.path(auditLog)) {
		cmd.Args = append(cmd.Args, "--"+flag+"="+value)
	}
	return isolate(string(d), cmd)
}

// isolate runs a server in dir, away from the user's kubeconfig, proxies and variables such as ETCD_NAME.
// Cancelling kills it outright: an API server that is asked politely waits a minute for its watches.
func isolate(dir string, cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=" + os.Getenv("PATH")}
	cmd.Cancel = func() error {
		// The group holds what a wrapper script has started. If it is gone, so is the process.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		return cmd.Process.Kill()
	}
	return cmd
}
