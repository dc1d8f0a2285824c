package debug

import (
	"net"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/go-delve/delve/pkg/version"
)

func TestDelveVersionIsTheLinkedOne(t *testing.T) {
	linked := version.DelveVersion
	if want := "v" + linked.Major + "." + linked.Minor + "." + linked.Patch; DelveVersion != want {
		t.Errorf("DelveVersion is %s, and go.mod has %s", DelveVersion, want)
	}
}

func TestCheckGo(t *testing.T) {
	for goVersion, want := range map[string]string{
		"go1.25.0\n":            "",
		"go1.27.9 X:jsonv2":     "",
		"devel go1.99-0a1b2c3d": "",
		"go1.28rc1":             "go1.28rc1 is too new",
		"go1.24.3":              "go1.24.3 is too old",
	} {
		if err := CheckGo(goVersion); (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("CheckGo(%q) = %v, want %q", goVersion, err, want)
		}
	}
}

func TestSocketOwner(t *testing.T) {
	const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:DBCC 0100007F:0001 01 00000000:00000000 00:00000000 00000000  1000        0 71
   1: 0100007F:0001 0100007F:DBCC 01 00000000:00000000 00:00000000 00000000  1001        0 72
   2: 0000000000000000FFFF00000100007F:0002 0000000000000000FFFF00000100007F:DBCC 01 0:0 0:0 0 1002 0 73
   3: 0100007F:0003 0100007F:DBCC 05 00000000:00000000 00:00000000 00000000     0        0 0
`
	loopback := func(port int) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }
	for port, want := range map[int]int{1: 1001, 2: 1002, 3: -1} {
		if uid, found := socketOwner(table, loopback(port), loopback(DefaultPort)); !found || uid != want {
			t.Errorf("port %d belongs to %d (found: %t), want %d", port, uid, found, want)
		}
	}
}

func TestSocketOwnerReadsTheKernelsTable(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the table")
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	conn, err := net.Dial("tcp4", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	table, err := os.ReadFile("/proc/net/tcp")
	if uid, found := socketOwner(string(table), conn.LocalAddr().(*net.TCPAddr), conn.RemoteAddr().(*net.TCPAddr)); !found || uid != os.Getuid() {
		t.Errorf("got user %d, found: %t, error: %v", uid, found, err)
	}
}
