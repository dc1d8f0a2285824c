package host

import (
	"cmp"
	"errors"
	"hash/crc32"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Spare ports are below the ranges from which Linux and macOS number outgoing connections,
// so that none is lost while the manager restarts.
const firstSparePort, sparePorts = 20000, 10000

var (
	purposeWord = regexp.MustCompile(`webhook|metrics|health|probe|pprof`)
	bindWord    = regexp.MustCompile(`bind|listen`)
	portWord    = regexp.MustCompile(`(^|[-_.]|webhook|metrics|health|probe)port$`)
)

// listener is a setting that says where the manager listens.
type listener struct {
	setting
	port int
	// bare is true if the setting holds only a port, and so cannot confine the listener to loopback.
	bare bool
}

// purpose is the name under which status shows the port.
func (l listener) purpose() string {
	word := purposeWord.FindString(strings.ToLower(l.name))
	if word == "probe" {
		return "health"
	}
	return word
}

// asListener tells a listener's setting from one that holds, say, a database's address.
// declared are the ports that the pod is known to have.
func asListener(s setting, declared []int) (listener, bool) {
	name := strings.ToLower(s.name)
	host, portText, err := net.SplitHostPort(s.value)
	bare := err != nil
	if bare {
		portText = s.value
	}
	port, err := strconv.Atoi(portText)
	if err != nil || port < 1 || port > 65535 {
		return listener{}, false
	}
	ours := slices.Contains(declared, port) || bindWord.MatchString(name) ||
		purposeWord.MatchString(name) && !strings.Contains(name, "service")
	switch {
	case bare:
		ours = ours && portWord.MatchString(name)
	case host == "" || host == "0.0.0.0" || host == "::":
		ours = true
	case host != loopback && host != "localhost" && host != "::1":
		ours = false
	}
	return listener{s, port, bare}, ours
}

// portPlan places the manager's listeners on the host.
type portPlan struct {
	// declared are the ports that the pod is known to have.
	declared []int
	// free reports whether a port can be listened on.
	free func(port int) bool
	// spare moves even the ports that are free.
	spare bool
	// seed makes the choice of spare ports differ between projects, and not between runs.
	seed string

	// ports and names are the result, as in spec.
	ports map[int]int
	names map[string]int
}

// place rewrites the settings that carry a port, and passes the flags whose defaults do.
func (p *portPlan) place(args []string, env map[string]string, flags usage) ([]string, error) {
	p.ports, p.names = map[int]int{}, map[string]int{}
	var listeners []listener
	for _, s := range settings(args, env) {
		if l, ok := asListener(s, p.declared); ok {
			listeners = append(listeners, l)
		}
	}
	given := slices.Clone(listeners)
	added := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		l, ok := asListener(setting{name, flags[name], func(value string) { added[name] = value }}, p.declared)
		// A variable that sets the same listener would lose to the flag.
		shadows := slices.ContainsFunc(given, func(other listener) bool {
			_, variable := env[other.name]
			return variable && l.purpose() != "" && other.purpose() == l.purpose()
		})
		if ok && !shadows && !hasFlag(args, name) {
			listeners = append(listeners, l)
		}
	}
	last := map[string]int{}
	for _, l := range listeners {
		if err := p.move(l); err != nil {
			return nil, err
		}
		last[l.name] = p.ports[l.port]
	}
	// Of a flag that is passed twice, as by the overlay and the user, the last value counts.
	for _, l := range listeners {
		p.ports[l.port] = last[l.name]
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		args = addFlag(args, name, added[name])
	}
	return args, nil
}

func (p *portPlan) move(l listener) error {
	port, placed := p.ports[l.port]
	// Only the relay dials the webhook's port, so the usual one is left to managers that cannot move.
	if port = cmp.Or(port, l.port); !placed && (p.spare || l.purpose() == "webhook" || !p.free(port)) {
		taken := slices.Collect(maps.Values(p.ports))
		var err error
		if port, err = sparePort(p.seed+l.name, func(port int) bool { return !slices.Contains(taken, port) && p.free(port) }); err != nil {
			return err
		}
	}
	p.ports[l.port] = port
	if purpose := l.purpose(); purpose != "" {
		p.names[purpose] = l.port
	}
	if l.bare {
		l.set(strconv.Itoa(port))
	} else {
		l.set(address(loopback, port))
	}
	return nil
}

// sparePort returns a free port, and the same one for the same seed as long as that is free.
func sparePort(seed string, free func(port int) bool) (int, error) {
	start := int(crc32.ChecksumIEEE([]byte(seed)) % sparePorts)
	for i := range sparePorts {
		if port := firstSparePort + (start+i)%sparePorts; free(port) {
			return port, nil
		}
	}
	return 0, errors.New("no port is free to listen on")
}

// portFree tries loopback and every address, because macOS lets a program have one while another has the other.
func portFree(port int) bool { return canListen(loopback, port) && canListen("", port) }

func canListen(host string, port int) bool {
	socket, err := net.Listen("tcp", address(host, port))
	return err == nil && socket.Close() == nil
}

func address(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
