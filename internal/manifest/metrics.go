package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// DefaultMetricsPort is controller-runtime's.
const DefaultMetricsPort = 8080

var metricsFlag = regexp.MustCompile(`\s--?metrics[\w-]*(?:addr|address|port)[= ](?:\S*:)?(\d+)\b`)

// CommandLine joins a container's command and arguments, each after a space, for a search that also sees into a shell's script.
func CommandLine(container corev1.Container) string {
	return " " + strings.Join(slices.Concat(container.Command, container.Args), " ")
}

// MetricsPort returns the port that a flag or a port's name gives to metrics. It is stated as 0 if the flag switches them off.
func MetricsPort(containers ...corev1.Container) (port int, stated bool) {
	for _, container := range containers {
		if matches := metricsFlag.FindAllStringSubmatch(CommandLine(container), -1); matches != nil {
			port, _ := strconv.Atoi(matches[len(matches)-1][1])
			return port, true
		}
	}
	for _, container := range containers {
		for _, port := range container.Ports {
			if strings.Contains(port.Name, "metrics") {
				return int(port.ContainerPort), true
			}
		}
	}
	return 0, false
}
