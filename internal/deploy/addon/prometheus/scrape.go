package prometheus

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// scrapeLabel ties a ServiceMonitor that ctrldev makes to its Service.
	scrapeLabel = "ctrldev.dev/scrape"
	// ownToken is that of Prometheus's account, which the chart lets get /metrics.
	ownToken = "/var/run/secrets/kubernetes.io/serviceaccount/token"
)

var (
	secureFlag      = regexp.MustCompile(`\s--?(?:metrics-secure|secure-metrics)(?:=(\S+))?`)
	certificateFlag = regexp.MustCompile(`\s--?metrics[\w-]*(?:cert|tls)`)
	loopbackAddress = regexp.MustCompile(`(\s--?metrics[\w-]*(?:addr|address)[= ])(?:127\.0\.0\.1|localhost|\[::1\]):`)
)

// Scrape sees to it that a monitor among the plan's objects leads Prometheus to a manager: the project's own, or else a new one.
// podless says that the manager has no pod with an address, so that only a Service leads to it.
func Scrape(w *manifest.Workload, podless bool) error {
	s := scrape{Workload: w, podless: podless}
	var err error
	if s.services, err = servicesIn(w.Objects); err != nil {
		return err
	}
	monitors, err := monitorsIn(w.Objects)
	if err != nil {
		return err
	}
	port, stated := manifest.MetricsPort(*w.Manager())
	if stated && port == 0 {
		s.notef("%s serves no metrics, so Prometheus has nothing to scrape. Switch them on, as with `-- --metrics-bind-address=:8443`.", w.Title())
		return nil
	}
	if !stated {
		port = s.servedPort()
	}
	var astray []string
	for _, m := range monitors {
		aims := m.aims(w, s.services)
		if slices.ContainsFunc(aims, s.sidecarAnswers) {
			return nil
		} else if slices.ContainsFunc(aims, func(a aim) bool { return s.managerAnswers(a, port) }) {
			s.listenWidely()
			return nil
		} else if len(aims) > 0 {
			astray = append(astray, m.Kind+" "+m.Name)
		}
	}
	if port == 0 {
		if w.Name != "" {
			return nil
		}
		port = manifest.DefaultMetricsPort
		s.notef("Nothing in the manifests says where the manager serves metrics, so Prometheus tries port %d. A container port named metrics would.", port)
	}
	if len(astray) > 0 {
		s.notef("%s cannot reach the metrics of %s as it runs here, so the ServiceMonitor %s does.", manifest.Summarize(astray), cmp.Or(w.Name, "the manager"), s.name())
	}
	s.listenWidely()
	return s.addMonitor(port)
}

type scrape struct {
	*manifest.Workload
	podless  bool
	services []*corev1.Service
}

func (s scrape) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s scrape) number(port intstr.IntOrString) int {
	return cmp.Or(declared(port, *s.Manager()), int(port.IntVal))
}

// servedPort returns the manager's port behind a Service for metrics, or 0.
func (s scrape) servedPort() int {
	for _, service := range s.services {
		for _, port := range service.Spec.Ports {
			named := strings.Contains(port.Name, "metrics") || strings.Contains(service.Name, "metrics") && len(service.Spec.Ports) == 1
			if number := s.number(targetOf(port)); named && number != 0 && s.ServerOf(service, port) == s.Workload {
				return number
			}
		}
	}
	return 0
}

// sidecarAnswers reports whether a container that is no manager has the port, as a proxy for the metrics does.
func (s scrape) sidecarAnswers(a aim) bool {
	return !s.podless && slices.ContainsFunc(s.Deployment.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
		return declared(a.port, container) != 0 && !slices.ContainsFunc(s.Neighbours(), func(w *manifest.Workload) bool { return w.Container == container.Name })
	})
}

// managerAnswers takes the monitor's word for the port if metrics is 0.
func (s scrape) managerAnswers(a aim, metrics int) bool {
	number := s.number(a.port)
	if number == 0 || metrics != 0 && number != metrics {
		return false
	} else if a.service == nil {
		return !s.podless && declared(a.port, *s.Manager()) != 0
	}
	// A Service that also carries webhook calls to the host becomes an ExternalName, which has no endpoints.
	host := a.service.Name + "." + a.service.Namespace + ".svc"
	carriesWebhooks := slices.ContainsFunc(s.Objects, func(object *unstructured.Unstructured) bool {
		return slices.Contains(manifest.ServiceHosts(object), host)
	})
	return !s.podless || !carriesWebhooks && a.service.Spec.ClusterIP != corev1.ClusterIPNone
}

// listenWidely is for a manager that kept its metrics for the kube-rbac-proxy which ctrldev leaves out. On the host it stays on loopback.
func (s scrape) listenWidely() {
	if s.podless {
		return
	}
	for _, words := range [][]string{s.Manager().Command, s.Manager().Args} {
		before := ""
		for i, word := range words {
			// The flag may be the word before.
			if wide, kept := strings.CutPrefix(loopbackAddress.ReplaceAllString(before+" "+word, "$1:"), before+" "); kept && wide != word {
				words[i] = wide
				s.notef("%s serves its metrics on every address of its pod, and not on loopback alone, so that Prometheus reaches them.", s.Title())
			}
			before = " " + words[i]
		}
	}
}

// secure reports whether the metrics are served over TLS.
func (s scrape) secure(port int) bool {
	line := manifest.CommandLine(*s.Manager())
	if said := secureFlag.FindAllStringSubmatch(line, -1); said != nil {
		secure, _ := strconv.ParseBool(cmp.Or(said[len(said)-1][1], "true"))
		return secure
	}
	return port%1000 == 443 || certificateFlag.MatchString(line) || slices.ContainsFunc(s.Manager().Ports, func(listed corev1.ContainerPort) bool {
		return int(listed.ContainerPort) == port && strings.Contains(listed.Name, "https")
	})
}

// name is that of the Service and its monitor, and so the job's in Prometheus.
func (s scrape) name() string {
	name := "scrape-" + s.Deployment.Name
	if s.Place() > 0 {
		name += "-" + s.Container
	}
	if len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	digest := state.Digest(name)
	return strings.ReplaceAll(name[:min(len(name), validation.DNS1035LabelMaxLength-len(digest)-1)], ".", "-") + "-" + digest
}

func (s scrape) addMonitor(port int) error {
	// A metric's own namespace label would otherwise give way to the manager's.
	e := endpoint{Port: "metrics", Scheme: "http", HonorLabels: true}
	if s.secure(port) {
		// Most managers sign their own certificate for this port.
		e.Scheme, e.BearerTokenFile, e.TLSConfig = "https", ownToken, &tlsConfig{InsecureSkipVerify: true}
	}
	meta := metav1.ObjectMeta{Namespace: s.Deployment.Namespace, Name: s.name(), Labels: map[string]string{scrapeLabel: s.name()}}
	added, err := encode(&corev1.Service{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, ObjectMeta: meta,
		Spec: corev1.ServiceSpec{
			Selector: s.Deployment.Spec.Template.Labels,
			Ports:    []corev1.ServicePort{{Name: e.Port, Port: int32(port), TargetPort: intstr.FromInt(port)}},
		},
	}, &monitor{
		TypeMeta: metav1.TypeMeta{APIVersion: group + "/v1", Kind: kindServiceMonitor}, ObjectMeta: meta,
		Spec: monitorSpec{Selector: metav1.LabelSelector{MatchLabels: meta.Labels}, Endpoints: []endpoint{e}},
	})
	s.Objects = append(s.Objects, added...)
	return err
}
