package debug

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
)

// fromOtherUser says that an unprivileged user other than this one opened conn. A debugger can run any code,
// so Delve refuses these too. As in Delve, only Linux can tell.
func fromOtherUser(conn net.Conn) bool {
	for _, file := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(file)
		if uid, found := socketOwner(string(table), conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)); found {
			return uid != 0 && uid != os.Getuid()
		}
	}
	return false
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
