package hostrun

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// contents maps paths to the files there. A path that ends in a slash is a directory.
type contents map[string][]byte

// volumeInputs is what a pod's volumes are filled from.
type volumeInputs struct {
	pod  *corev1.Pod
	read reader
	// token returns a token of the pod's ServiceAccount; the empty audience is the API server.
	token func(audience string) ([]byte, error)
	// clusterCA signs the API server's certificate.
	clusterCA []byte
}

// projectionsOf puts every kind of volume that is filled from the API in one form. It is nil for the others.
func projectionsOf(volume corev1.VolumeSource) []corev1.VolumeProjection {
	switch {
	case volume.Projected != nil:
		return volume.Projected.Sources
	case volume.Secret != nil:
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: volume.Secret.SecretName},
			Items:                volume.Secret.Items, Optional: volume.Secret.Optional,
		}}}
	case volume.ConfigMap != nil:
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: volume.ConfigMap.LocalObjectReference,
			Items:                volume.ConfigMap.Items, Optional: volume.ConfigMap.Optional,
		}}}
	case volume.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: volume.DownwardAPI.Items}}}
	}
	return nil
}

// mountedSources returns the Secrets and ConfigMaps that the pod's container mounts.
func mountedSources(pod *corev1.Pod) map[source]bool {
	sources := map[source]bool{}
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		for _, projection := range projectionsOf(volumeNamed(&pod.Spec, mount.Name)) {
			if projection.Secret != nil {
				sources[source{secretKind, projection.Secret.Name}] = true
			}
			if projection.ConfigMap != nil {
				sources[source{configMapKind, projection.ConfigMap.Name}] = true
			}
		}
	}
	return sources
}

// files returns what the container would find in its mounts, by absolute path.
func (in volumeInputs) files() (contents, error) {
	token, err := in.token("")
	if err != nil {
		return nil, err
	}
	files := contents{
		serviceAccountDir + "/token":     token,
		serviceAccountDir + "/ca.crt":    in.clusterCA,
		serviceAccountDir + "/namespace": []byte(in.pod.Namespace),
	}
	for _, mount := range in.pod.Spec.Containers[0].VolumeMounts {
		if err := in.mount(mount, files); err != nil {
			return nil, fmt.Errorf("the manager's mount at %s: %w", mount.MountPath, err)
		}
	}
	return files, nil
}

func (in volumeInputs) mount(mount corev1.VolumeMount, files contents) error {
	volume := contents{}
	for _, projection := range projectionsOf(volumeNamed(&in.pod.Spec, mount.Name)) {
		projected, err := in.project(projection)
		if err != nil {
			return err
		}
		maps.Copy(volume, projected)
	}
	subPath := mount.SubPath
	if mount.SubPathExpr != "" {
		env, err := environment(in.pod, in.read)
		if err != nil {
			return err
		}
		subPath = expand(mount.SubPathExpr, env)
	}
	// Rooting each name keeps ".." from leading out of the mount.
	subPath = path.Join("/", subPath)
	for name, data := range volume {
		if name = path.Join("/", name); within(name, subPath) {
			files[path.Join(mount.MountPath, strings.TrimPrefix(name, subPath))] = data
		}
	}
	if _, isFile := files[mount.MountPath]; !isFile {
		files[mount.MountPath+"/"] = nil
	}
	return nil
}

func (in volumeInputs) project(projection corev1.VolumeProjection) (contents, error) {
	switch {
	case projection.Secret != nil:
		return in.entries(source{secretKind, projection.Secret.Name}, projection.Secret.Items, projection.Secret.Optional)
	case projection.ConfigMap != nil:
		return in.entries(source{configMapKind, projection.ConfigMap.Name}, projection.ConfigMap.Items, projection.ConfigMap.Optional)
	case projection.DownwardAPI != nil:
		return in.downward(projection.DownwardAPI.Items)
	case projection.ServiceAccountToken != nil:
		token, err := in.token(projection.ServiceAccountToken.Audience)
		return contents{cmp.Or(projection.ServiceAccountToken.Path, "token"): token}, err
	}
	return nil, nil
}

func (in volumeInputs) entries(from source, items []corev1.KeyToPath, optional *bool) (contents, error) {
	if len(items) == 0 {
		return in.read.all(from, optional)
	}
	files := contents{}
	for _, item := range items {
		value, found, err := in.read.one(from, item.Key, optional)
		if err != nil {
			return nil, err
		}
		if found {
			files[item.Path] = value
		}
	}
	return files, nil
}

func (in volumeInputs) downward(items []corev1.DownwardAPIVolumeFile) (contents, error) {
	files := contents{}
	for _, item := range items {
		value, _, err := valueFrom(in.pod, &corev1.EnvVarSource{FieldRef: item.FieldRef, ResourceFieldRef: item.ResourceFieldRef}, in.read)
		if err != nil {
			return nil, err
		}
		files[item.Path] = []byte(value)
	}
	return files, nil
}
