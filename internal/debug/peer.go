package debug

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

var errOtherUser = errors.New("it comes from another user")

// checkPeer fails if another user opened conn, since a debugger can run any code.
func checkPeer(ctx context.Context, conn net.Conn) error {
	if runtime.GOOS != "linux" {
		return checkPeerWithLsof(ctx, "/usr/sbin/lsof", conn)
	}
	for _, file := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(file)
		if uid, found := socketOwner(string(table), conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)); found {
			if uid != 0 && uid != os.Getuid() {
				return errOtherUser
			}
			break
		}
	}
	// Every user's socket is listed while it is open. Under WSL, a client on Windows has none.
	return nil
}

// checkPeerWithLsof looks for the other end among this user's sockets. Without cgo, macOS offers no other way.
func checkPeerWithLsof(ctx context.Context, lsof string, conn net.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	peer := conn.RemoteAddr().(*net.TCPAddr)
	sockets, err := proc.Output(proc.Command(ctx, lsof, "-nPw", "-Fn", "-a", "-u", strconv.Itoa(os.Getuid()), "-iTCP:"+strconv.Itoa(peer.Port)))
	// A client on Java's dual stack has its IPv4 addresses written as IPv6 ones.
	plain := strings.NewReplacer("[::ffff:", "", "[::", "", "]", "").Replace(string(sockets))
	switch {
	case strings.Contains(plain, fmt.Sprintf("\nn%s->%s\n", peer, conn.LocalAddr())):
		return nil
	case err != nil:
		return fmt.Errorf("its user is unknown: %w", err)
	default:
		return errOtherUser
	}
}

// socketOwner finds an IPv4 socket in one of the kernel's tables, where an IPv6 address may end in it.
func socketOwner(table string, local, remote *net.TCPAddr) (uid int, found bool) {
	const localColumn, remoteColumn, uidColumn, inodeColumn = 1, 2, 7, 9
	hex := func(addr *net.TCPAddr) string {
		ip := addr.IP.To4()
		return fmt.Sprintf("%02X%02X%02X%02X:%04X", ip[3], ip[2], ip[1], ip[0], addr.Port)
	}
	from, to := hex(local), hex(remote)
	for line := range strings.Lines(table) {
		columns := strings.Fields(line)
		if len(columns) <= inodeColumn || !strings.HasSuffix(columns[localColumn], from) || !strings.HasSuffix(columns[remoteColumn], to) {
			continue
		}
		uid, err := strconv.Atoi(columns[uidColumn])
		// A socket that was closed already has no inode, and is listed as root's whoever had it.
		if err != nil || columns[inodeColumn] == "0" {
			return -1, true
		}
		return uid, true
	}
	return 0, false
}
