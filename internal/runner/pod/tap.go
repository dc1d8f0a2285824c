package pod

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

const (
	// tapName is that of the proxy's container and of its volume.
	tapName = "ctrldev-proxy"
	tapDir  = "/tap"
	// The managers call tapPort, and the recorder tapControlPort.
	tapPort, tapControlPort = 56270, 56271

	accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
)

func tapSecret(w *manifest.Workload) string { return w.Deployment.Name + "-" + tapName }

// addTapSecret gives the plan what addTap mounts, if the project is a guest.
func (r *Runner) addTapSecret(ctx context.Context, w *manifest.Workload) error {
	client, err := r.connect()
	if err != nil || client.Guest == nil {
		return err
	}
	serving, authority, err := agent.TapCertificate(ctx, r.project)
	if err != nil {
		return err
	}
	secret, err := manifest.Encode(&corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Deployment.Namespace, Name: tapSecret(w)},
		// A manager may also use the cluster's CA for other servers.
		Data: map[string][]byte{corev1.TLSCertKey: serving.Cert, corev1.TLSPrivateKeyKey: serving.Key, "ca.crt": slices.Concat(authority, client.Config.CAData)},
	})
	w.Objects = append(w.Objects, secret)
	return err
}

// addTap puts a proxy into the pod, which its managers take for the API server. With a namespace, their lists keep to that.
func addTap(pod *manifest.Workload, image string, key agent.Key, namespace string) {
	template := &pod.Deployment.Spec.Template
	spec := &template.Spec
	project := func(name string, sources ...corev1.VolumeProjection) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}})
	}
	secret := corev1.LocalObjectReference{Name: tapSecret(pod)}
	project(tapName, corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: secret}},
		corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}, Items: []corev1.KeyToPath{{Key: "ca.crt", Path: "cluster.crt"}},
		}})
	const account = tapName + "-account"
	project(account, corev1.VolumeProjection{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}},
		corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: secret, Items: []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}}}},
		corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
			{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}},
		}}})

	for container := range managersOf(pod) {
		container.VolumeMounts = append(slices.DeleteFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return path.Clean(mount.MountPath) == accountDir }),
			corev1.VolumeMount{Name: account, MountPath: accountDir, ReadOnly: true})
		container.Env = append(slices.DeleteFunc(container.Env, func(variable corev1.EnvVar) bool { return strings.HasPrefix(variable.Name, "KUBERNETES_SERVICE_") }),
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: "127.0.0.1"}, corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: strconv.Itoa(tapPort)})
	}
	proxy := agent.Container(tapName, image, "tap", agent.Loopback(tapControlPort), key.Lock(), agent.Loopback(tapPort), tapDir, namespace)
	proxy.VolumeMounts = []corev1.VolumeMount{{Name: tapName, MountPath: tapDir, ReadOnly: true}}
	// The kubelet starts containers in their order.
	spec.Containers = slices.Insert(spec.Containers, 0, proxy)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "kubectl.kubernetes.io/default-container", pod.Container)
}

// Requests copies the lines that the pod's proxy writes in place of an audit log, across pods and lost connections, until ctx ends.
func (r *Runner) Requests(ctx context.Context, to io.Writer) error {
	var last struct{ AuditID string }
	return r.followAgent(ctx, tapControlPort, func() string { return "/?after=" + last.AuditID }, func(answer io.Reader) {
		for lines, err := bufio.NewReader(answer), error(nil); err == nil; {
			var line []byte
			if line, err = lines.ReadBytes('\n'); err == nil && json.Unmarshal(line, &last) == nil {
				_, err = to.Write(line)
			}
		}
	})
}
