package envtest

import (
	"fmt"
	"slices"
	"strings"
)

const (
	etcdMain = `package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
`

	// serversMain takes imports, the cases of a switch and its default. The blank imports are those of the servers' own main packages.
	serversMain = `package main

import (
	"os"
	"path/filepath"
	_ "time/tzdata"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"
	_ "k8s.io/component-base/metrics/prometheus/clientgo"
	_ "k8s.io/component-base/metrics/prometheus/version"
%s)

func main() {
	switch name := filepath.Base(os.Args[0]); name {
%s	default:
		println("this program must keep the name of a Kubernetes server, and is called", name)
		os.Exit(2)
	}
}
`
	// jointServers is the package, and the file, of several servers in one program.
	jointServers = "servers"
)

var newCommand = map[Program]string{APIServer: "NewAPIServerCommand", ControllerManager: "NewControllerManagerCommand", Scheduler: "NewSchedulerCommand"}

// joined returns the programs that are linked as one file with several names. Kubernetes' servers are mostly the same code.
func joined(programs []Program) []Program {
	servers := slices.DeleteFunc(slices.Clone(programs), func(p Program) bool { return newCommand[p] == "" })
	if len(servers) < 2 {
		return nil
	}
	return servers
}

// mains returns the main packages of the programs, and the text of those that are generated, by their directories.
func mains(programs []Program) (packages []string, generated map[string]string) {
	generated = map[string]string{}
	var imports, cases strings.Builder
	for i, program := range programs {
		upstream := kubernetesModule + "/cmd/" + string(program)
		switch {
		case program == Etcd:
			generated[string(Etcd)] = etcdMain
		case slices.Contains(joined(programs), program):
			fmt.Fprintf(&imports, "\tapp%d %q\n", i, upstream+"/app")
			fmt.Fprintf(&cases, "\tcase %q:\n\t\tos.Exit(cli.Run(app%d.%s()))\n", program, i, newCommand[program])
			generated[jointServers] = fmt.Sprintf(serversMain, &imports, &cases)
		default:
			packages = append(packages, upstream)
		}
	}
	for dir := range generated {
		packages = append(packages, "./"+dir)
	}
	return packages, generated
}
