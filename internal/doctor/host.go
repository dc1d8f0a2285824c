package doctor

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	gib = 1 << 30

	// Below the least, a node does not start; below the comfortable, it may fail later.
	leastDisk, comfortableDisk           = 1 * gib, 4 * gib
	leastMemory, comfortableMemory       = 1 * gib, 2*gib - gib/8
	leastInstances, comfortableInstances = 16, 64
	leastWatches, comfortableWatches     = 1024, 8192
)

func grade[T cmp.Ordered](have, least, comfortable T) Result {
	switch {
	case have < least:
		return Failed
	case have < comfortable:
		return Warning
	default:
		return OK
	}
}

// withRemedy adds the remedy unless the check passed.
func (c Check) withRemedy(remedy string) Check {
	if c.Result != OK {
		c.Remedy = remedy
	}
	return c
}

func gibibytes(bytes uint64) string { return fmt.Sprintf("%.1f GiB", float64(bytes)/gib) }

func checkCgroups(info engine.Info) Check {
	switch {
	case info.CgroupV1 && info.Rootless:
		return Check{"cgroups", Failed, "a rootless engine needs cgroup v2, and this host has v1",
			"boot the host with systemd.unified_cgroup_hierarchy=1, or run the engine as root"}
	case info.Rootless && info.Unlimited:
		return Check{"cgroups", Failed, "a rootless engine needs the cgroup controllers cpu, memory and pids, and this user lacks some",
			"put `[Service]` and `Delegate=yes` in /etc/systemd/system/user@.service.d/delegate.conf and log in again, or use `--cluster local`"}
	case info.CgroupV1:
		return passed("cgroups", "v1, which newer node images no longer run on")
	default:
		return passed("cgroups", "v2")
	}
}

func checkMemory(info engine.Info) Check {
	if info.Memory <= 0 {
		return passed("memory", "the engine does not say")
	}
	return Check{
		Name: "memory", Result: grade(info.Memory, leastMemory, comfortableMemory),
		Detail: fmt.Sprintf("the engine has %s of memory", gibibytes(uint64(info.Memory))),
	}.withRemedy("give the engine's machine 2 GiB or more, or use `--cluster local`")
}

func checkDisk(dir string, free uint64, remedy string) Check {
	return Check{
		Name: "disk", Result: grade(free, leastDisk, comfortableDisk), Detail: fmt.Sprintf("%s free in %s", gibibytes(free), dir),
	}.withRemedy(remedy)
}

// checkHome checks the directory that dir is in or would be created in.
func checkHome(dir string) Check {
	remedy := fmt.Sprintf("set %s to a directory that you can write to and that has room", state.HomeVariable)
	existing := dir
	for _, err := os.Stat(existing); os.IsNotExist(err); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	free, err := machine.FreeSpace(existing)
	if err := cmp.Or(machine.Writable(existing), err); err != nil {
		return Check{"disk", Failed, fmt.Sprintf("cannot write to %s: %v", dir, err), remedy}
	}
	return checkDisk(dir, free, "free some space, or "+remedy)
}

// checkInotify judges the limits for one more node, as all nodes draw on the same user's.
func checkInotify(limits machine.Inotify, runningNodes int) Check {
	nodes := runningNodes + 1
	result := grade(limits.Instances, leastInstances, comfortableInstances*nodes)
	if watches := grade(limits.Watches, leastWatches, comfortableWatches*nodes); result == OK || watches == Failed {
		result = watches
	}
	detail := fmt.Sprintf("%d instances and %d watches for each user", limits.Instances, limits.Watches)
	if result != OK {
		detail = fmt.Sprintf("inotify allows %s, which is little for kind node number %d: pods may fail with \"too many open files\"", detail, nodes)
	}
	return Check{Name: "inotify", Result: result, Detail: detail}.withRemedy(fmt.Sprintf(
		"sudo sysctl fs.inotify.max_user_instances=%d fs.inotify.max_user_watches=%d",
		max(512, limits.Instances, comfortableInstances*nodes), max(524288, limits.Watches)))
}

func checkProxy(getenv func(string) string) Check {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	var settings []string
	onLoopback := false
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		if value := either(name); value != "" {
			address := proxyAddress(value)
			settings = append(settings, name+" is "+cmp.Or(address.Host, "not an address"))
			onLoopback = onLoopback || address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
		}
	}
	if len(settings) == 0 {
		return passed("proxy", "none")
	}
	excluded := strings.FieldsFunc(either("NO_PROXY"), func(r rune) bool { return r == ',' || r == ' ' })
	missing := slices.DeleteFunc([]string{"localhost", "127.0.0.1", cluster.HostName}, func(host string) bool {
		return slices.ContainsFunc(excluded, func(entry string) bool { return excludes(entry, host) })
	})
	details, remedies := []string{strings.Join(settings, " and ")}, []string(nil)
	if len(missing) > 0 {
		details = append(details, "NO_PROXY lacks "+strings.Join(missing, ", "))
		remedies = append(remedies, fmt.Sprintf(`export NO_PROXY="$NO_PROXY,%s"`, strings.Join(missing, ",")))
	}
	if onLoopback {
		details = append(details, "kind nodes inherit a proxy on loopback but cannot reach it")
		remedies = append(remedies, "name the proxy by an address that containers reach, or put images on the nodes with `ctrldev load`")
	}
	if len(remedies) == 0 {
		return passed("proxy", "%s", details[0])
	}
	return Check{"proxy", Warning, strings.Join(details, "; "), strings.Join(remedies, "; ")}
}

// proxyAddress drops credentials before it parses, because unescaped ones can pass for a host or a path.
func proxyAddress(value string) *url.URL {
	if _, rest, found := strings.Cut(value, "://"); found {
		value = rest
	}
	address, err := url.Parse("//" + value[strings.LastIndex(value, "@")+1:])
	if err != nil {
		return &url.URL{}
	}
	return &url.URL{Host: address.Host}
}

func excludes(entry, host string) bool {
	if _, network, err := net.ParseCIDR(entry); err == nil {
		return network.Contains(net.ParseIP(host))
	}
	return entry == "*" || strings.HasSuffix("."+host, "."+strings.TrimLeft(entry, "*."))
}
